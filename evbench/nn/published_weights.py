"""The local file of a timm network's published weights. A cached copy is used without a network request."""

from functools import cache
from pathlib import Path

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import RemoteEntryNotFoundError
from timm.models import PretrainedCfg
from timm.models._hub import HF_SAFE_WEIGHTS_NAME, HF_WEIGHTS_NAME, download_cached_file

from evbench.core.progress import note
from evbench.nn.checkpoint_files import convert_checkpoint

_MAX_TIMEOUT_S = 86_400


def resolve_published_weights(config: PretrainedCfg) -> dict[str, object]:
    """Return the `pretrained_cfg_overlay` with which timm loads the weights of `config` from a local file."""
    if config.hf_hub_id:
        path = _resolve_hub_file(config.hf_hub_id)
    else:
        path = Path(download_cached_file(config.url or ""))
    if path.suffix not in (".safetensors", ".npz"):
        path = convert_checkpoint(path, str(path))
    return {"file": str(path), "custom_load": path.suffix == ".npz"}


@cache
def _resolve_hub_file(repository: str) -> Path:
    for filename in (HF_SAFE_WEIGHTS_NAME, HF_WEIGHTS_NAME):
        if isinstance(cached_path := try_to_load_from_cache(repository, filename), str):
            return Path(cached_path)
    note(f"Downloading {repository}")
    # The hub client passes $HF_HUB_ETAG_TIMEOUT to epoll, which overflows above 24 days.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_S)
    try:
        return Path(hf_hub_download(repository, HF_SAFE_WEIGHTS_NAME))
    except RemoteEntryNotFoundError:
        return Path(hf_hub_download(repository, HF_WEIGHTS_NAME))

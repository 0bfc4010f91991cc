"""A backbone's weights from a local file. Either all of them fit or none is used."""

from pathlib import Path
from typing import Any

from timm.models import adapt_input_conv, load_state_dict
from torch import Tensor

from evbench.core.errors import UserError, some
from evbench.nn.checkpoint_files import convert_checkpoint, translate_load_errors


def load_weight_file(model: Any, file: Path, name: str) -> None:
    """The file's classifier is left aside, and its first convolution is adapted to the model's channels."""
    stored, own = _read(file), model.state_dict()
    for first in _names(model.pretrained_cfg.get("first_conv")):
        key = f"{first}.weight"
        if key in stored and stored[key].ndim == 4 and stored[key].shape[1] == 3:
            stored[key] = adapt_input_conv(own[key].shape[1], stored[key])
    wanted = [key for key in own if not key.endswith("num_batches_tracked")]
    unfit = [key for key in wanted if key not in stored or stored[key].shape != own[key].shape]
    # A deeper network of the same family holds every tensor of a shallower one, and more.
    parts = {key.partition(".")[0] for key in own}
    heads = tuple(f"{head}." for head in _names(model.pretrained_cfg.get("classifier")))
    unfit += [k for k in stored if k not in own and k.partition(".")[0] in parts and not k.startswith(heads)]
    if unfit:
        raise UserError(
            f"The weights in {file} do not fit {name}: {some(unfit)} are missing, extra or of another shape. "
            "Name the timm network that they were saved from."
        )
    model.load_state_dict({key: stored[key] for key in wanted}, strict=False)


def _read(file: Path) -> dict[str, Tensor]:
    if not file.is_file():
        raise UserError(f"There is no weights file {file}. Give a file's path, `pretrained` or `none`.")
    with translate_load_errors(str(file)):
        loadable_path = file if file.suffix == ".safetensors" else convert_checkpoint(file, str(file))
        stored = load_state_dict(str(loadable_path), weights_only=True)
    return {key: value for key, value in stored.items() if isinstance(value, Tensor)}


def _names(entry: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return (entry,) if isinstance(entry, str) else tuple(entry or ())

"""The one backbone factory: any timm network, with its published weights, a file's, or none."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

import timm
import torch
from timm.models import PretrainedCfg
from torch import Tensor, nn

from evbench.core.errors import UserError, summarize_exception, unknown
from evbench.core.progress import quiet
from evbench.nn.published_weights import resolve_published_weights
from evbench.nn.weight_files import load_weight_file

Convention = Literal["timm", "vggface2"]

_VGGFACE2_MEAN_BGR = (91.4953, 103.8827, 131.0912)  # out of 255; there is no division by a deviation
_CORPORA = {"in1k": "ImageNet-1k", "in12k": "ImageNet-12k", "in21k": "ImageNet-21k", "in22k": "ImageNet-22k"}


class Backbone(nn.Module):
    """From images (N, C, H, W) within [0, 1] to pooled features (N, num_features). It normalises them."""

    mean: Tensor
    spread: Tensor

    def __init__(self, model: Any, channels: int, convention: Convention, pretraining: str | None) -> None:
        super().__init__()
        self.model: nn.Module = model.to(memory_format=torch.channels_last)
        self.num_features: int = getattr(model, "head_hidden_size", model.num_features)
        self.pretraining = pretraining
        self.bgr = convention == "vggface2" and channels == 3
        mean, spread = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
        if convention == "vggface2":
            mean, spread = torch.tensor(_VGGFACE2_MEAN_BGR) / 255, torch.full((3,), 1 / 255)
        for name, values in (("mean", mean), ("spread", spread)):
            values = values if len(values) == channels else values.mean().repeat(channels)
            self.register_buffer(name, values.view(1, -1, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        images = ((images.flip(1) if self.bgr else images) - self.mean) / self.spread  # grey widens to three
        features: Tensor = self.model(images.contiguous(memory_format=torch.channels_last))
        return features


def make_backbone(
    name: str,
    in_channels: int,
    weights: str = "pretrained",
    *,
    size: tuple[int, ...] | None = None,
    stem_pool: bool = True,
    convention: Convention = "timm",
    **options: Any,
) -> Backbone:
    """`weights` is `pretrained`, `none` or a file. `options` go to timm, such as `drop_path_rate`.

    `size` (H, W) matters to networks built for one input size, such as transformers. Without `stem_pool`
    the first max pooling, if any, is dropped, so that small images keep their detail.
    """
    config = _config(name)
    channels = 3 if in_channels == 1 else in_channels  # so that weights carry over between grey and colour
    if size and config.fixed_input_size:
        options["img_size"] = tuple(size)
    if convention == "vggface2" and weights == "pretrained":
        raise UserError("timm has no VGGFace2 weights. Give their file as model.weights.")
    model = _create(name, config, weights == "pretrained", in_chans=channels, **options)
    pretraining = _describe(config) if weights == "pretrained" else None
    if weights not in ("pretrained", "none"):
        file = Path(weights).expanduser()
        load_weight_file(model, file, name)
        pretraining = f"{'VGGFace2' if convention == 'vggface2' else 'own weights'} ({file.name})"
    pools = [path for path, module in model.named_modules() if isinstance(module, nn.MaxPool2d)]
    if pools and not stem_pool:
        model.set_submodule(pools[0], nn.Identity())
    return Backbone(model, channels, convention, pretraining)


def _config(name: str) -> PretrainedCfg:
    architecture, _, tag = name.partition(".")
    if not timm.is_model(architecture):
        close = get_close_matches(architecture.lower(), timm.list_models(), n=3)
        hint = f"Did you mean {' or '.join(close)}?" if close else "timm.list_models() gives the names."
        raise UserError(f"timm has no network {name!r}. {hint}")
    known = timm.models.get_arch_pretrained_cfgs(architecture)
    if tag and name not in known:
        raise unknown("set of timm weights", name, known)
    return timm.models.get_pretrained_cfg(name) or PretrainedCfg(architecture=architecture)


def _create(name: str, config: PretrainedCfg, pretrained: bool, **options: Any) -> nn.Module:
    remedy = "Give a file as model.weights, or start at random with model.weights=none."
    if pretrained and not config.has_weights:
        raise UserError(f"timm has no pretrained weights for {name}. {remedy}")
    try:
        with quiet("huggingface_hub", "timm"):  # public weights need no token, and the head is meant to go
            if pretrained:
                options["pretrained_cfg_overlay"] = resolve_published_weights(config)
            model: nn.Module = timm.create_model(name, pretrained, num_classes=0, **options)
    except Exception as error:  # the hub's client, its HTTP library and timm each have their own
        cause = summarize_exception(error)
        if pretrained:
            raise UserError(f"Cannot get the pretrained weights of {name}: {cause}. {remedy}") from error
        raise UserError(f"Cannot build {name}: {cause}. Try another size or network.") from error
    return model


def _describe(config: PretrainedCfg) -> str:
    corpora = [_CORPORA[word] for word in (config.tag or "").split("_") if word in _CORPORA]
    return f"{' + '.join(corpora) or 'timm'} ({config.architecture}{f'.{config.tag}' * bool(config.tag)})"

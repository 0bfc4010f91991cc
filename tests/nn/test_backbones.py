import pickle

import pytest
import torch
from safetensors.torch import save_file

from evbench.core.errors import UserError
from evbench.nn.backbones import make_backbone
from tests.stills import BACKBONE, save_weights

IMAGES = torch.rand(2, 3, 32, 32, generator=torch.Generator().manual_seed(0))


def features(network, pixels):
    return network.forward_head(network.forward_features(pixels), pre_logits=True)


@pytest.fixture
def saved(tmp_path):
    return str(tmp_path / "net.pth"), save_weights(tmp_path / "net.pth")


@pytest.mark.parametrize("form", ["torch", "safetensors", "checkpoint", "legacy"])
def test_a_file_gives_timms_own_features(saved, tmp_path, form):
    file, network = saved
    if form == "safetensors":
        save_file(network.state_dict(), file := str(tmp_path / "net.safetensors"))
    elif form == "legacy":
        torch.save(network.state_dict(), file, _use_new_zipfile_serialization=False)
    elif form == "checkpoint":
        torch.save(
            {"epoch": 3, "state_dict": {f"module.{k}": v for k, v in network.state_dict().items()}}, file
        )
    backbone = make_backbone(BACKBONE, 3, file).eval()
    mean, spread = (torch.tensor(network.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    expected = features(network, (IMAGES - mean) / spread)
    torch.testing.assert_close(backbone(IMAGES), expected)
    assert backbone.num_features == expected.shape[1]
    assert backbone.pretraining.startswith("own weights (net.")


def test_vggface2_weights_see_bgr_bytes_less_their_mean(saved):
    file, network = saved
    backbone = make_backbone(BACKBONE, 3, file, convention="vggface2").eval()
    red, green, blue = (255 * IMAGES).unbind(1)
    pixels = torch.stack([blue - 91.4953, green - 103.8827, red - 131.0912], 1)
    torch.testing.assert_close(backbone(IMAGES), features(network, pixels), rtol=1e-4, atol=1e-4)
    assert backbone.pretraining == "VGGFace2 (net.pth)"


def test_grey_is_three_equal_channels_and_other_counts_keep_the_weights(saved):
    file, network = saved
    grey, colour, events = (make_backbone(BACKBONE, channels, file).eval() for channels in (1, 3, 2))
    torch.testing.assert_close(grey(IMAGES[:, :1]), colour(IMAGES[:, :1].repeat(1, 3, 1, 1)))
    torch.testing.assert_close(events.model.conv1[0].weight, network.conv1[0].weight[:, :2] * 1.5)
    assert events(IMAGES[:, :2]).shape == (2, events.num_features)


def test_dropping_the_stems_pooling_doubles_the_feature_map():
    kept, dropped = (make_backbone(BACKBONE, 3, "none", stem_pool=pool).eval() for pool in (True, False))
    assert [each.model.forward_features(IMAGES).shape[-1] for each in (kept, dropped)] == [1, 2]
    assert kept.pretraining is None


def test_a_transformer_takes_any_size():
    backbone = make_backbone("test_vit", 1, "none", size=(32, 48))
    assert backbone(torch.rand(2, 1, 32, 48)).shape == (2, backbone.num_features)


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        (("resnt18", 3), {}, "Did you mean resnet18"),
        (("resnet18.nope", 3), {}, "resnet18.a1_in1k"),
        ((BACKBONE, 3, "absent.pth"), {}, "no weights file absent.pth"),
        ((BACKBONE, 3), {"convention": "vggface2"}, "no VGGFace2 weights"),
    ],
)
def test_wrong_names_are_refused(arguments, options, words):
    with pytest.raises(UserError, match=words):
        make_backbone(*arguments, **options)


def test_weights_of_another_network_are_refused(saved):
    file, network = saved
    whole = network.state_dict()
    shallower = {key: value for key, value in whole.items() if not key.startswith("layer4")}
    for weights in (
        shallower,
        whole | {"layer4.9.conv1.weight": torch.ones(1)},
        whole | {"bn1.bias": torch.ones(1)},
    ):
        torch.save(weights, file)
        with pytest.raises(UserError, match="do not fit test_resnet"):
            make_backbone(BACKBONE, 3, file)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a PyTorch checkpoint: it is empty"),
        (b"<html>Not found</html>", "not a PyTorch checkpoint: it starts with b'<html>"),
        (b"PK\3\4cut", "corrupt.*zip archive"),
        (pickle.dumps(print, 2), "not a PyTorch checkpoint"),
    ],
)
def test_a_file_that_is_not_weights_is_refused(tmp_path, content, cause):
    for name, message in (("net.pth", cause), ("net.safetensors", "corrupt.*header")):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(UserError, match=message):
            make_backbone(BACKBONE, 3, str(tmp_path / name))

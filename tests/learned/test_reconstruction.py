import hashlib
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from itertools import pairwise

import numpy as np
import pytest
import torch
from torch.nn import functional

from benchmarks.speed.plain_firenet import plain_firenet, random_weights
from evbench.core.errors import UserError
from evbench.events.events import Events
from evbench.events.simulator import Simulator
from evbench.events.video import Video
from evbench.learned import reconstruction
from evbench.learned.weights import Download
from evbench.nn import firenet
from evbench.nn.e2vid import E2VID
from evbench.representations import make
from tests.nn.helpers import DirectoryCreator


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EVBENCH_CACHE", str(tmp_path / "cache"))
    reconstruction._network.cache_clear()


@pytest.fixture
def checkpoint(tmp_path):
    torch.save({"arch": "FireNet", "state_dict": random_weights()}, tmp_path / "firenet.pth")
    return tmp_path / "firenet.pth"


def noise(count=3000, width=21, height=13, end_us=120_000):
    random = np.random.default_rng(0)
    t, x, y, p = (random.integers(top, size=count) for top in (end_us, width, height, 2))
    return Events.from_arrays(t, x, y, p, width, height, 0, end_us)


def grid_of(events, start_us, end_us):
    grid = np.zeros((5, events.height, events.width))
    for t, x, y, p in zip(*events[(events.t >= start_us) & (events.t < end_us)].columns, strict=True):
        place = 4 * (t - start_us) / (end_us - 1 - start_us)
        grid[:, y, x] += (1 if p else -1) * np.maximum(1 - abs(np.arange(5) - place), 0)
    return grid


def stretched(picture):
    return np.interp(picture, np.percentile(picture, (1, 99)), (0, 255))


@pytest.mark.parametrize("kernels", [True, False])
@pytest.mark.parametrize("size", [(1, 1), (7, 35), (16, 16)])
def test_firenet_equals_plain_layers(size, kernels, monkeypatch):
    monkeypatch.setenv("EVBENCH_KERNELS", str(int(kernels)))
    torch.manual_seed(0)
    weights, state = random_weights(), None
    grids = torch.randn(4, 5, *size) * torch.tensor([1, 1, 100, 0]).view(
        4, 1, 1, 1
    )  # 100 saturates the gates
    network = firenet.FireNet(weights)
    for grid, expected in zip(grids, plain_firenet(weights, grids), strict=True):
        state = network.advance(grid[None], state)
        torch.testing.assert_close(network.picture(state)[0, 0], expected, atol=5e-5, rtol=0)


def test_pictures_follow_standardised_voxel_grids(checkpoint):
    events = noise(count=400)
    grids = np.stack([grid_of(events, *edges) for edges in pairwise(range(0, 120_001, 30_000))])
    for grid in grids:
        filled = grid[grid != 0]
        grid[grid != 0] = (filled - filled.mean()) / filled.std()
    expected = list(plain_firenet(random_weights(), torch.from_numpy(grids).float()))[1::2]
    found = make("reconstruction", network="firenet", weights=checkpoint, frames=2)(events)
    assert (found.shape, found.dtype) == ((2, 1, 13, 21), np.uint8)
    assert abs(found[:, 0] - [stretched(picture.numpy()) for picture in expected]).max() < 0.6


def test_the_integrator_sums_signs_and_forgets():
    events = noise()
    first, second = (grid_of(events, start, start + 60_000).sum(0) for start in (0, 60_000))
    found = make("reconstruction", step_us=60_000, decay_us=60_000)(events)[:, 0]
    assert abs(found - [stretched(first), stretched(first / np.e + second)]).max() < 0.6


def test_blocks_of_a_recording_give_the_same_pictures(monkeypatch):
    events, draw = noise(), make("reconstruction", frames=3, size=8)
    whole = draw(events)
    monkeypatch.setattr(Events, "blocks", lambda self: (self[a:b] for a, b in pairwise((0, 5, 2000, 3000))))
    assert np.array_equal(draw(events), whole)


def test_the_picture_is_grey_before_any_event_and_holds_after_the_last(checkpoint):
    draw = make("reconstruction", network="firenet", weights=checkpoint, frames=4)
    events = noise()
    frames = draw(events[(events.t >= 30_000) & (events.t < 60_000)])
    assert (frames[0] == 128).all()
    assert frames[1].std() > 10
    assert np.array_equal(frames[1], frames[3])
    assert (draw(noise(count=0, end_us=1)) == 128).all()


def e2vid_weights(upsamples, width=2):
    """The names of the published lightweight checkpoint, on a narrower network."""
    shapes = {"head.conv2d.weight": (width, 5, 5, 5), "head.conv2d.bias": (width,)}
    shapes["pred.conv2d.weight"], norms = (1, width, 1, 1), {"pred.norm_layer": 1}
    for level in range(3):
        narrow, wide, encoder, decoder = (
            width << level,
            2 * width << level,
            f"encoders.{level}",
            f"decoders.{2 - level}",
        )
        shapes[f"{encoder}.conv.conv2d.weight"] = (wide, narrow, 5, 5)
        shapes[f"{encoder}.recurrent_block.Gates.weight"] = (4 * wide, 2 * wide, 3, 3)
        shapes[f"{encoder}.recurrent_block.Gates.bias"] = (4 * wide,)
        name, sides = ("conv2d", (narrow, wide)) if upsamples else ("transposed_conv2d", (wide, narrow))
        shapes[f"{decoder}.{name}.weight"] = (*sides, 5, 5)
        norms |= {f"{encoder}.conv.norm_layer": wide, f"{decoder}.norm_layer": narrow}
    for block, layer in ((0, 1), (0, 2), (1, 1), (1, 2)):
        shapes[f"resblocks.{block}.conv{layer}.weight"] = (wide, wide, 3, 3)
        norms[f"resblocks.{block}.bn{layer}"] = wide
    weights = {name: 0.15 * torch.randn(shape) for name, shape in shapes.items()}
    for name, size in norms.items():
        weights |= {f"{name}.{part}": 0.5 + torch.rand(size) for part in ("weight", "running_var")}
        weights |= {f"{name}.{part}": 0.1 * torch.randn(size) for part in ("bias", "running_mean")}
        weights[f"{name}.num_batches_tracked"] = torch.tensor(1)
    return weights


def plain_e2vid(weights, grids):
    def conv(name, x, stride=1):
        weight = weights[f"{name}.weight"]
        return functional.conv2d(x, weight, weights.get(f"{name}.bias"), stride, weight.shape[-1] // 2)

    def norm(name, x):
        return functional.batch_norm(
            x, *(weights[f"{name}.{part}"] for part in ("running_mean", "running_var", "weight", "bias"))
        )

    hidden, cells = [None] * 3, [0] * 3
    for grid in grids:
        x = head = conv("head.conv2d", grid[None]).relu()
        for n in range(3):
            x = norm(f"encoders.{n}.conv.norm_layer", conv(f"encoders.{n}.conv.conv2d", x, 2)).relu()
            both = torch.cat([x, 0 * x if hidden[n] is None else hidden[n]], 1)
            i, f, o, g = conv(f"encoders.{n}.recurrent_block.Gates", both).chunk(4, 1)
            cells[n] = f.sigmoid() * cells[n] + i.sigmoid() * g.tanh()
            x = hidden[n] = o.sigmoid() * cells[n].tanh()
        for block in ("resblocks.0", "resblocks.1"):
            inner = norm(f"{block}.bn1", conv(f"{block}.conv1", x)).relu()
            x = (x + norm(f"{block}.bn2", conv(f"{block}.conv2", inner))).relu()
        for n in range(3):
            x = x + hidden[2 - n]
            if (weight := weights.get(f"decoders.{n}.transposed_conv2d.weight")) is not None:
                x = functional.conv_transpose2d(x, weight, None, 2, 2, 1)
            else:
                x = conv(f"decoders.{n}.conv2d", functional.interpolate(x, None, 2, "bilinear"))
            x = norm(f"decoders.{n}.norm_layer", x).relu()
    return norm("pred.norm_layer", conv("pred.conv2d", x + head)).sigmoid()


@pytest.mark.parametrize("upsamples", [False, True])
def test_e2vid_loads_the_authors_layout_and_equals_plain_layers(upsamples, tmp_path):
    torch.manual_seed(0)
    weights, grids, state = e2vid_weights(upsamples), torch.randn(3, 5, 16, 24), None
    published = {f"unetrecurrent.{name}": value for name, value in weights.items()}
    network = E2VID(published).eval()
    for grid in grids:
        state = network.advance(grid[None], state)
    torch.testing.assert_close(network.picture(state), plain_e2vid(weights, grids))

    file = tmp_path / "e2vid.pth.tar"
    torch.save(
        {"arch": "E2VIDRecurrent", "state_dict": published}, file, _use_new_zipfile_serialization=False
    )
    assert make("reconstruction", network="E2VID", weights=file, frames=2)(noise()).shape == (2, 1, 13, 21)


def test_weights_go_by_content_and_outlive_their_file(checkpoint, tmp_path):
    first = make("reconstruction", network="firenet", weights=checkpoint)
    moved = shutil.move(checkpoint, tmp_path / "moved.pth")
    assert make("reconstruction", network="firenet", weights=moved) == first
    assert first.weights == f"sha256:{hashlib.sha256(moved.read_bytes()).hexdigest()}"
    torch.save({name: 2 * value for name, value in random_weights().items()}, moved)
    second = make("reconstruction", network="firenet", weights=moved)
    assert not np.array_equal(make("reconstruction", **first.model_dump())(noise()), second(noise()))


def test_unfit_weights_are_refused_and_never_executed(checkpoint, tmp_path):
    torch.save(
        {"state_dict": random_weights(), "logger": DirectoryCreator(tmp_path / "ran")}, tmp_path / "code.pth"
    )
    (tmp_path / "cut.pth").write_bytes(checkpoint.read_bytes()[:999])
    for options, message in [
        ({"network": "firenet", "weights": tmp_path / "code.pth"}, "holds more than weights"),
        ({"network": "firenet", "weights": tmp_path / "cut.pth"}, "corrupt.*failed reading zip archive"),
        ({"network": "e2vid", "weights": checkpoint}, "not a checkpoint of E2VID"),
        ({"network": "firenet", "weights": tmp_path / "absent.pth"}, "Cannot read the weights"),
        ({"network": "firenet", "weights": "sha256:" + "0" * 64}, "not on this machine"),
        ({"network": "e2vid"}, "E2VID_lightweight"),
        ({"weights": checkpoint}, "Set representation.network"),
        ({"step_us": 1, "frames": 1}, "Raise representation.step_us"),
    ]:
        with pytest.raises(UserError, match=message):
            make("reconstruction", **options)(noise())
    assert not (tmp_path / "ran").exists()


def test_a_download_is_checked_and_kept(checkpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    checksum = f"sha256:{hashlib.sha256(checkpoint.read_bytes()).hexdigest()}"
    (tmp_path / "other.pth").write_bytes(b"something else")

    def draw(name):
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        monkeypatch.setitem(reconstruction.DOWNLOADS, "firenet", Download(url, checksum))
        reconstruction._network.cache_clear()
        return make("reconstruction", network="firenet")(noise())

    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            for name, message in (("other.pth", "checksum is not"), ("absent.pth", "download failed")):
                with pytest.raises(UserError, match=message):
                    draw(name)
            assert np.array_equal(draw("firenet.pth"), draw("absent.pth"))
        finally:
            server.shutdown()


def test_the_integrator_needs_no_torch():
    code = (
        "import sys, evbench.representations as r; r.make('reconstruction'); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_published_firenet_recovers_a_face(real_data):
    import cv2

    draw = make("reconstruction", network="firenet", weights=real_data / "weights/firenet.pth", frames=1)
    assert draw.weights == reconstruction.DOWNLOADS["firenet"].checksum
    face = cv2.imread(str(real_data / "orl/s1/1.pgm"))[..., :1]
    picture = draw(Simulator()(Video(face[None], np.zeros(1, np.int64), 0, 1)))
    assert np.corrcoef(picture.ravel(), face.ravel())[0, 1] > 0.7

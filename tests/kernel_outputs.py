"""Calls every Numba kernel through its public interface. Usage: python -m tests.kernel_outputs DIRECTORY"""

import sys
from pathlib import Path

import numpy as np
import torch

from benchmarks.speed.plain import round_weights
from benchmarks.speed.plain_firenet import random_weights
from evbench.events import Box, Events, open_recording, read
from evbench.events.filters import Filters
from evbench.events.raster import pixel_counts
from evbench.events.simulator import Simulator
from evbench.events.video import Video
from evbench.events.writer import write
from evbench.nn.c3d import C3D
from evbench.nn.firenet import FireNet
from evbench.nn.spiking import SpikingNet
from evbench.representations import make
from tests.events.camera_files import saved
from tests.nn.helpers import gradients, sparse

WIDTH, HEIGHT = 70, 40


def generate_bursts():
    """Runs of up to 30 pixels with gaps, which reach the sensor's edges and fill every bit of a mask."""
    rng = np.random.default_rng(0)
    burst_count = 3000
    starts, lengths = rng.integers(0, WIDTH, burst_count), rng.integers(1, 31, burst_count)
    offsets = np.arange(30)
    fires = (offsets < lengths[:, None]) & (starts[:, None] + offsets < WIDTH)
    indices, offsets = np.nonzero(fires & (rng.random(fires.shape) < 0.8))
    t = np.sort(rng.integers(0, 200_000, burst_count))
    y, p = rng.integers(0, HEIGHT, burst_count), rng.integers(0, 2, burst_count)
    return Events.from_arrays(t[indices], starts[indices] + offsets, y[indices], p[indices], WIDTH, HEIGHT)


def compute_event_outputs(directory):
    events, outputs = generate_bursts(), {}
    for encoding in ("evt3", "evt2", "evt2.1", "dat"):
        path = saved(directory / f"{encoding}.raw", encoding, events)
        outputs[f"{encoding} events"] = np.stack(read(path).columns)
        outputs[f"{encoding} counts"] = pixel_counts(open_recording(path))
        outputs[f"{encoding} tbr"] = make("tbr", frames=5)(open_recording(path), Box(9, -3, 50, 31))
    write(directory / "events.csv", events)
    outputs["text events"] = np.stack(read(directory / "events.csv").columns)
    for name in ("tbr", "counts", "voxel", "time-surface"):
        outputs[name] = make(name, frames=3, size=24)(events)
    outputs["filters"] = Filters(refractory_us=3000, background_us=500)(events).t
    frames = np.random.default_rng(0).integers(0, 256, (3, 8, 8, 1), np.uint8)
    outputs["simulator"] = np.stack(Simulator()(Video(frames, np.arange(3) * 10_000, 0, 30_000)).columns)
    return outputs


def compute_network_outputs():
    torch.manual_seed(0)
    outputs = {}
    for network_class, shape in ((C3D, (6, 2, 21, 18)), (SpikingNet, (5, 2, 21, 18))):
        network = network_class(3, shape, widths=(5, 19))
        round_weights(network)
        clips = (3 * sparse(3, *shape, density=0.3)).round()
        tensors = [network.features(clips), *gradients(network(clips), network.parameters())]
        for index, tensor in enumerate(tensors):
            outputs[f"{network_class.__name__} {index}"] = tensor.detach().numpy()
    firenet, state = FireNet(random_weights()), None
    for grid in torch.randn(3, 1, 5, 11, 37):
        state = firenet.advance(grid, state)
    return outputs | {"FireNet": firenet.picture(state).numpy()}


def compute_outputs(directory):
    return compute_event_outputs(directory) | compute_network_outputs()


if __name__ == "__main__":
    output_directory = Path(sys.argv[1])
    np.savez(output_directory / "outputs.npz", **compute_outputs(output_directory))

"""Training steps of C3D and the spiking network on a CUDA GPU, against stock implementations."""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

import torch
import torch.nn.functional as F

from benchmarks.speed import c3d, snn
from benchmarks.speed.timing import Race, interleave
from benchmarks.speed.training import check_equal, training_step
from evbench.core.progress import note

C3D_SHAPES = ((8, 51, 1, 200, 200), (16, 16, 1, 64, 64))
ROUNDS = 15


@cache
def make_c3d_step(shape: tuple[int, ...], is_peer: bool) -> Callable[[], float]:
    ours, plain, clips = (part.cuda() for part in c3d.make_case(shape))
    torch.backends.cudnn.benchmark = is_peer
    return training_step(plain.to(memory_format=torch.channels_last_3d) if is_peer else ours, clips, c3d.LOSS)


def time_c3d_step(shape: tuple[int, ...], is_peer: bool) -> float:
    return make_c3d_step(shape, is_peer)()


def compare_c3d(shape: tuple[int, ...], peer_process: ProcessPoolExecutor) -> Race:
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        check_equal(*(part.cuda() for part in c3d.make_case(shape)), c3d.LOSS, tolerance=5e-3)
    peer = "plain channels-last, autotuned"
    contenders = {
        "evbench": lambda: time_c3d_step(shape, False),
        peer: lambda: peer_process.submit(time_c3d_step, shape, True).result(),
    }
    work = f"C3D step on CUDA, {'x'.join(map(str, shape))}, fp32"
    return Race(work, interleave(contenders, ROUNDS), "evbench", (peer,), 2)


def races() -> Iterator[Race]:
    if not torch.cuda.is_available():
        note("Skipping cuda: PyTorch finds no CUDA GPU.")
        return
    # In one process, the contenders would share cuDNN's cache of convolution plans.
    with ProcessPoolExecutor(1, get_context("spawn")) as peer_process:
        for shape in C3D_SHAPES:
            yield compare_c3d(shape, peer_process)
    for shape in snn.SHAPES:
        networks, planes = snn.make_case(shape, "cuda")
        steps = {name: training_step(network, planes, F.mse_loss) for name, network in networks.items()}
        work = f"SNN step on CUDA, {'x'.join(map(str, shape))}, fp32"
        yield Race(work, interleave(steps, ROUNDS), "evbench", tuple(networks)[1:], 2)

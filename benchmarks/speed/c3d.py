"""A C3D training step on the CPU against the same network in stock PyTorch layers.

Every contender has huge pages unless its name says otherwise.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from unittest.mock import patch

import torch
import torch.nn.functional as F
from torch import Tensor

from benchmarks.speed.plain import PlainC3D
from benchmarks.speed.timing import Race, interleave
from benchmarks.speed.training import check_equal, event_density, training_step
from evbench.nn.c3d import C3D
from evbench.runner.precision import has_native_bf16

LOSS = F.binary_cross_entropy_with_logits
# The shape of a batch, and the rounds to time.
CASES = {
    "TBR": ((4, 54, 1, 200, 200), 3),
    "small TBR": ((16, 16, 1, 64, 64), 7),
    "RGB": ((4, 16, 3, 112, 112), 5),
}


def make_case(shape: tuple[int, ...]) -> tuple[C3D, PlainC3D, Tensor]:
    torch.manual_seed(0)
    clips = torch.rand(shape)
    if shape[2] != 3:  # events, not RGB
        clips *= torch.rand(shape) < event_density(shape)
    ours = C3D(7, shape[1:])
    for block in ours.blocks:  # as in training: with biases of zero, empty input stays empty in later blocks
        torch.nn.init.normal_(block.bias, std=0.01)
    return ours, PlainC3D(ours, shape[1:]), clips


@cache
def _steps(name: str) -> dict:
    ours, plain, clips = make_case(CASES[name][0])
    return {"evbench": training_step(ours, clips, LOSS), "plain": training_step(plain, clips, LOSS)}


def _time_step(name: str, contender: str) -> float:
    return _steps(name)[contender]()


def _race(name: str, small_pages: ProcessPoolExecutor) -> Iterator[Race]:
    ours, plain, clips = make_case(CASES[name][0])
    check_equal(ours, plain, clips, LOSS, tolerance=5e-3)  # rounding can change a pooling window's winner
    channels_last = make_case(CASES[name][0])[1].to(memory_format=torch.channels_last_3d)
    contenders = {
        "evbench": training_step(ours, clips, LOSS),
        "plain": training_step(plain, clips, LOSS),
        "plain channels-last": training_step(channels_last, clips, LOSS),
        "evbench small pages": lambda: small_pages.submit(_time_step, name, "evbench").result(),
        "plain small pages": lambda: small_pages.submit(_time_step, name, "plain").result(),
    }
    if has_native_bf16(clips.device):
        contenders["evbench bf16"] = training_step(ours, clips, LOSS, bf16=True)
        contenders["plain channels-last bf16"] = training_step(channels_last, clips, LOSS, bf16=True)
    seconds = interleave(contenders, rounds=CASES[name][1])
    for setting, mine, peer, target in (
        ("fp32", "evbench", "plain", 4),
        ("fp32, peer in channels-last", "evbench", "plain channels-last", None),
        ("fp32, no huge pages", "evbench small pages", "plain small pages", None),
        ("bf16 autocast", "evbench bf16", "plain channels-last bf16", None),
    ):
        work = f"C3D step, {name} {'x'.join(map(str, clips.shape))}, {setting}"
        if peer in seconds:
            yield Race(work, {mine: seconds[mine], peer: seconds[peer]}, mine, (peer,), target)


def races() -> Iterator[Race]:
    # PyTorch reads the allocator's setting once, so the other setting needs its own process.
    with ProcessPoolExecutor(1, get_context("spawn")) as small_pages:
        with patch.dict(os.environ, THP_MEM_ALLOC_ENABLE="0"):
            small_pages.submit(int).result()
        for name in CASES:
            yield from _race(name, small_pages)

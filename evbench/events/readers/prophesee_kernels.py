"""Kernels that decode Prophesee's words to bursts (see `events.bursts`).

A decoder takes (words, state, times, bursts) and returns how many bursts it wrote. The loops avoid
branches that depend on the data: a short serial loop carries the state, and a SIMD loop does the rest.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from evbench.events.bursts import MASK, Longs, P, X, Y

kernel = njit(cache=True, nogil=True)

HIGH, WRAPS, REGISTERS = 0, 1, 2  # a decoder's state; HIGH is -1 until the stream has told the time


def _evt3_rules() -> Longs:
    """For each kind of EVT3 word: the register bits it keeps and sets, its step in x, its event bits.

    The four registers of 16 bits are, from the top: a vector's x and polarity, y, low time, the word itself.
    """
    keep, take, step, fires = rules = np.zeros((4, 16), np.int64)
    take[3], take[0], take[6] = -1 << 48, 0xFFFF << 32, 0xFFFF << 16
    take |= 0xFFFF
    keep[:], step[4], step[5], fires[[2, 4, 5]] = ~take, 12 << 48, 8 << 48, (0x2000, 0xFFF, 0xFF)
    return rules.ravel()


_EVT3_RULES = _evt3_rules()


@kernel
def _time_high(state: Longs, value: int, bits: int) -> int:
    """Take the next value of a counter of `bits` bits, and return it with its wraps counted."""
    if state[HIGH] - value >= 1 << (bits - 1):
        state[WRAPS] += 1
    state[HIGH] = value
    return int((state[WRAPS] << bits) + value)


@kernel
def evt3(words: NDArray[np.uint16], state: Longs, times: Longs, bursts: Longs) -> int:
    at = count = 0
    while at < len(words):
        if words[at] >> 12 == 8 and words[at] & 0xFFF != state[HIGH]:
            _time_high(state, int(words[at] & 0xFFF), 12)
            state[REGISTERS] &= ~(0xFFFF << 16)
        if state[HIGH] < 0:
            at += 1
            continue
        read, found = _evt3_registers(words[at:], state, _EVT3_RULES, bursts[count:])
        base_us = ((state[WRAPS] << 12) + state[HIGH]) << 12
        _evt3_bursts(base_us, times[count:], bursts[count : count + found])
        at, count = at + read, count + found
    return count


@kernel
def _evt3_registers(words: NDArray[np.uint16], state: Longs, rules: Longs, out: Longs) -> tuple[int, int]:
    """Until the high time changes, note the registers at each event word. Returns words read and noted."""
    registers, high, found = state[REGISTERS], 0x8000 | state[HIGH], np.uint64(0)
    read = len(words)
    for at in range(len(words)):
        word = np.int64(words[at])
        if np.uint64((word ^ high) - 1) < np.uint64(0xFFF):
            read = at
            break
        kind = word >> 12
        registers = (registers & rules[kind]) + (
            (word * 0x0001_0001_0001_0001 & rules[16 + kind]) + rules[32 + kind]
        )
        out[found] = registers
        found += np.uint64(word & rules[48 + kind] != 0)
    state[REGISTERS] = registers
    return read, int(np.int64(found))


@kernel
def _evt3_bursts(base_us: int, times: Longs, bursts: Longs) -> None:
    """Turn noted registers into bursts, in place."""
    for i in range(len(bursts)):
        registers = bursts[i]
        single, short = registers >> 12 & 15 == 2, registers >> 12 & 15 == 5
        address = registers if single else (registers >> 48) - (8 if short else 12)
        mask = 1 if single else registers & (0xFF if short else 0xFFF)
        times[i] = base_us + (registers >> 16 & 0xFFF)
        bursts[i] = (address & 0x7FF) << X | (address >> 11 & 1) << P | (registers >> 32 & 0x7FF) << Y | mask


@kernel
def _evt2_burst(word: int) -> int:
    return (word >> 11 & 0x7FF) << X | (word >> 28 & 1) << P | (word & 0x7FF) << Y


@kernel
def evt2(words: NDArray[np.uint32], state: Longs, times: Longs, bursts: Longs) -> int:
    at = 0
    while state[HIGH] < 0 and at < len(words):
        if words[at] >> 28 == 8:
            state[HIGH] = words[at] & 0xFFFFFFF
        at += 1
    high, count, rest = state[HIGH], np.uint64(0), words[at:]
    for i in range(len(rest)):
        word = np.int64(rest[i])
        high ^= (high ^ word) & -np.int64(word >> 28 == 8)
        bursts[count] = high << 32 | word
        count += np.uint64(word >> 28 < 2)
    base, before = state[WRAPS] << 28, state[HIGH]
    for i in range(np.int64(count)):
        ticks = bursts[i] >> 32 & 0xFFFFFFF
        times[i] = (base + ticks + ((before - ticks >= 1 << 27) << 28)) << 6 | bursts[i] >> 22 & 63
        bursts[i] = _evt2_burst(bursts[i]) | 1
    if high >= 0:
        _time_high(state, high & 0xFFFFFFF, 28)
    return int(np.int64(count))


@kernel
def evt21(words: NDArray[np.uint32], state: Longs, times: Longs, bursts: Longs) -> int:
    """Each word is an EVT2 word and a mask of 32 pixels; REGISTERS says which half the EVT2 word is."""
    count, half = np.uint64(0), state[REGISTERS] & 1
    base = ((state[WRAPS] << 28) + state[HIGH]) << 6
    for at in range(0, len(words) - 1, 2):
        word, mask = np.int64(words[at + half]), np.int64(words[at + 1 - half])
        if word >> 28 == 8:
            base = _time_high(state, int(word & 0xFFFFFFF), 28) << 6
        if word >> 28 < 2 and base >= 0:
            for shift in range(0, 32, 12):
                part = mask >> shift & MASK
                times[count] = base + (word >> 22 & 63)
                bursts[count] = _evt2_burst(int(word)) + (shift << X) | part
                count += np.uint64(part != 0)
    return int(np.int64(count))


@kernel
def dat(words: NDArray[np.uint32], state: Longs, times: Longs, bursts: Longs) -> int:
    """Each record is a time and an address; REGISTERS holds the format's version."""
    x_bits, y_bits = (14, 14) if state[REGISTERS] >= 2 else (9, 8)
    count = len(words) // 2
    for i in range(count):
        address = np.int64(words[2 * i + 1])
        x, y = address & (1 << x_bits) - 1, address >> x_bits & (1 << y_bits) - 1
        bursts[i] = x << X | (address >> x_bits + y_bits & 1) << P | y << Y | 1
    base, before = state[WRAPS] << 32, state[HIGH] if state[HIGH] >= 0 else np.int64(words[0])
    for i in range(count):
        times[i] = base + words[2 * i] + ((before - words[2 * i] >= 1 << 31) << 32)
    state[WRAPS], state[HIGH] = times[count - 1] >> 32, words[2 * count - 2]
    return count

"""The kernel that reads rows of plain numbers. It gives up on any doubt, and a careful parser takes over."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from evbench.events.readers.text_layout import POLARITY_WORDS

kernel = njit(cache=True, nogil=True, error_model="numpy")
Text = NDArray[np.uint8]  # it ends in a line feed, at which every loop stops

_NEWLINE, _SPACE, _TAB, _QUOTE, _MINUS, _PLUS, _ZERO, _A, _E = b'\n \t"-+0ae'
_ONE = np.uint64(1)  # unsigned positions spare Numba its check for negative ones
_ROOM = 2**63 // 10 - 1  # below it, a number can take another digit
_POWERS = 10.0 ** np.arange(23)  # those that a float holds exactly
_TRUE, _ON = (int.from_bytes(word.encode()) for word, value in POLARITY_WORDS.items() if value == "1")
_FALSE, _OFF = (int.from_bytes(word.encode()) for word, value in POLARITY_WORDS.items() if value == "0")


@kernel
def parse(
    text: Text, delimiter: int, point: int, fields: NDArray[np.int64], ticks: NDArray[np.int64],
    values: NDArray[np.float64],
) -> tuple[int, bool]:  # fmt: skip
    """Write cell k of each row to `values[fields[k]]`, or skip it if that is -1. Fields are t, x, y, p.

    The outputs have room for every line. Returns the rows (-1 on giving up), and whether all times are
    whole, and so exact in `ticks`.
    """
    at, rows, whole = np.uint64(0), 0, True
    while at < len(text):
        end = _bare_row(text, at, delimiter, fields, ticks, values, rows)
        if end > at:
            at, rows = end, rows + 1
            continue
        at = _past_blanks(text, at, delimiter)
        if text[at] != _NEWLINE:
            for cell in range(len(fields)):
                field, start = fields[cell], at
                quoted = np.uint64(text[at] == _QUOTE)
                at += quoted
                if field < 0:
                    while text[at] not in (_NEWLINE, _QUOTE, delimiter) and text[at] >= _SPACE:
                        at += _ONE
                else:
                    at, digits, value, is_whole = _number(text, at, point)
                    if field == 3 and np.isnan(value) and at == start + quoted:
                        at, value = _word(text, at)
                    if np.isnan(value):
                        return -1, False
                    values[field, rows] = value
                    if field == 0:
                        ticks[rows], whole = digits, whole & is_whole
                if quoted and text[at] != _QUOTE:
                    return -1, False
                end = at + quoted
                at = _past_blanks(text, end, delimiter)
                if text[at] == delimiter:
                    at = _past_blanks(text, at + _ONE, delimiter)
                elif cell < len(fields) - 1 and (delimiter != _SPACE or at == end):
                    return -1, False
            while text[at] == delimiter:
                at += _ONE
            if text[at] != _NEWLINE:
                return -1, False
            rows += 1
        at += _ONE
    return rows, whole


@njit(inline="always")
def _bare_row(
    text: Text, start: np.uint64, delimiter: int, fields: NDArray[np.int64], ticks: NDArray[np.int64],
    values: NDArray[np.float64], row: int,
) -> np.uint64:  # fmt: skip
    """The commonest row, of digits and delimiters alone. Returns the next one's start, or else `start`."""
    at, last = start, len(fields) - 1
    for cell in range(len(fields)):
        first, digits, field = at, 0, fields[cell]
        while np.uint8(text[at] - _ZERO) < 10:
            digits, at = digits * 10 + text[at] - _ZERO, at + _ONE
        if at - first - _ONE >= np.uint64(18) or text[at] != (_NEWLINE if cell == last else delimiter):
            return start
        if field == 0:
            ticks[np.uint64(row)] = digits
        if field >= 0:
            values[np.uint64(field), np.uint64(row)] = digits
        at += _ONE
    return at


@njit(inline="always")
def _past_blanks(text: Text, at: np.uint64, delimiter: int) -> np.uint64:
    while text[at] == _SPACE or (text[at] == _TAB and delimiter != _TAB):
        at += _ONE
    return at


@njit(inline="always")
def _number(text: Text, at: np.uint64, point: int) -> tuple[np.uint64, int, float, bool]:
    """Where it ends, its digits, its value (NaN if it is no number), and whether those two are the same."""
    sign = -1 if text[at] == _MINUS else 1
    at += np.uint64(text[at] in (_MINUS, _PLUS))
    first, digits, places = at, 0, 0
    while np.uint8(text[at] - _ZERO) < 10 and digits <= _ROOM:
        digits, at = digits * 10 + text[at] - _ZERO, at + _ONE
    if text[at] != point and text[at] | 32 != _E:
        return at, sign * digits, float(sign * digits) if at > first else np.nan, True
    if text[at] == point:
        at, first = at + _ONE, first + _ONE
        while np.uint8(text[at] - _ZERO) < 10:
            if digits <= _ROOM:
                digits, places = digits * 10 + text[at] - _ZERO, places + 1
            at += _ONE
    valid = at > first
    if text[at] | 32 == _E:
        negative = text[at + _ONE] == _MINUS
        at += _ONE + np.uint64(text[at + _ONE] in (_MINUS, _PLUS))
        first, exponent = at, 0
        while np.uint8(text[at] - _ZERO) < 10 and exponent < 100:
            exponent, at = exponent * 10 + text[at] - _ZERO, at + _ONE
        valid, places = valid and at > first, places + (exponent if negative else -exponent)
    return at, 0, sign * _scaled(digits, places) if valid else np.nan, False


@njit(inline="always")
def _scaled(digits: int, places: int) -> float:
    if places <= 0 or places > 40:
        return float(digits * _POWERS[-places]) if -len(_POWERS) < places <= 0 else np.nan
    if digits < 2**53 or places > 18:
        return float(digits / _POWERS[min(places, 22)] / _POWERS[max(places - 22, 0)])
    # Apart, so that seconds since 1970 keep their microseconds.
    whole, rest = divmod(digits, np.int64(_POWERS[places]))
    return float(whole + rest / _POWERS[places])


@njit(inline="always")
def _word(text: Text, at: np.uint64) -> tuple[np.uint64, float]:
    letters = 0
    while np.uint8((text[at] | 32) - _A) < 26 and letters < 1 << 40:
        letters, at = letters << 8 | text[at] | 32, at + _ONE
    return at, 1.0 if letters in (_ON, _TRUE) else 0.0 if letters in (_OFF, _FALSE) else np.nan

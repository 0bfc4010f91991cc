"""The other libraries, each at its best. This runs in their environment and answers lines of JSON.

A job prepares its input and returns the work to time, with a function that puts the result in our layout.
"""

import json
import logging
import os
import sys
import time
from functools import cache
from importlib import import_module
from itertools import pairwise

import cv2
import numpy as np


class LazyModule:
    """Imports on first use, so that a missing peer fails only its own jobs."""

    def __init__(self, name):
        self.name = name

    def __getattr__(self, attribute):
        return getattr(import_module(self.name), attribute)


eventcv, evlib, evt3, expelliarmus, polars, tonic = map(
    LazyModule, ("eventcv", "evlib", "evt3", "expelliarmus", "polars", "tonic")
)
evlib_representations, dense, evutils_io, evutils_types = map(
    LazyModule, ("evlib.representations", "evutils.dense", "evutils.io", "evutils.types")
)

TONIC = np.dtype([("x", np.int16), ("y", np.int16), ("t", np.int64), ("p", np.int8)])


def _evutils(path):
    events = evutils_io.EventReader(path).read_all()
    return events.t, events.x, events.y, events.p


def _eventcv(path):
    x, y, t, p = eventcv.load(path).numpy().T
    return t, x, y, p


def _evlib(path):
    table = evlib.load_events(path, sort=False).collect()
    t, x, y, p = (table[name].to_numpy() for name in ("t", "x", "y", "polarity"))
    return t.view(np.int64), x, y, p > 0


def _evt3(path):
    events = evt3.decode_file(path)
    return events.timestamp, events.x, events.y, events.polarity


def _fields(events):
    return tuple(events[name] for name in "txyp")


READERS = {"evutils": _evutils, "eventcv": _eventcv, "evlib": _evlib, "evt3": _evt3}


def read(peer, path, form, columns):
    def checksums(arrays):
        return np.array([len(arrays[0]), *(array.sum(dtype=np.int64) for array in arrays[:columns])])

    if peer == "eventcv":  # it is timed up to its own type, without the copy to NumPy
        return lambda: eventcv.load(path), lambda stream: checksums(stream.numpy().T[[2, 0, 1, 3]])
    if peer == "expelliarmus":
        wizard = expelliarmus.Wizard(encoding=form)
        return lambda: _fields(wizard.read(path)), checksums
    if peer == "tonic":
        return lambda: _fields(tonic.io.read_mnist_file(path, TONIC)), checksums
    if peer == "numpy" and path.endswith(".csv"):
        return lambda: np.loadtxt(path, np.int64, delimiter=",", skiprows=1).T, checksums
    if peer == "numpy":
        return lambda: np.loadtxt(path).T, lambda rows: checksums(np.rint(rows * [[1e6], [1], [1], [1]]))
    return lambda: READERS[peer](path), checksums


def _slices(peer, path, slice_us, start_us, box):
    """The x and y of each slice's events, and the box's corner among them."""
    if peer == "evutils":
        for events in evutils_io.EventReader(path, n_events=1 << 18):
            yield from _split(events.t, events.x, events.y, slice_us, start_us, box[:2])
    elif peer == "eventcv":
        x, y, t, _ = eventcv.load(path).crop(*box).numpy().view(np.int64).T
        yield from _split(t, x, y, slice_us, start_us, (0, 0))
    else:
        yield from _split(*READERS[peer](path)[:3], slice_us, start_us, box[:2])


def _split(t, x, y, slice_us, start_us, corner):
    first, last = ((int(time) - start_us) // slice_us for time in (t[0], t[-1]))
    edges = np.searchsorted(t, (start_us + np.arange(first, last + 2) * slice_us).astype(t.dtype))
    for index, low, high in zip(range(first, last + 1), edges, edges[1:], strict=False):
        yield index, x[low:high], y[low:high], corner


def tbr(peer, path, sensor, start_us, box, frames, slice_us, size):
    width, height = sensor

    def with_numpy():
        codes = np.zeros((frames, box[3], box[2]), np.uint8)
        fired = np.zeros((height, width), np.uint8)
        for index, x, y, (x0, y0) in _slices(peer, path, slice_us, start_us, box):
            if index >= frames * 8:
                break
            window = fired[y0 : y0 + box[3], x0 : x0 + box[2]]
            window[:] = 0
            fired.ravel()[y.astype(np.intp) * width + x] = 1 << index % 8
            codes[index // 8] |= window
        return resized(codes)

    def with_tonic():
        events = _structured(_evt3(path))
        events = events[(events["x"] >= box[0]) & (events["x"] < box[0] + box[2])]
        events = events[(events["y"] >= box[1]) & (events["y"] < box[1] + box[3])]
        events["x"], events["y"], events["p"] = events["x"] - box[0], events["y"] - box[1], 0
        clock = {"start_time": start_us, "end_time": start_us + frames * 8 * slice_us}
        counts = tonic.transforms.ToFrame((box[2], box[3], 1), time_window=slice_us, **clock)(events)
        codes = np.packbits(counts.reshape(frames, 8, box[3], box[2]) > 0, axis=1, bitorder="little")
        return resized(codes[:, 0])

    def resized(codes):
        return np.stack([cv2.resize(code, (size, size), interpolation=cv2.INTER_AREA) for code in codes])

    return with_tonic if peer == "tonic" else with_numpy, lambda codes: codes[:, None]


def _structured(columns):
    events = np.empty(len(columns[0]), TONIC)
    for name, column in zip("txyp", columns, strict=True):
        events[name] = column
    return events


def _in_memory(peer, path, sensor):
    """Saved columns in the peer's own type, and the time from the first to the last."""
    t, x, y, p = columns = _fields(np.load(path))
    length_us = int(t[-1] - t[0])
    if peer == "evutils":
        return evutils_types.EventArray(t=t, x=x, y=y, p=p), length_us
    if peer == "eventcv":
        return eventcv.from_numpy(
            np.stack([x, y, t, p], axis=1), sensor_size=tuple(sensor), time_unit="us"
        ), length_us
    if peer == "evlib":
        return polars.LazyFrame(
            {"t": t.astype("m8[us]"), "x": x, "y": y, "polarity": p.astype(np.int8) * 2 - 1}
        ), length_us
    return _structured(columns), length_us


def counts(peer, path, sensor, frames):
    events, length_us = _in_memory(peer, path, sensor)
    if peer == "tonic":  # it leaves out the last events, so there is nothing to compare
        return lambda: tonic.transforms.ToFrame((*sensor, 2), n_time_bins=frames)(events), None

    def work():
        edges = np.searchsorted(events.t, events.t[0] - np.arange(frames + 1) * (length_us + 1) // -frames)
        return _histograms(events, edges, sensor)

    return work, _by_polarity


def spike_planes(peer, path, sensor, frames):
    events, _ = _in_memory(peer, path, sensor)
    if peer == "tonic":
        return lambda: tonic.transforms.ToFrame((*sensor, 2), n_event_bins=frames)(events), None
    return lambda: _histograms(
        events, -(np.arange(frames + 1) * len(events) // -frames), sensor
    ), _by_polarity


def _histograms(events, edges, sensor):
    return [dense.histogram(events[low:high], *sensor) for low, high in pairwise(edges)]


def _by_polarity(pictures):
    return np.stack(pictures).transpose(0, 3, 1, 2)[:, [2, 0]]


def voxel(peer, path, sensor, frames):
    events, length_us = _in_memory(peer, path, sensor)
    if peer == "eventcv":  # rounding would drop the first event from a window of the exact length
        return lambda: events.voxel(bins=frames, window_us=length_us + 0.01), lambda grid: grid.numpy()[
            :, None
        ]
    if peer == "evlib":  # a table of the entries, with tonic's bins
        return lambda: evlib_representations.create_voxel_grid(events, sensor[1], sensor[0], frames), None
    return lambda: tonic.transforms.ToVoxelGrid((*sensor, 2), frames)(events), None


def time_surface(peer, path, sensor, frames, tau_us):
    """One surface, at the end of the clip."""
    events, length_us = _in_memory(peer, path, sensor)
    if peer == "eventcv":
        return lambda: events.tsurf(tau_us=tau_us), lambda surface: 255 * surface.numpy()[None, ::-1]
    if peer == "evutils":  # one signed channel
        return lambda: dense.timesurface(events, *sensor, tau_us), None
    return lambda: tonic.transforms.ToTimesurface((*sensor, 2), dt=length_us, tau=tau_us)(events), None


JOBS = {job.__name__: job for job in (read, tbr, counts, spike_planes, voxel, time_surface)}


@cache
def _prepared(request):
    job, peer, arguments = json.loads(request)
    return JOBS[job](peer, **arguments)


def main():
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # some of the libraries print
    logging.disable()
    cv2.setNumThreads(1)
    for line in sys.stdin:
        request, output = json.loads(line)
        try:
            work, to_ours = _prepared(json.dumps(request))
            start = time.perf_counter()
            result = work()
            answer = {"seconds": time.perf_counter() - start, "comparable": to_ours is not None}
            if output and to_ours:
                np.save(output, to_ours(result))
            del result
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()

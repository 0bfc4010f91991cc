"""A finished run applied to new files."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from evbench.baselines.base import MAIN, Baseline
from evbench.baselines.model import Model
from evbench.core.errors import UserError
from evbench.core.files import read_text
from evbench.core.progress import note
from evbench.core.result import Result
from evbench.core.spec import Crop
from evbench.data.batches import Batch, collate
from evbench.data.pipeline import Array, Input
from evbench.data.samples import Sample
from evbench.data.single_files import file_sample, file_source, pipeline_of
from evbench.runner.checkpoint import Checkpoint, load_checkpoints
from evbench.runner.devices import Devices
from evbench.runner.evaluation.classes import class_scores
from evbench.runner.evaluation.verification import THRESHOLDS_FILE, cosines

Files = Sequence[str | Path] | str | Path
Decoded = tuple[dict[str, list[Array]], dict[str, Input]]
Folds = Iterator[tuple[Baseline, Iterator[Batch]]]  # each fold's model, with a batch for each file


def predict(
    run: str | Path, files: Files, crop: Crop | None = None, devices: str = "auto", videos: Files = ()
) -> pd.DataFrame:
    """A row for each file: `file`, `prediction` and `score_<class>`. The models of all folds are averaged.

    A verification run compares the first file with each of the others instead: `file_a`, `file_b`, `same`,
    `score` and `threshold`. `videos` are the frames that go with event files, one for each.
    """
    result, paths, footage = Result.load(Path(run)), _paths(files), _paths(videos)
    if result.spec.task in ("detection", "landmarks"):
        raise UserError(
            f"{run} is a {result.spec.task} run. Apply it to a recording with `evbench annotate`."
        )
    if footage and len(footage) != len(paths):
        raise UserError(
            f"There are {len(paths)} files and {len(footage)} of --video. Give one for each file."
        )
    samples = [file_sample(path) for path in paths]
    if footage:
        samples = [
            one._replace(video=file_sample(video).path) for one, video in zip(samples, footage, strict=True)
        ]
    folds, names = _folds(result.folder, samples, crop, devices), list(map(str, paths))
    return (
        _compared(result.folder, folds, names)
        if result.spec.task == "verification"
        else _classified(folds, names)
    )


def _classified(folds: Folds, names: list[str]) -> pd.DataFrame:
    scores = []
    for baseline, batches in folds:
        scores.append(class_scores(baseline, batches)[MAIN])
    mean, classes = np.mean(scores, axis=0), baseline.problem.classes
    table = pd.DataFrame({"file": names, "prediction": [classes[best] for best in mean.argmax(1)]})
    return table.assign(**{f"score_{name}": column for name, column in zip(classes, mean.T, strict=True)})


@torch.no_grad()
def _compared(folder: Path, folds: Folds, names: list[str]) -> pd.DataFrame:
    if len(names) < 2:
        raise UserError(f"{folder} is a verification run, which compares recordings. Give two files or more.")
    pairs, scores = [(0, other) for other in range(1, len(names))], []
    for baseline, batches in folds:
        scores.append(
            cosines(torch.cat([baseline.features(batch) for batch in batches]).cpu().numpy(), pairs)
        )
    try:
        threshold = float(np.mean(list(json.loads(read_text(folder / THRESHOLDS_FILE)).values())))
    except (ValueError, TypeError, AttributeError) as error:
        raise UserError(
            f"{folder / THRESHOLDS_FILE} is damaged. Restore it, or rerun with --force."
        ) from error
    score = np.mean(scores, axis=0)
    return pd.DataFrame(
        {
            "file_a": names[0],
            "file_b": names[1:],
            "same": score >= threshold,
            "score": score,
            "threshold": threshold,
        }
    )


def _folds(folder: Path, samples: list[Sample], crop: Crop | None, devices: str) -> Folds:
    device, decoded = Devices.parse(devices).first, dict[str, list[Decoded]]()
    for checkpoint in load_checkpoints(folder):
        model = checkpoint.model(folder)
        if model.code and not decoded:
            note(f"Running the model's code in {model.code.file}.")
        spec = checkpoint.spec.model_dump_json()  # folds differ only where tuning chose differently
        if spec not in decoded:
            decoded[spec] = [_decode(sample, checkpoint, model, crop) for sample in samples]
        batches = (
            collate(arrays, sources, np.zeros(1, np.int64), device) for arrays, sources in decoded[spec]
        )
        yield checkpoint.restore(model).to(device), batches


def _decode(sample: Sample, checkpoint: Checkpoint, model: Model, crop: Crop | None) -> Decoded:
    source = checkpoint.source and file_source(sample.path, checkpoint.source)
    if source and sample.video:
        if not source.has_events:
            raise UserError(
                f"--video gives the frames of an event file, and {sample.path} is none. Leave it out."
            )
        source = replace(source, media="events+video")
    inputs = model.inputs(pipeline_of(checkpoint.spec, source, crop) if source else None)
    return {name: [array for _, array in each.arrays([sample])] for name, each in inputs.items()}, inputs


def _paths(files: Files) -> list[Path]:
    return [Path(file) for file in ([files] if isinstance(files, str | Path) else files)]

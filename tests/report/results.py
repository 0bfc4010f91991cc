"""Finished run folders with a chosen accuracy, for tests and the speed benchmark."""

import numpy as np
import pandas as pd

from evbench.core.files import digest
from evbench.core.result import PREDICTIONS_FILE, DataInfo, Result
from evbench.core.spec import RunSpec
from evbench.tasks.classification import FER, predictions_table
from evbench.tasks.verification import VERIFICATION

EMOTIONS = ("Anger", "Contempt", "Disgust", "Fear", "Happiness", "Sadness", "Surprise")
HOSTILE = ("<script>alert(1)</script>", "a|b_c%", "=1+1", r"*x* [y](z) $\bad{$ #1 & ~^ `q` --")


def make_run(
    root,
    model="c3d",
    right=(12, 15, 9, 18, 14, 10),
    *,
    classes=EMOTIONS,
    spec=(),
    data=(),
    subjects=True,
    **fields,
):
    """Write a run in which subject `n` has `right[n]` of 21 clips right, and return its Result."""
    defaults = {"task": "fer", "dataset": "nefer", "protocol": "official", "representation": "tbr"}
    spec = RunSpec(model=model, **defaults | dict(spec))
    clips = np.arange(21 * len(right))
    labels = clips % len(classes)
    info = {"name": spec.dataset, "classes": list(classes), "subjects": len(right) if subjects else None}
    data = DataInfo(**info | {"test_fingerprint": digest([len(clips), classes])} | dict(data))
    setup = digest([spec.model_dump(exclude={"seed"}), data.model_dump()])
    ids = {"setup_id": setup, "run_id": digest([setup, spec.seed])} | fields

    random = np.random.default_rng(int(ids["run_id"][:8], 16))
    hits = clips % 21 < np.repeat(right, 21)
    guesses = np.where(hits, labels, (labels + random.integers(1, len(classes), len(clips))) % len(classes))
    scores = (random.random((len(clips), len(classes))) + np.eye(len(classes))[guesses]).astype(np.float32)
    people = [f"s{clip // 21}" for clip in clips] if subjects else None
    table = predictions_table([f"clip{c}" for c in clips], np.array(classes)[labels], classes, scores, people)

    folder = root / f"run-{ids['run_id'][:10]}"
    metrics, omitted = FER.score(table)
    result = Result(
        spec=spec, data=data, n_test=len(clips), metrics=metrics, omitted=omitted, folder=folder, **ids
    )
    FER.write(folder / PREDICTIONS_FILE, table)
    result.save(folder)
    return result


def make_pairs_run(root):
    """A verification run whose impostors score 0 to 99, and whose genuine pairs score 49.5 more."""
    result, same = make_run(root, "embedding", spec={"task": "verification"}), np.repeat([0, 1], 100)
    table = pd.DataFrame({"id": range(200), "same": same, "score": np.arange(200) % 100 + 49.5 * same})
    VERIFICATION.write(result.folder / PREDICTIONS_FILE, table)
    return result.model_copy(update={"n_test": 200})

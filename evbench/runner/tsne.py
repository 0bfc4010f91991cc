"""A t-SNE picture of a finished run's features."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evbench.baselines.base import Baseline
from evbench.core.errors import UserError
from evbench.core.files import natural_key
from evbench.protocols.queries import shuffled
from evbench.report import words
from evbench.report.plots import literal, save_figure
from evbench.runner.evaluation.retrieval import sample_features
from evbench.runner.replay import Replay

SAMPLES_PER_CLASS = 100
_COLOURS, _MARKERS = 10, "o^s"
MAX_CLASSES = _COLOURS * len(_MARKERS)
_MIN_SAMPLES = 5


def draw_tsne(run: Path, root: Path | None, test_root: Path | None, out: Path | None, devices: str) -> Path:
    """Draws the first fold's scored samples: each fold's model has a feature space of its own."""
    if out and out.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise UserError(f"Cannot write a picture as {out.name}. End --out in .png, .pdf or .svg.")
    replay = Replay(run, root, test_root, devices)
    result, trained = replay.result, replay.folds[0]
    if "retrieval" not in trained.plan.model.card.tasks or not _has_features(trained.baseline):
        raise UserError(f"{result.spec.model} has no features to draw. Choose a run of another model.")
    inputs = trained.inputs()
    scored = inputs.data.table.iloc[trained.plan.scored_rows(trained.fold)]
    scored = scored.iloc[shuffled(scored["id"])]
    classes = scored["label"].value_counts(sort=False).nlargest(MAX_CLASSES).index
    shown = scored[scored["label"].isin(classes)].groupby("label").head(SAMPLES_PER_CLASS)
    if len(shown) < _MIN_SAMPLES:
        raise UserError(f"t-SNE needs {_MIN_SAMPLES} scored samples, and the first fold has {len(shown)}.")
    features = sample_features(trained.baseline, inputs, shown.index.to_numpy(np.intp))
    if not np.ptp(features, axis=0).any():
        raise UserError(f"{result.spec.model} gives every sample the same features. Train it for longer.")

    details = [words.plural(len(shown), "test sample" if result.spec.test else "validation sample")]
    details += [f"fold {trained.fold.number}"] * (len(replay.folds) > 1)
    details += [f"the {MAX_CLASSES} largest classes"] * (scored["label"].nunique() > MAX_CLASSES)
    details += ["synthetic"] * (result.data.kind == "synthetic")
    path = out or result.folder / "tsne.png"
    title = f"{words.run_title(result)}\nt-SNE of {', '.join(details)}"
    _scatter(path, _embedded(features), shown["label"].to_numpy(), title)
    return path


def _has_features(baseline: Baseline) -> bool:
    return type(baseline).features is not Baseline.features or hasattr(baseline.network, "features")


def _embedded(features: NDArray[np.float32]) -> NDArray[np.float32]:
    from sklearn.manifold import TSNE

    start = "pca" if features.shape[1] > 1 else "random"
    tsne = TSNE(perplexity=min(30, (len(features) - 1) / 3), init=start, random_state=0)
    points: NDArray[np.float32] = tsne.fit_transform(features)
    return points


def _scatter(path: Path, points: NDArray[np.float32], labels: NDArray[Any], title: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7.5, 6), layout="constrained")
    axes, names = figure.subplots(), sorted(set(labels), key=natural_key)
    drawn = []
    for number, name in enumerate(names):
        x, y = points[labels == name].T
        marker, colour = divmod(number, _COLOURS)
        drawn.append(axes.scatter(x, y, 20, f"C{colour}", marker=_MARKERS[marker], linewidths=0))
    axes.set(xticks=[], yticks=[])
    figure.suptitle(literal(title), wrap=True)
    legend = [literal(name[:24]) for name in names]
    figure.legend(drawn, legend, loc="outside right center", frameon=False, fontsize="small")
    save_figure(figure, path)

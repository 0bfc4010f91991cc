"""Pictures. They are drawn without pyplot, so they need no display and leave no global state."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from evbench.core.files import atomic_path
from evbench.core.result import Estimate
from evbench.tasks.classification import CLASSIFY

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_NAMED_CLASSES = 30  # more would not be legible
_PANELS_PER_ROW = 3


@dataclass(frozen=True)
class Panel:
    """Lines by name, each a list of (x, metric). An x that is text makes the axis a list of categories."""

    title: str
    x_label: str
    y_label: str
    lines: Mapping[str, Sequence[tuple[float | str, Estimate]]]


def save_confusion(path: Path, predictions: pd.DataFrame, title: str) -> None:
    """Counts in the cells, coloured by their share of the true class."""
    from matplotlib.figure import Figure

    if (confusion := CLASSIFY.confusion(predictions)) is None:
        return
    classes, counts = confusion
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    side_in = 3.0 + 0.36 * min(len(classes), MAX_NAMED_CLASSES)
    figure = Figure((side_in + 0.9, side_in), layout="compressed")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(100 * shares, cmap="Blues", vmin=0, vmax=100), label="% of the true class")
    axes.set(xlabel="Predicted", ylabel="True")
    figure.suptitle(literal(title), wrap=True)
    if len(classes) <= MAX_NAMED_CLASSES:
        names = [literal(name if len(name) <= 24 else name[:23] + "…") for name in classes]
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(names)), names)
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=9)
    save_figure(figure, path)


def save_curves(path: Path, panels: Sequence[Panel], title: str = "") -> None:
    """A metric against x in percent, with its interval as a band. Panels share the y axis."""
    from matplotlib.figure import Figure

    columns = min(len(panels), _PANELS_PER_ROW)
    rows = -(-len(panels) // columns)
    figure = Figure((1.0 + 3.6 * columns, 0.3 + 3.0 * rows), layout="constrained")
    figure.suptitle(literal(title), wrap=True)
    names = list(dict.fromkeys(name for panel in panels for name in panel.lines))
    for number, panel in enumerate(panels):
        axes = figure.add_subplot(rows, columns, number + 1, sharey=figure.axes[0] if number else None)
        drawn = []
        for name, points in panel.lines.items():
            xs = [literal(x) if isinstance(x, str) else x for x, _ in points]
            value, low, high = 100 * np.array([(m.value, m.low, m.high) for _, m in points], float).T
            colour = f"C{names.index(name)}"
            drawn += axes.plot(xs, value, "o-", color=colour, markersize=4)
            axes.fill_between(xs, low, high, color=colour, alpha=0.15, linewidth=0)
        axes.set(title=literal(panel.title), xlabel=literal(panel.x_label), ylim=(0, 102))
        axes.set_ylabel("" if number % columns else f"{literal(panel.y_label)} (%)")
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
        if len(names) > 1:
            axes.legend(drawn, list(map(literal, panel.lines)), frameon=False, fontsize="small")
    save_figure(figure, path)


def literal(text: str) -> str:
    """Matplotlib reads text between dollar signs as mathematics."""
    return text.replace("$", r"\$")


def save_figure(figure: "Figure", path: Path) -> None:
    with atomic_path(path) as temporary, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a class name in a script that the font lacks
        figure.savefig(temporary, dpi=130)

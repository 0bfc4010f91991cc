"""The statistics that the SGED paper plots, for any dataset."""

from pathlib import Path

import numpy as np
import pandas as pd

from evbench.protocols.audit import Audit
from evbench.report.plots import literal, save_figure
from evbench.report.words import marked

MAX_CLASSES = 40  # more would not be legible


def per_class(audit: Audit) -> dict[str, pd.DataFrame]:
    """The bars of each panel that applies to this dataset, by its title."""
    samples, counts = audit.samples, pd.Series(audit.summary["classes"])
    shown = counts.index[counts.index.isin(counts.nlargest(MAX_CLASSES).index)]
    totals = samples.groupby("label")[["seconds", "on_events", "off_events"]].sum().astype(float)
    panels = {
        "Samples": counts.to_frame("samples"),
        "Seconds": totals[["seconds"]],
        "Events": totals[["on_events", "off_events"]].set_axis(["ON", "OFF"], axis="columns"),
    }
    return {title: bars.reindex(shown, fill_value=0) for title, bars in panels.items() if bars.any(axis=None)}


def save_statistics(path: Path, audit: Audit) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, MaxNLocator

    panels = per_class(audit)
    names = [literal(name if len(name) <= 24 else name[:23] + "…") for name in panels["Samples"].index]
    column = "frames" if audit.samples["frames"].notna().any() else "seconds"
    lengths = audit.samples[column].dropna().to_numpy(float)
    count = len(panels) + bool(len(lengths))
    figure = Figure((1.5 + 3.0 * count, max(3.0, 1.4 + 0.24 * len(names))), layout="constrained")
    largest = f", the {MAX_CLASSES} largest classes" if len(audit.summary["classes"]) > len(names) else ""
    figure.suptitle(marked(literal(audit.summary["dataset"]), audit.summary["kind"]) + largest, wrap=True)
    all_axes = figure.subplots(1, count, squeeze=False)[0]
    for axes, (title, bars) in zip(all_axes, panels.items(), strict=False):
        rows, thickness = np.arange(len(bars)), 0.8 / bars.shape[1]
        for number, series in enumerate(bars):
            axes.barh(rows - 0.4 + number * thickness, bars[series], thickness, align="edge", label=series)
        axes.set_yticks(rows, names if axes is all_axes[0] else [""] * len(names))
        axes.set(title=f"{title} per class", ylim=(len(bars) - 0.4, -0.6))
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=title != "Seconds"))
        if bars.shape[1] > 1:
            axes.xaxis.set_major_formatter(EngFormatter())
            figure.legend(
                *axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False
            )
    if len(lengths):
        few_values = column == "frames" and np.ptp(lengths) < 30
        all_axes[-1].hist(lengths, np.arange(lengths.min() - 1.5, lengths.max() + 2) if few_values else 30)
        all_axes[-1].set(title=f"{column.capitalize()} per sample", ylabel="Samples")
        all_axes[-1].xaxis.set_major_locator(MaxNLocator(4, integer=column == "frames"))
        all_axes[-1].yaxis.set_major_locator(MaxNLocator(5, integer=True))
    for axes in all_axes:
        axes.spines[["top", "right"]].set_visible(False)
    save_figure(figure, path)

"""What the datasets of the MAFER paper share: how its scores are cited."""

from collections.abc import Mapping

from evbench.datasets.base import Reported

PAPER = "Massoli et al., 2021"
BACKBONE = "SE-ResNet-50 at 224 px, pretrained on VGGFace2."
_VARIANTS = ("base", "CR", "CR-Simplified", "CR + Aff-Wild2")


def reported(
    percentages: Mapping[str, tuple[float, float, float, float]], caveat: str, task: str | None = None
) -> tuple[Reported, ...]:
    """A row for each variant, from a table's columns in the order base, CR, simplified, CR + Aff-Wild2."""
    return tuple(
        Reported(
            f"MAFER {variant}",
            {metric: round(column[row] / 100, 4) for metric, column in percentages.items()},
            PAPER,
            caveat,
            task=task,
        )
        for row, variant in enumerate(_VARIANTS)
    )

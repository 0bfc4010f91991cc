"""How numbers, metrics and protocols are worded, so that every output says the same."""

import re

from evbench.core.result import Estimate, Result
from evbench.core.spec import RunSpec

SYNTHETIC = "Synthetic data: these scores say nothing about real recordings."
PAPER_PROTOCOL = (
    "The paper's own protocol, kept for comparison with it: the same people are on both sides of the "
    "split, or there is no validation set. Its scores are ranked apart."
)
_ACRONYMS = {
    "auc": "AUC",
    "f1": "F1",
    "eer": "EER",
    "tar": "TAR",
    "far": "FAR",
    "3nn": "3-NN",
    "ap50": "AP50",
    "ap75": "AP75",
    "nme": "NME",
}


def metric_title(name: str) -> str:
    if name == "map":
        return "mAP"
    title = " ".join(_ACRONYMS.get(word, word) for word in re.sub(r"_at_(?=\d+$)", "@", name).split("_"))
    return title[:1].upper() + title[1:]


def percent(fraction: float) -> str:
    # Rounding twice keeps a value on a boundary, such as 0.3125, from following a machine's last bit.
    return f"{round(fraction * 100, 8):.1f}"


def interval(low: float | None, high: float | None) -> str:
    return "" if low is None or high is None else f"[{percent(low)}, {percent(high)}]"


def with_interval(estimate: Estimate) -> str:
    return f"{percent(estimate.value)} {interval(estimate.low, estimate.high)}".strip()


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {round(p, 10):.3f}"


def count(number: float) -> str:
    """Three digits and a suffix: `78.0 M`."""
    for suffix, size in (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if number >= size * 0.9995:
            return f"{number / size:#.3g}".rstrip(".") + f" {suffix}"
    return f"{number:.3g}"


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def one_line(text: str) -> str:
    """`text` without line breaks, or control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)


def scored(result: Result) -> str:
    """Such as `125 test samples`."""
    noun = "pair" if result.spec.task == "verification" else "sample"
    return plural(result.n_test, f"{'test' if result.spec.test else 'validation'} {noun}")


def input_name(spec: RunSpec) -> str:
    """The representation, with the network that makes it."""
    if "representation" in spec.tune:
        return f"{' or '.join(spec.tune['representation'])} (tuned)"
    network = spec.representation_options.get("network")
    return f"{spec.representation} ({network})" if network else spec.representation or ""


def run_title(result: Result) -> str:
    spec = result.spec
    return f"{spec.model}{f' on {input_name(spec)}' if spec.representation else ''}, {result.data.name}"


def marked(text: str, kind: str) -> str:
    """Whatever names generated data says so."""
    return text + " (synthetic)" * (kind == "synthetic")


def curve_title(result: Result) -> str:
    """For a picture of a run scored again, which is seen without the run's caveats."""
    return marked(run_title(result), result.data.kind) + ", validation samples" * (not result.spec.test)

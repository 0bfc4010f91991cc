import pytest
from matplotlib.figure import Figure
from PIL import Image

from evbench.core.result import Estimate
from evbench.report.plots import Panel, save_confusion, save_curves
from evbench.tasks.classification import predictions_table


@pytest.fixture
def figures(monkeypatch):
    saved, savefig = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda self, *a, **k: (saved.append(self), savefig(self, *a, **k)))
    return saved


def test_confusion_has_true_classes_as_rows(tmp_path, figures):
    classes = [r"$\bad{$", "b"]
    table = predictions_table(list("123"), [*classes, "b"], classes, [[0, 1]] * 3)
    save_confusion(tmp_path / "confusion.png", table, classes[0])
    assert {text.get_position(): text.get_text() for text in figures[0].axes[0].texts} == {
        (1, 0): "1",
        (1, 1): "2",
    }
    assert Image.open(tmp_path / "confusion.png").format == "PNG"


def test_curves_draw_each_line_in_percent_in_one_colour(tmp_path, figures):
    points = [(8, Estimate(value=0.25, low=0.2, high=0.3)), (16, Estimate(value=0.5))]
    named = {"b": [("none", Estimate(value=1))]}
    panels = [
        Panel("size", "px", "Accuracy", {"_a": points, "b": points}),
        Panel("crop", "", "Accuracy", named),
    ]
    save_curves(tmp_path / "curves.png", panels)
    first, second = figures[0].axes
    assert first.lines[0].get_xydata().tolist() == [[8, 25], [16, 50]]
    assert [text.get_text() for text in first.get_legend().texts] == ["_a", "b"]
    assert first.lines[1].get_color() == second.lines[0].get_color()

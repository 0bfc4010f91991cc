import csv
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from tests.report.results import HOSTILE


def test_markdown_renders_users_text_as_text(showcase):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    pieces = [
        piece for token in parser.parse(showcase["md"].read_text("utf-8")) for piece in token.children or ()
    ]
    assert {piece.type for piece in pieces} == {"text"}
    assert set(HOSTILE) <= {piece.content for piece in pieces}


def test_markdown_sets_synthetic_paper_and_reported_scores_apart(showcase):
    lines = showcase["md"].read_text("utf-8").splitlines()
    assert [line for line in lines if line.startswith("##")] == [
        "## Real data",
        "### fer on nefer, expected labels, official",
        "#### Reported in papers: not measured here, and not ranked",
        "## Synthetic data",
        "### fer on &lt;script&gt;alert(1)&lt;/script&gt; (synthetic), the paper's protocol",
    ]


def test_csv_holds_fractions_and_no_formula(showcase):
    rows = list(csv.DictReader(showcase["csv"].read_text("utf-8").splitlines()))
    assert (rows[0]["model"], rows[0]["seeds"], rows[0]["accuracy"]) == ("c3d", "2", f"{161 / 252:.6f}")
    assert float(rows[1]["gap_to_best"]) == pytest.approx(74 / 126 - 161 / 252, abs=1e-6)
    assert [row["model"] for row in rows[4:]] == [HOSTILE[0], HOSTILE[1], "'=1+1", HOSTILE[3]]


def test_latex_escapes_users_text(showcase):
    assert r"& a$|$b\_c\% &" in showcase["tex"].read_text("utf-8")


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs TeX and Poppler"
)
def test_latex_compiles_to_users_text_within_the_page(showcase, tmp_path):
    tables = showcase["tex"].read_text("utf-8")
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    paper = rf"{preamble}\begin{{document}}{tables}\end{{document}}"
    (tmp_path / "paper.tex").write_text(paper, "utf-8")
    log = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, input=b"", capture_output=True
    )
    assert log.returncode == 0 and b"Overfull" not in log.stdout, log.stdout.decode()
    text = subprocess.check_output(["pdftotext", "-raw", "paper.pdf", "-"], cwd=tmp_path, text=True)
    assert all(piece in text for piece in (HOSTILE[0], HOSTILE[2], "[y](z)", "63.9", "22.95"))

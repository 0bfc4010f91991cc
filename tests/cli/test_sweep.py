import json
import sys
from pathlib import Path

import pytest
import torch

import evbench
from tests.blobs import EXAMPLE


def grid(text):
    Path("grid.yaml").write_text("dataset: manifest\nroot: blobs\n" + text)
    return "grid.yaml"


def specs(text):
    return [cell.plan.spec for cell in evbench.sweep(grid(text), dry_run=True) if cell.plan]


def test_dry_run_lists_cells_skips_and_disk(cli, blobs, monkeypatch, tmp_path):
    monkeypatch.setenv("EVBENCH_CACHE", str(tmp_path / "cache"))
    listed = cli(
        "sweep", grid("model: [majority, c3d]\nrepresentation: [tbr, rgb]\nseed: [0, 1]\n"), "--dry-run"
    )
    assert listed.code == 0
    assert "skipped: model=c3d representation=rgb seed=1 (The dataset has events and no frames" in listed.out
    assert "6 cells: 4 pending, 2 skipped." in listed.out  # majority is the same under both representations
    assert f"{30 * 16**3 / 1000:.1f} kB" in listed.out
    assert not Path("runs").exists()


def test_any_option_is_an_axis_and_names_can_be_globs(cli, blobs):
    found = specs("Representations: 't*'\nset:\n  augment: {shift: [0, 0.1]}\n  model.widths: [[4, 8]]\n")
    assert [(spec.representation, spec.augment["shift"]) for spec in found] == [
        (name, shift) for name in ("tbr", "time-surface") for shift in (0, 0.1)
    ]
    assert all(spec.model_options == {"widths": [4, 8]} for spec in found)


def test_parts_scopes_and_mappings_set_keys_for_some_cells(cli, blobs):
    text = """
epochs: 3
c3d:epochs: 5
grids:
  - model: [event-rate, c3d]
  - model: [{name: event-rate, epochs: 7, lr: 1e-2}]
"""
    assert [(spec.model, spec.epochs) for spec in specs(text)] == [
        ("event-rate", 3),
        ("c3d", 5),
        ("event-rate", 7),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model: z*", "no model matches"),
        ("seed: []", "seed has no value"),
        ("seed: 1\nseeds: [2]", "two spellings"),
        ("init: $EVBENCH_NOT_SET/run", "environment variable"),
        ("epoch: 3", "Did you mean 'epochs'"),
        (
            "".join(f"{key}: {list(range(1, 100))}\n" for key in ("seed", "epochs", "folds", "lr")),
            "10,000 cells",
        ),
    ],
)
def test_a_bad_grid_is_refused(cli, blobs, text, message):
    assert message in cli("sweep", grid(text)).error


def test_a_failing_cell_stops_no_other_and_is_tried_again(cli, blobs, monkeypatch):
    check = "import os\nassert not os.environ.get('BROKEN'), 'out of luck'\n"
    Path("flaky.py").write_text(check + Path(EXAMPLE.rpartition(":")[0]).read_text())
    command = ("sweep", grid("model: [flaky.py:TinyNet, majority]\nepochs: 1\n"), "--wandb", "demo")
    monkeypatch.setenv("BROKEN", "1")
    first = cli(*command)
    assert (first.code, "2 cells: 1 failed, 1 done." in first.out) == (1, True)
    (record,) = Path("runs/logs").glob("*.failed.json")
    assert "out of luck" in json.loads(record.read_text())["reason"]

    monkeypatch.delenv("BROKEN")
    second = cli(*command)
    assert (second.code, "2 cells: 1 done, 1 reused." in second.out) == (0, True)
    assert not record.exists()
    assert "flaky.py:TinyNet" in Path("runs/leaderboard.html").read_text()
    assert len(list(Path().rglob("offline-run-*"))) == 2


@pytest.mark.parametrize(
    "file", sorted((Path(__file__).parents[2] / "benchmarks").glob("*.yaml")), ids=lambda f: f.stem
)
def test_the_shipped_grids_name_only_what_exists(file, monkeypatch):
    from evbench.baselines.model import Model
    from evbench.core.registry import DATASETS
    from evbench.core.settings import group, scoped, unscoped
    from evbench.runner.grid import read_grid
    from evbench.runner.job import Job

    monkeypatch.setattr("os.path.expandvars", lambda text: text.replace("$", ""))
    jobs = read_grid(file, Job())
    assert jobs
    for settings in (job.settings for job in jobs):
        assert DATASETS.find(settings["dataset"])
        model = Model.find(settings["model"])
        model.with_options(group(unscoped(settings) | scoped(settings, model.name), "model"))


@pytest.mark.skipif(sys.platform != "linux" or torch.cuda.is_available(), reason="cells are not forked here")
def test_cells_go_on_after_one_is_killed_and_after_their_parent_is(cli, blobs):
    Path("net.py").write_text(
        "import os, torch\n"
        "class Net(torch.nn.Linear):\n"
        "    def __init__(self, num_classes, input_shape, kills):\n"
        "        super().__init__(1, num_classes)\n"
        "        for victim in [os.getppid(), os.getpid()][2 - kills :]:\n"
        "            os.kill(victim, 9)\n"
        "    def forward(self, clips):\n"
        "        return super().forward(clips.flatten(1).mean(1, True))\n"
    )
    cells = evbench.sweep(grid("model: net.py:Net\nepochs: 1\nmodel.kills: [1, 2, 0]\n"), jobs=1)
    assert [cell.state for cell in cells] == ["failed", "failed", "done"]
    assert all("killed by signal 9" in cell.reason for cell in cells[:2])


def test_a_dry_run_needs_no_network(cli, blobs, monkeypatch, tmp_path):
    monkeypatch.setenv("EVBENCH_CACHE", str(tmp_path / "cache"))
    for user in ("evbench.learned.faces.FaceFinder.find", "evbench.learned.reconstruction._network"):
        monkeypatch.delattr(user)
    text = "crop: face\nrepresentation: reconstruction\nrepresentation.network: firenet\nmodel: c3d\n"
    assert f"{30 * 16**3 / 1000:.1f} kB, and" in cli("sweep", grid(text), "--dry-run").out


def test_tuned_values_have_their_type_though_the_spec_leaves_them_out(cli, blobs):
    (spec,) = specs(
        "representation: voxel\ntune: {augment.polarity: [false, true], filter.refractory_us: [0, 5]}"
    )
    assert spec.tune == {"augment.polarity": [False, True], "filter.refractory_us": [0, 5]}

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.blobs import EXAMPLE, blob, predictions, sets, write_blobs

QUICK = sets(epochs=8, batch_size=4, lr=0.01)
LIGHTNING = """
import lightning, torch

class Net(lightning.LightningModule):
    def __init__(self, num_classes, input_shape, upside_down=False):
        super().__init__()
        self.save_hyperparameters()
        print("built")
        self.layer = torch.nn.Linear(input_shape[-1], num_classes)

    def forward(self, clips):
        return self.layer(clips.mean((1, 2, 3)))

    def training_step(self, batch, index):
        x, y = batch
        self.logger.log_metrics({"seen": len(x)})
        return torch.nn.functional.cross_entropy(self(x), 1 - y if self.hparams.upside_down else y)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 1.0)
"""


def accuracy(result):
    return result["metrics"]["accuracy"]["value"]


def test_the_example_learns_and_predicts_after_its_file_is_gone(cli, blobs, tmp_path):
    shutil.copy(EXAMPLE.rpartition(":")[0], "net.py")
    result = cli("run", *blobs, "--model", "net.py:TinyNet", *QUICK, *sets(model__width=4), "--json").json
    assert (accuracy(result), result["spec"]["model_options"]) == (1, {"width": 4})
    assert result["cost"]["parameters"] == (16 * 4 * 25 + 4) + 8 + (4 * 4 * 9 + 4) + (64 * 2 + 2)

    Path("net.py").unlink()
    np.save("new.npy", blob("right", 123))
    new, known = cli("predict", result["folder"], "new.npy", blobs[-1] / "s3_0.npy", "--json").json
    assert (new["prediction"], known["prediction"]) == ("right", "left")
    assert known["score_left"] == pytest.approx(predictions(result)["score_left"][0], abs=1e-5)


def test_a_lightning_module_keeps_its_own_training(cli, blobs):
    Path("mine.py").write_text(LIGHTNING)
    run = ("run", *blobs, "--model", "mine:Net", *sets(epochs=1, batch_size=2, lr=1e-12), "--json")
    assert accuracy(cli(*run).json) == 1
    result = cli(*run, *sets(model__upside_down="true")).json
    assert (accuracy(result), result["training"][0]["validation"]) == (0, 0)


def test_editing_the_model_or_a_file_it_imports_makes_a_new_run(cli, blobs):
    Path("widths.py").write_text("WIDTH = 4\n")
    code = Path(EXAMPLE.rpartition(":")[0]).read_text().replace("width=16", "width=WIDTH")
    Path("net.py").write_text(code.replace("from torch", "from widths import WIDTH\nfrom torch"))

    def run():
        return cli("run", *blobs, "--model", "net.py:TinyNet", *sets(epochs=0), "--json").json

    first = run()
    Path("unrelated.py").write_text("x = 1\n")
    assert run()["reused"]
    Path("widths.py").write_text("WIDTH = 16\n")
    wider = run()
    assert wider["cost"]["parameters"] > first["cost"]["parameters"]
    Path("net.py").write_text(Path("net.py").read_text() + "# edited\n")
    assert len({first["run_id"], wider["run_id"], run()["run_id"]}) == 3


@pytest.mark.parametrize(
    ("code", "model", "message"),
    [
        ("", "absent.py:Net", "absent.py does not exist"),
        ("", "absent.module:Net", "Cannot find the module"),
        ("", "net.py", "net.py:Class"),
        ("class Nett: ...", "net.py:Net", "Did you mean 'Nett'"),
        ("class Net(:", "net.py:Net", "line 1"),
        ("import not_installed", "net.py:Net", "not_installed"),
        ("class Net: ...", "net.py:Net", "torch.nn.Module"),
        ("from torch.nn import Linear as Net", "net.py:Net", "num_classes, input_shape"),
        (LIGHTNING.replace("-1], num_classes", "-1], 5"), "net.py:Net", "logits of shape"),
    ],
)
def test_a_model_that_cannot_work_is_refused(cli, blobs, code, model, message):
    Path("net.py").write_text(code)
    assert message in cli("run", *blobs, "--model", model).error


def test_an_entry_point_adds_a_model(cli, blobs, tmp_path, monkeypatch):
    from evbench.core.registry import MODELS

    info = tmp_path / "site" / "lab-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: lab\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[evbench.models]\nlab-net = lab_models:TinyNet\n")
    shutil.copy(EXAMPLE.rpartition(":")[0], info.with_name("lab_models.py"))
    monkeypatch.syspath_prepend(info.parent)
    MODELS.names()
    monkeypatch.delitem(vars(MODELS), "targets")
    assert "lab-net" in cli("list", "--json").json["models"]
    assert accuracy(cli("run", *blobs, "--model", "lab-net", *QUICK, "--json").json) == 1


def test_transfer_to_another_dataset(cli, blobs, tmp_path):
    table = write_blobs(tmp_path / "other", [None] * 3, name="other", seed=1)
    table["label"] = table["label"].str.title().mask(table["id"] == "s0_0", "Up")
    table.to_csv("other/manifest.csv", index=False)
    run = ("run", *blobs, "--model", EXAMPLE, *QUICK)
    source = cli(*run, "--json").json
    tested = cli(*run, "--test-dataset", "manifest", "--test-root", "other", "--json").json
    assert (tested["data"]["name"], tested["data"]["trained_on"], tested["n_test"]) == ("other", "blobs", 18)
    assert accuracy(tested) == pytest.approx(17 / 18)  # all but the class that training never had
    assert tested["training_id"] == source["training_id"]
    assert (
        "would leak"
        in cli(*run, "--test-dataset", "manifest", "--test-root", blobs[-1], "--protocol", "loso").error
    )

    write_blobs(tmp_path / "third", name="third", seed=2)
    start = ("--model", EXAMPLE, "--init", source["folder"], *sets(epochs=0))
    started = cli("run", "--dataset", "manifest", "--root", "third", *start, "--json").json
    assert (accuracy(started), started["pretraining"], started["spec"]["init"]) == (
        1,
        "blobs",
        source["run_id"],
    )
    assert "would leak" in cli("run", *blobs, "--protocol", "loso", *start).error
    assert "do not fit" in cli("run", *blobs, "--init", source["folder"]).error


def test_init_carries_the_head_over_by_class_name(cli, blobs, tmp_path):
    source = cli("run", *blobs, "--model", EXAMPLE, *QUICK, "--json").json
    table = write_blobs(tmp_path / "other", name="other", seed=1)
    table.loc[0, "label"] = "absent"  # a new first class, so the old ones move down
    table.to_csv("other/manifest.csv", index=False)
    start = ("--model", EXAMPLE, "--init", source["folder"], *sets(epochs=1, lr=1e-12))
    started = cli("run", "--dataset", "manifest", "--root", "other", *start, "--json").json
    old, new = (torch.load(Path(run["folder"], "fold-0.ckpt"))["weights"] for run in (source, started))
    torch.testing.assert_close(new["network.head.weight"][1:], old["network.head.weight"])

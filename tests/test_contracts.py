"""What must hold for every registered name, and for every pair that fits."""

import subprocess
import sys

import pytest

from evbench.core.registry import DATASETS, MODELS, PROTOCOLS, REPRESENTATIONS, TASKS
from tests.blobs import predictions, sets

TINY = (
    "--dataset",
    "toy-faces",
    *sets(people=4, epochs=1, representation__frames=2, representation__size=32),
)


def test_every_name_loads_without_torch():
    script = """
import sys
from evbench.core.registry import DATASETS, MODELS, PROTOCOLS, REPRESENTATIONS, TASKS
registries = DATASETS, MODELS, PROTOCOLS, REPRESENTATIONS, TASKS
loaded = [each.load(name) for each in registries for name in each.names()]
print(len(loaded), "torch" in sys.modules)"""
    count = sum(len(each.names()) for each in (DATASETS, MODELS, PROTOCOLS, REPRESENTATIONS, TASKS))
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [str(count), "False"]


@pytest.mark.parametrize("name", [name for name in DATASETS.names() if DATASETS.load(name).needs_root])
def test_a_dataset_says_what_it_misses_in_an_empty_folder(cli, tmp_path, name):
    assert DATASETS.load(name).how_to_get
    assert str(tmp_path) in cli("run", "--dataset", name, "--root", tmp_path).error


@pytest.mark.parametrize("representation", REPRESENTATIONS.names())
@pytest.mark.parametrize("model", ["event-rate", "c3d", "snn", "timm:test_resnet"])
def test_every_representation_feeds_every_model_of_frames(cli, model, representation):
    untrained = sets(model__weights="none") if "timm" in model else []
    outcome = cli("run", *TINY, "--model", model, "--representation", representation, *untrained, "--json")
    if (model, representation) == ("event-rate", "rgb"):
        assert "event" in outcome.error
        return
    scores = predictions(outcome.json).filter(like="score_")
    assert scores.shape == (7, 7)
    assert scores.notna().all(axis=None)
    assert outcome.json["cost"]["dense_macs"] > 0

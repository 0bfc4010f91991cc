from pathlib import Path

import pandas as pd
import pytest

from evbench import datasets
from evbench.core.errors import UserError
from evbench.datasets.base import Dataset, Index
from evbench.datasets.identity import write_identity
from evbench.datasets.layout import MAX_SUBFOLDERS, find_below
from tests.datasets.samples import write_samples


class Generated(Dataset):
    needs_root = False
    changes: dict = {}

    def index(self, root):
        columns = {"id": ["a", "b"], "path": [str(root / "a"), str(root / "b")], "label": ["x", "y"]}
        return Index(pd.DataFrame(columns | self.changes), ("x", "y"), "events", "generated", "synthetic")


def test_the_root_defaults_to_the_data_folder(tmp_path, monkeypatch):
    with pytest.raises(UserError, match=r"--root.*EVBENCH_DATA/folder.*<class>"):
        datasets.load("folder")
    monkeypatch.setenv("EVBENCH_DATA", str(tmp_path))
    with pytest.raises(UserError, match=r"dvs-gesture does not exist.*ibm\.ent\.box\.com"):
        datasets.load("DVS-Gesture")
    write_samples(tmp_path / "folder", "a/1.npy", "b/1.npy")
    assert datasets.load("Folder").table["id"].tolist() == ["a/1.npy", "b/1.npy"]


def test_generated_data_has_a_folder_for_each_variant_and_takes_no_root(tmp_path):
    variants = (Generated(), Generated(), Generated(changes={"subject": ["s", "t"]}))
    first, again, other = (Path(datasets.load(variant).table["path"][0]).parent for variant in variants)
    assert first == again != other
    with pytest.raises(UserError, match="takes no --root"):
        datasets.load(Generated(), tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"id": ["a", "a"]}, "not unique"),
        ({"subject": ["s", None]}, "subject is not filled"),
        ({"label": ["x", "z"]}, "label cannot be z"),
        ({"split": ["train", "val"]}, "split cannot be val"),
        ({"start": [0, 1]}, "go together"),
        ({"path": ["a", "b"]}, "absolute"),
    ],
)
def test_a_faulty_index_is_refused(changes, message):
    with pytest.raises(UserError, match=message):
        datasets.load(Generated(changes=changes))


def test_options_are_converted_and_checked():
    assert datasets.make("folder", {"sensor": "346 X 260", "fps": "25"}).sensor == (346, 260)
    assert datasets.make("tonic:NMNIST").name == "NMNIST"
    for options, message in [
        ({"sensor": "346"}, "346x260"),
        ({"subject_pattern": "("}, "regular expression"),
        ({"fsp": 1}, "Did you mean 'fps'"),
    ]:
        with pytest.raises(UserError, match=message):
            datasets.make("folder", options)


def test_dataset_yaml_names_the_data(tmp_path):
    write_samples(tmp_path, "inner/train/a/1.npy", "inner/test/b/1.npy")
    write_identity(tmp_path / "inner", "007", "synthetic", "Zoé: no")
    index = datasets.load("folder", tmp_path)
    assert (index.name, index.kind, index.credit) == ("007", "synthetic", "Zoé: no")
    (tmp_path / "dataset.yaml").write_text("Name: mine\nKind: Real\n")
    index = datasets.load("folder", tmp_path)
    assert (index.name, index.kind) == ("mine", "synthetic")
    (tmp_path / "dataset.yaml").write_text("knid: synthetic\n")
    with pytest.raises(UserError, match=r"dataset\.yaml.*Did you mean 'kind'"):
        datasets.load("folder", tmp_path)


def test_markers_are_found_at_any_depth(tmp_path):
    write_samples(tmp_path, "__MACOSX/list.txt", "a/b/c/list.txt", "z/y/LIST.txt", "many/0/hidden.txt")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    for number in range(MAX_SUBFOLDERS):
        (tmp_path / "many" / f"person{number}").mkdir()
    assert find_below(tmp_path, "list.*") == tmp_path / "z/y/LIST.txt"
    assert find_below(tmp_path / "a", "A") == tmp_path / "a"
    assert find_below(tmp_path, "hidden.txt") is None

import pytest

from evbench import datasets
from evbench.core.errors import UserError
from tests.datasets.samples import write_samples


@pytest.fixture
def load(tmp_path):
    return lambda *names, **options: datasets.load("folder", write_samples(tmp_path, *names), options)


def test_splits_classes_and_subjects(load, tmp_path):
    index = load(
        *("set/Training/None/u1_a.npy", "set/Training/007/u1/b.npy", "set/VAL/None/u2.npy"),
        *("set/test_set/none/u3.npy", "set/Training/None/u1_a.bias", "set/Training/None/README.txt"),
        *("set/VAL/None/._u2.npy", "set/VAL/.DS_Store", "set/VAL/None/Thumbs.db"),
        subject_pattern=r"/(u\d)",
    )
    assert sorted(index.table[["id", "label", "split", "subject"]].values.tolist()) == [
        ["Training/007/u1/b.npy", "007", "train", "u1"],
        ["Training/None/u1_a.npy", "None", "train", "u1"],
        ["VAL/None/u2.npy", "None", "validation", "u2"],
        ["test_set/none/u3.npy", "None", "test", "u3"],
    ]
    assert index.table["path"].tolist() == [str(tmp_path / "set" / name) for name in index.table["id"]]
    assert (index.classes, index.media) == (("007", "None"), "events")
    assert ["'none' as 'None'" in caveat for caveat in index.caveats] == [True]


def test_stills_and_a_class_called_train(load):
    index = load("car/1.png", "train/1.png", "train/2.bmp")
    assert (index.media, index.classes, "split" in index.table) == ("image", ("car", "train"), False)


def test_folders_of_frames_are_samples_even_when_empty(load, tmp_path):
    (tmp_path / "b" / "lost").mkdir(parents=True)
    index = load("a/one/1.png", "a/one/2.png", "a/one/times.txt", "b/s1/two/1.png", fps="10")
    assert (index.media, index.fps) == ("video", 10)
    assert index.table["id"].tolist() == ["a/one", "b/lost", "b/s1/two"]


def test_a_damaged_sample_stays_and_other_files_are_named(load):
    index = load("a/1.npy", "a/2.raw", "a/1_labels.csv", "b/1.npy", "c/README", "extra.npy")
    assert index.table["id"].tolist() == ["a/1.npy", "a/2.raw", "b/1.npy"]
    endings = [caveat.rpartition(": ")[2] for caveat in index.caveats]
    assert endings == ["a/1_labels.csv.", "extra.npy.", "c."]


def test_text_events_are_found_by_content(load, tmp_path):
    write_samples(tmp_path, "a/1.txt", "b/1.txt")
    (tmp_path / "a/1.txt").write_text("0.001 1 2 1\n")
    index = load()
    assert (index.media, len(index.table)) == ("events", 2)


def test_one_kind_is_chosen_by_name(load):
    with pytest.raises(UserError, match=r"one kind.*files="):
        load("a/1.npy", "a/1.png", "b/1.npy", "b/1.png")
    assert load(files="*.NPY").table["id"].tolist() == ["a/1.npy", "b/1.npy"]


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ([], {}, "No samples"),
        (["1.npy", "2.npy"], {}, "has no class"),
        (["train/1.npy", "test/2.npy"], {}, "has no class"),
        (["happy/one/1.png", "happy/two/1.png"], {}, "only the class 'happy'"),
        (["train/a/1.png", "train/b/1.png", "extra/a/1.png"], {}, "split train beside extra"),
        (["big smile/1.npy", "big  smile/1.npy"], {}, "differ only in letter case or spacing"),
        (["a/1.raw", "b/1.raw"], {}, "cannot be read"),
        (["a/u1.npy", "b/x.npy"], {"subject_pattern": r"u\d"}, "no subject in b/x.npy"),
    ],
)
def test_a_doubtful_layout_is_refused(load, names, options, message):
    with pytest.raises(UserError, match=message):
        load(*names, **options)


def test_real_folders(real_data):
    digits, faces = (datasets.load("folder", real_data / name) for name in ("nmnist", "fer2013"))
    assert (digits.name, digits.media, digits.classes) == ("n-mnist-1100", "events", tuple("0123456789"))
    assert digits.table["split"].value_counts().to_dict() == {"train": 1000, "test": 100}
    assert faces.table["split"].value_counts().to_dict() == {"train": 28709, "validation": 3589, "test": 3589}

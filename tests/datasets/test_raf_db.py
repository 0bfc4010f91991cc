import pytest

from evbench import datasets
from evbench.core.errors import UserError
from tests.datasets.pictures import by_id, write_lines, write_pictures

LABELS = {"train_00001": 5, "train_00002": 1, "test_0001": 7}
EXPECTED = {
    "train_00001": ("sadness", "train"),
    "train_00002": ("surprise", "train"),
    "test_0001": ("neutral", "test"),
}
LIST = "EmoLabel/list_patition_label.txt"


@pytest.fixture
def root(tmp_path):
    write_lines(tmp_path / "basic" / LIST, *(f"{name}.jpg {n}" for name, n in LABELS.items()), "", end="\r\n")
    write_pictures(tmp_path / "basic/Image/aligned", *(f"{name}_aligned.jpg" for name in LABELS))
    write_pictures(tmp_path / "basic/Image/0riginal", "test_0001.jpg")
    write_lines(tmp_path / "compound" / LIST, "test_0001.jpg 6", "test_0002.jpg 11")
    write_pictures(tmp_path / "compound/Image/aligned", "test_0001_aligned.jpg")
    return tmp_path


def test_the_authors_layout(root):
    index = datasets.load("raf-db", root)
    assert by_id(index, "label", "split") == EXPECTED
    assert by_id(index, "path")["test_0001"] == str(root / "basic/Image/aligned/test_0001_aligned.jpg")


def test_the_compound_subset_is_refused(root):
    with pytest.raises(UserError, match="line 2: the label 11 is of RAF-DB's compound"):
        datasets.load("raf-db", root / "compound")


def test_an_absent_picture_is_missing_even_if_the_compound_subset_has_its_name(root):
    (root / "basic/Image/aligned/test_0001_aligned.jpg").unlink()
    assert datasets.load("raf-db", root).missing == ("test_0001",)


def test_packed_pictures_and_labels_from_zero_are_refused(root, tmp_path_factory):
    write_lines(root / "basic" / LIST, "test_0001.jpg 0")
    with pytest.raises(UserError, match="line 1: expected .* from 1 to 7"):  # noqa: RUF043
        datasets.load("raf-db", root)
    other = tmp_path_factory.mktemp("raf")
    write_lines(other / LIST, "test_0001.jpg 1")
    with pytest.raises(UserError, match="unpack basic/Image/aligned"):
        datasets.load("raf-db", other)
    write_pictures(root / "kaggle", "train/1/train_00001_aligned.jpg", "test/6/test_0001_aligned.jpg")
    with pytest.raises(UserError, match="No RAF-DB labels"):
        datasets.load("raf-db", root / "kaggle")


@pytest.mark.parametrize(("folders", "tables"), [(True, True), (True, False), (False, True)])
def test_kaggles_layouts(tmp_path, folders, tables):
    for split in ("train", "test"):
        own = {f"{name}_aligned.jpg": n for name, n in LABELS.items() if name.startswith(split)}
        write_pictures(
            tmp_path / "DATASET" / split, *(f"{n}/{name}" if folders else name for name, n in own.items())
        )
        if tables:
            write_lines(
                tmp_path / f"{split}_labels.csv", "image,label", *(f"{name},{n}" for name, n in own.items())
            )
    assert by_id(datasets.load("raf-db", tmp_path), "label", "split") == EXPECTED

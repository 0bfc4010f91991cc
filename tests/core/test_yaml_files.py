import pytest

from evbench.core.errors import UserError
from evbench.core.yaml_files import read_yaml

BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "grid.yaml").write_bytes(text.encode(encoding))
        return read_yaml(tmp_path / "grid.yaml")

    return read


def test_scalars_stay_as_typed(read):
    text = "lr: 1e-4\nlabels: [no, 007, None, 'null', 12:30]\nsize: null\ncrop:\n"
    labels = ["no", "007", "None", "null", "12:30"]
    assert read(text) == {"lr": "1e-4", "labels": labels, "size": None, "crop": None}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_tabs_fences_and_windows_files(read, encoding):
    text = "```yaml\r\nset:\r\n\tname:\u00a0Zoé\r\n\tlr:\t2\r\n```\r\n"
    assert read(text, encoding) == {"set": {"name": "Zoé", "lr": "2"}}


def test_aliases_merge_and_an_empty_file_is_empty(read):
    assert read("a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}\n")["b"] == {"x": "1", "y": "3"}
    assert read("# nothing yet\n") == {}


def test_tags_build_no_objects(read):
    assert read("a: !!python/object/apply:builtins.len [abc]\n") == {"a": ["abc"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("set:\n  lr: 1\n  lr: 2\n", "line 3.*'lr' is given twice"),
        ("a: 1\n  b: 2\n", "line 2.*indentation"),
        ("a: [1, 2\nb: 3\n", "line 1 or 2"),
        ("name:x\n", "line 1.*space after the colon"),
        ("a: 1\n---\nb: 2\n", "line 3.*second document"),
        ("a: &a [*a]\n", "refers to itself"),
        pytest.param(BOMB, "more than 100,000 values", id="aliases of aliases"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)

import argparse
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch

from evbench.core.errors import UserError
from evbench.nn.checkpoint_files import convert_checkpoint, read_checkpoint
from tests.nn.helpers import DirectoryCreator, save_legacy


def test_read_checkpoint_restores_dtypes_views_and_containers(tmp_path):
    matrix = torch.randn(6, 5)
    dtypes = (torch.float64, torch.half, torch.bfloat16, torch.long, torch.int32, torch.int8, torch.bool)
    tensors = {str(dtype): (10 * matrix).to(dtype) for dtype in dtypes} | {
        "transposed view": matrix[1:5:2, 2:].T,
        "parameter": torch.nn.Parameter(matrix),
        "scalar": torch.tensor(3),
        "empty": torch.empty(0, 4),
        "nested": [(matrix[3],), torch.nn.BatchNorm1d(2).state_dict()],
    }
    plain = {"arch": "E2VIDRecurrent", "epoch": 7, "model": {"norm": None, "rate": 0.5, "skip": True}}
    discarded = {"arguments": argparse.Namespace(lr=1), "score": np.float64(0.3), "curve": np.arange(3)}
    save_legacy({"state_dict": tensors} | plain | discarded, tmp_path / "old.pth")
    content = read_checkpoint(tmp_path / "old.pth", "old")
    torch.testing.assert_close(content.pop("state_dict"), tensors, rtol=0, atol=0)
    assert content == plain | dict.fromkeys(discarded)


def test_read_checkpoint_equals_torch_on_the_weights_of_mtcnn():
    package = pytest.importorskip("facenet_pytorch")
    for name in ("pnet", "rnet", "onet"):
        path = Path(package.__file__).with_name("data") / f"{name}.pt"
        expected = torch.load(path, weights_only=False)  # the installed package's own file
        torch.testing.assert_close(read_checkpoint(path, name), expected, rtol=0, atol=0)


@pytest.mark.parametrize("save", [torch.save, save_legacy])
def test_read_checkpoint_names_code_and_does_not_execute_it(tmp_path, save):
    save({"weight": torch.ones(1), "extra": DirectoryCreator(tmp_path / "executed")}, tmp_path / "code.pth")
    with pytest.raises(UserError, match=r"holds more than weights: loading it would execute \w+\.mkdir"):
        read_checkpoint(tmp_path / "code.pth", "code")
    assert not (tmp_path / "executed").exists()


def test_read_checkpoint_rejects_every_truncation(tmp_path):
    path = tmp_path / "old.pth"
    save_legacy({"weight": torch.ones(5), "bias": torch.ones(2)}, path)
    data = path.read_bytes()
    for length in range(len(data)):
        path.write_bytes(data[:length])
        with pytest.raises(UserError, match=r"corrupt|not a PyTorch checkpoint"):
            read_checkpoint(path, "old")


def test_read_checkpoint_rejects_a_view_outside_its_storage(tmp_path):
    path = tmp_path / "old.pth"
    save_legacy({"weight": torch.ones(100)[:77]}, path)
    shape = pickle.BININT1 + bytes([77]) + pickle.TUPLE1
    assert path.read_bytes().count(shape) == 1
    path.write_bytes(path.read_bytes().replace(shape, pickle.BININT1 + bytes([200]) + pickle.TUPLE1))
    with pytest.raises(UserError, match=r"corrupt.*out of bounds"):
        read_checkpoint(path, "old")


def test_convert_checkpoint_writes_one_copy_that_torch_loads_safely(tmp_path):
    weights = {"weight": torch.randn(3, 2)}
    save_legacy(weights, tmp_path / "old.pth")
    converted_path = convert_checkpoint(tmp_path / "old.pth", "old")
    inode = converted_path.stat().st_ino
    torch.testing.assert_close(torch.load(converted_path, weights_only=True), weights, rtol=0, atol=0)
    assert convert_checkpoint(tmp_path / "old.pth", "old").stat().st_ino == inode
    assert convert_checkpoint(converted_path, "new") == converted_path

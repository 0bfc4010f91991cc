import pytest
import torch


@pytest.fixture(autouse=True)
def _reproducible(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


@pytest.fixture
def three_threads(monkeypatch):
    """Makes the kernels share out even the smallest input."""
    monkeypatch.setattr("evbench.nn._kernels.threads.MIN_WORK_PER_THREAD", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)

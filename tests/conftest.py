import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest

os.environ["WANDB_MODE"] = "offline"


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["EVBENCH_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.pop("EVBENCH_DATA", None)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings and images; tests that need it skip without it."""
    if not os.environ.get("EVBENCH_TEST_DATA"):
        pytest.skip("EVBENCH_TEST_DATA is not set")
    return Path(os.environ["EVBENCH_TEST_DATA"])


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        """The message of a refusal."""
        assert self.code == 2, self.out + self.err
        return self.err


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs the real command line in this process, in an empty working directory."""
    from evbench.cli import main

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture
def blobs(tmp_path):
    """The flags that select a tiny, learnable dataset in `tmp_path/blobs`."""
    from tests.blobs import write_blobs

    write_blobs(tmp_path / "blobs")
    return "--dataset", "manifest", "--root", tmp_path / "blobs"

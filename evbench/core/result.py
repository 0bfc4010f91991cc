"""What a run leaves behind: `result.json` beside `predictions.csv`."""

import json
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from evbench.core.errors import UserError
from evbench.core.files import write_text
from evbench.core.spec import Precision, RunSpec

FORMAT_VERSION = 1
RESULT_FILE = "result.json"
PREDICTIONS_FILE = "predictions.csv"
CODE_FOLDER = "code"  # a copy of the user's model files


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Estimate(Record):
    """A metric as a fraction, with its 95% interval. One subject gives no interval."""

    value: float
    low: float | None = None
    high: float | None = None


class DataInfo(Record):
    """The data that was scored."""

    name: str
    kind: Literal["real", "synthetic"] = "real"
    credit: str = ""
    labels: str = "default"  # which of the dataset's label sets
    classes: list[str]
    source: str = ""  # what was read, such as `event_raw`
    crop: str = "none"  # in words
    simulated: bool = False  # events came from the simulator, not from a sensor
    trained_on: str | None = None  # set when training used another dataset
    subjects: int | None = None  # among the scored samples
    fingerprint: str = ""  # of the Index and the contents of its files
    test_fingerprint: str  # of the scored ids and labels
    caveats: list[str] = []


class Cost(Record):
    """Per sample, by NeuroBench's definitions. None means not measured."""

    parameters: int | None = None
    dense_macs: float | None = None
    effective_macs: float | None = None
    accumulates: float | None = None
    activation_sparsity: float | None = None
    steps: int | None = None  # time steps in one sample
    uncounted: list[str] = []  # layers whose operations are missing from the counts
    latency_ms: float | None = None
    hardware: str = ""


class Training(Record):
    """How one fold was trained."""

    fold: int
    epoch: int  # the one whose weights were kept, from 1; 0 when nothing was trained
    validation: float | None = None  # the task's selection metric at that epoch
    history: list[dict[str, float]] = []  # per epoch: `epoch`, `train_loss`, `val_loss`, `val_accuracy`
    precision: Precision | None = None  # what `spec.precision` resolved to; None if it is not recorded
    chosen: dict[str, Any] = {}  # this fold's winning values of `spec.tune`


class Result(Record):
    format_version: int = FORMAT_VERSION
    run_id: str
    setup_id: str  # shared by runs that differ only in their seed: one leaderboard row
    training_id: str = ""  # shared by runs with the same weights
    spec: RunSpec
    data: DataInfo
    n_test: int  # validation samples when `spec.test` is false; such results are never ranked
    metrics: dict[str, Estimate]
    omitted: dict[str, str] = {}  # metrics that could not be computed, with the reason
    training: list[Training] = []
    trials: int = 1  # configurations compared on validation data
    pretraining: str | None = None
    external: bool = False  # the predictions came from another framework
    cost: Cost = Cost()
    command: str = ""  # reproduces the run; holds no machine path
    versions: dict[str, str] = {}
    hardware: str = ""
    timings_s: dict[str, float] = {}

    folder: Path = Field(Path(), exclude=True)  # where it was loaded from
    reused: bool = Field(False, exclude=True)  # found finished rather than computed now

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a run folder or its `result.json`."""
        file = path / RESULT_FILE if path.is_dir() else path
        try:
            stored = json.loads(file.read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise UserError(f"{file} comes from a newer evbench. Upgrade evbench to read it.")
            return cls.model_validate({**stored, "folder": file.parent})
        except OSError as error:
            raise UserError(f"No finished run at {path}. Pass a folder that holds {RESULT_FILE}.") from error
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise UserError(f"{file} is damaged at {where}: {first['msg']}. Restore it or rerun.") from error
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{file} is not an evbench result. Restore it or rerun.") from error

    def save(self, folder: Path) -> None:
        """Write `result.json`. It marks the run as finished, so it is written last."""
        write_text(folder / RESULT_FILE, self.model_dump_json(indent=1) + "\n")

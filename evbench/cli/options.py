"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from evbench.core.errors import UserError
from evbench.core.settings import from_text

TaskOption = Annotated[str | None, Option(help="What to predict. Default: the dataset's task.")]
DatasetOption = Annotated[str, Option(help="A name from `evbench list datasets`.")]
OptionalDataset = Annotated[str | None, Option("--dataset", help="A name from `evbench list datasets`.")]
RootOption = Annotated[Path | None, Option(help="The dataset's folder. Default: $EVBENCH_DATA/<dataset>.")]
ModelOption = Annotated[str | None, Option(help="A name from `evbench list models`, or file.py:Class.")]
RepresentationOption = Annotated[str | None, Option(help="A name from `evbench list representations`.")]
ProtocolOption = Annotated[str | None, Option(help="A name from `evbench list protocols`.")]
SetOption = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any other setting, such as epochs=10.")
]
DevicesOption = Annotated[
    str, Option(help="auto, cpu, mps, cuda:1, a number of devices, or GPUs such as 0,1.")
]
WandbOption = Annotated[str | None, Option(metavar="PROJECT", help="Mirror results to Weights & Biases.")]
OutOption = Annotated[Path, Option(help="The folder that holds the runs.")]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON value.")]


def parse_settings(pairs: list[str] | None, **flags: Any) -> dict[str, Any]:
    """The `--set` pairs and the flags that were given, as one mapping."""
    settings: dict[str, Any] = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise UserError(f"--set {pair} is not of the form key=value. An example: --set epochs=10.")
        settings[key.strip()] = from_text(value.strip())
    return settings | {key: value for key, value in flags.items() if value is not None}


def refuse_overwriting(source: Path, out: Path) -> None:
    if out.exists() and source.exists() and out.samefile(source):
        raise UserError(f"{out} is the input itself. Choose another name for the output.")

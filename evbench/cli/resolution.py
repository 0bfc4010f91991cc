import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evbench.cli import options
from evbench.cli.output import print_json
from evbench.core.collector import collector_paused
from evbench.core.errors import UserError


def resolution(
    run_dir: Annotated[Path, Argument(help="A finished run of an image model.")],
    sizes: Annotated[
        str, Option(help="Short sides in pixels, such as 8,16,32. Default: 8 to the run's.")
    ] = "",
    root: options.RootOption = None,
    test_root: Annotated[Path | None, Option(help="The folder of the run's test dataset, if any.")] = None,
    devices: options.DevicesOption = "auto",
    json: options.JsonOption = False,
) -> None:
    """Score a trained model on pictures shrunk to each size and enlarged again."""
    from evbench.core.result import Result

    with collector_paused():
        from evbench.runner.resolution import PICTURE_FILE, measure_resolution, print_resolution

    sides = re.findall(r"[^\s,\[\]]+", sizes)
    if not all(re.fullmatch(r"[1-9][0-9]{0,4}", side) for side in sides):
        raise UserError(f"Cannot use --sizes {sizes}. Give whole numbers of pixels, such as 8,16,32.")
    study = measure_resolution(run_dir, list(map(int, sides)), root, test_root, devices)
    if json:
        print_json(study.model_dump(mode="json"))
    else:
        print_resolution(study)
        print(f"Curve: {Result.load(run_dir).folder / PICTURE_FILE}")

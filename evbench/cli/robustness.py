from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evbench.cli import options
from evbench.cli.output import print_json
from evbench.core.collector import collector_paused


def robustness(
    run_dir: Annotated[Path, Argument(help="A finished run of an event model.")],
    root: options.RootOption = None,
    test_root: Annotated[Path | None, Option(help="The folder of the run's test dataset, if any.")] = None,
    devices: options.DevicesOption = "auto",
    json: options.JsonOption = False,
) -> None:
    """Score a trained model with events dropped, noise added and clips cut short."""
    from evbench.core.result import Result

    with collector_paused():
        from evbench.runner.robustness import PICTURE_FILE, measure_robustness, print_robustness

    study = measure_robustness(run_dir, root, test_root, devices)
    if json:
        print_json(study.model_dump(mode="json"))
    else:
        print_robustness(study)
        print(f"Curves: {Result.load(run_dir).folder / PICTURE_FILE}")

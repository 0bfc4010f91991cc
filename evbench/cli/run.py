import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Option

from evbench.cli import options
from evbench.cli.output import print_run, refresh_leaderboard


def run(
    task: options.TaskOption = None,
    dataset: options.OptionalDataset = None,
    root: options.RootOption = None,
    model: options.ModelOption = None,
    representation: options.RepresentationOption = None,
    protocol: options.ProtocolOption = None,
    seed: Annotated[int | None, Option(help="Of the weights, order and augmentation. Default: 0.")] = None,
    settings: options.SetOption = None,
    init: Annotated[Path | None, Option(metavar="RUN_DIR", help="Start from this run's weights.")] = None,
    test_dataset: Annotated[str | None, Option(help="Score on another dataset.")] = None,
    test_root: Annotated[Path | None, Option(help="That dataset's folder.")] = None,
    no_test: Annotated[
        bool, Option("--no-test", help="Score validation samples; load no test data.")
    ] = False,
    devices: options.DevicesOption = "auto",
    from_result: Annotated[
        Path | None, Option("--from", help="Take all settings from a result.json.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Train again even if the run is finished.")] = False,
    out: options.OutOption = Path("runs"),
    wandb: options.WandbOption = None,
    json: options.JsonOption = False,
) -> None:
    """Train and score one model. With no options: C3D on the generated toy-faces."""
    from evbench.core.progress import note
    from evbench.runner import api

    with redirect_stdout(sys.stderr):  # whatever the user's model prints
        result = api.run(
            task,
            dataset,
            root=root,
            model=model,
            representation=representation,
            protocol=protocol,
            seed=seed,
            init=init,
            test_dataset=test_dataset,
            test_root=test_root,
            no_test=no_test,
            devices=devices,
            from_result=from_result,
            force=force,
            out=out,
            wandb=wandb,
            set=options.parse_settings(settings),
        )
    if result.reused:
        note("Reusing the finished result of this run; --force trains it again.")
    print_run(result, json)
    if result.spec.test:
        refresh_leaderboard(out, json)

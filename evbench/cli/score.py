from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evbench.cli import options
from evbench.cli.output import print_json, print_run, refresh_leaderboard
from evbench.core.errors import UserError


def score(
    predictions: Annotated[Path, Argument(help="A CSV with id, prediction and, without --dataset, label.")],
    task: options.TaskOption = None,
    dataset: options.OptionalDataset = None,
    root: options.RootOption = None,
    protocol: options.ProtocolOption = None,
    model: Annotated[str | None, Option(help="The name on the leaderboard. Default: the file's.")] = None,
    seed: Annotated[int | None, Option(help="Seeds of one model share a row.")] = None,
    settings: options.SetOption = None,
    out: options.OutOption = Path("runs"),
    json: options.JsonOption = False,
) -> None:
    """Score predictions from any framework. With --dataset, they become a result marked external."""
    given = options.parse_settings(settings, protocol=protocol, model=model, seed=seed)
    if dataset:
        from evbench.runner.external import labels_only, score_external

        given = {"model": predictions.stem} | given | options.parse_settings(None, dataset=dataset, task=task)
        print_run(score_external(predictions, labels_only(given, root), out, given), json)
        refresh_leaderboard(out, json)
        return
    if given or root:
        raise UserError(
            "--root, --protocol, --model, --seed and --set describe a dataset's result. Add --dataset."
        )
    from evbench import tasks
    from evbench.report.terminal import print_metrics

    scorer = tasks.get(task or "classify")
    table = scorer.read(predictions)
    metrics, omitted = scorer.score(table)
    if json:
        estimates = {name: estimate.model_dump() for name, estimate in metrics.items()}
        print_json({"n_test": len(table), "metrics": estimates, "omitted": omitted})
    else:
        print(f"{len(table)} samples; intervals count each {scorer.units(table)[0]} once")
        print_metrics(metrics, omitted)

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from evbench.cli import options
from evbench.cli.output import print_table_json
from evbench.core.collector import collector_paused


def predict(
    run_dir: Annotated[Path, Argument(help="A finished run.")],
    files: Annotated[list[Path], Argument(help="Event files, videos, images or folders of frames.")],
    crop: Annotated[
        Literal["none", "center", "head", "face"] | None, Option(help="Default: the run's.")
    ] = None,
    video: Annotated[list[Path] | None, Option(help="The frames of an event file; one for each.")] = None,
    devices: options.DevicesOption = "auto",
    json: options.JsonOption = False,
) -> None:
    """Apply a trained model to new files. For verification: are they of the same person?"""
    from evbench.report.terminal import print_lines, print_table

    with collector_paused():
        from evbench.runner import predict as predicting

    with redirect_stdout(sys.stderr):  # whatever the user's model prints
        table = predicting.predict(run_dir, files, crop, devices, video or ())
    if json:
        print_table_json(table)
    elif "same" in table:
        for pair in table.to_dict("records"):
            answer = "the same person" if pair["same"] else "different people"
            numbers = f"similarity {pair['score']:.3f}, threshold {pair['threshold']:.3f}"
            print_lines([f"{pair['file_a']} and {pair['file_b']}: {answer} ({numbers})"])
    else:
        rows = table.to_dict("records")
        cells = ((row["file"], row["prediction"], f"{row['score_' + row['prediction']]:.2f}") for row in rows)
        print_table(("file", "prediction", "score"), cells)

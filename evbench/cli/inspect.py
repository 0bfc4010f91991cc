from pathlib import Path
from typing import Annotated

from typer import Argument

from evbench.cli import options
from evbench.cli.output import print_json


def inspect(
    file: Annotated[Path, Argument(help="An event file, a video, an image or a folder of frames.")],
    settings: options.SetOption = None,
    json: options.JsonOption = False,
) -> None:
    """Say what a recording holds. --set takes sensor=WxH and time_unit=s|ms|us|ns."""
    from evbench.events.reading import Reading
    from evbench.events.summary import summarise

    reading = Reading.parse(options.parse_settings(settings))
    summary = summarise(file, reading.sensor, reading.time_unit)
    if json:
        print_json(summary)
    else:
        print(*(f"{key:<12}{value}" for key, value in summary.items() if value is not None), sep="\n")

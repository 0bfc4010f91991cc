from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evbench.cli import options
from evbench.cli.output import print_json
from evbench.core.collector import collector_paused


def annotate(
    file: Annotated[Path, Argument(help="An event recording, or a video to simulate one from.")],
    detector: Annotated[Path, Option(metavar="RUN_DIR", help="A run of --task detection.")],
    regressor: Annotated[Path | None, Option(metavar="RUN_DIR", help="A run of --task landmarks.")] = None,
    out: Annotated[Path, Option(help="An existing folder, or a name for the three files.")] = Path(),
    min_score: Annotated[float, Option(min=0, max=1, help="Boxes that score less are left out.")] = 0.3,
    force: Annotated[bool, Option("--force", help="Replace existing files, and any corrections.")] = False,
    settings: options.SetOption = None,
    devices: options.DevicesOption = "auto",
    json: options.JsonOption = False,
) -> None:
    """Label a recording's face, for correction in CVAT. --set takes sensor, time_unit and fps."""
    from evbench.events.reading import Reading

    with collector_paused():
        from evbench.runner import annotate as annotating

    reading = Reading.parse(options.parse_settings(settings))
    frames, faces, files = annotating.annotate(
        file, detector, regressor, out, min_score, reading, devices, force
    )
    if json:
        print_json({"frames": frames, "faces": faces, "files": list(map(str, files))})
    else:
        print(f"A model-labelled face in {faces:,} of {frames:,} frames. Wrote {', '.join(map(str, files))}.")

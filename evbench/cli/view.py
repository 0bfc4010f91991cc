from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evbench.cli import options
from evbench.core.errors import UserError


def view(
    out: Annotated[Path, Option(help="A .gif, an .mp4, or a .png sheet of the frames.")],
    file: Annotated[str | None, Argument(help="A recording; with --dataset, a sample's id.")] = None,
    representation: options.RepresentationOption = None,
    run: Annotated[Path | None, Option(metavar="RUN_DIR", help="Show what this run's model is fed.")] = None,
    dataset: options.OptionalDataset = None,
    root: options.RootOption = None,
    model: options.ModelOption = None,
    settings: options.SetOption = None,
    fps: Annotated[float, Option(min=0.1, max=100, help="How fast an animation plays.")] = 8.0,
) -> None:
    """Draw a recording in any representation, or exactly what a model is fed."""
    from evbench.report.pictures import check_suffix, save_clip
    from evbench.runner import preview
    from evbench.runner.job import Job

    check_suffix(out)
    given = options.parse_settings(settings, representation=representation)
    if dataset and not run:
        clip, values = preview.of_sample(
            file, Job(settings=given | {"dataset": dataset, "model": model}, root=root), out
        )
    elif file and not (dataset or root or model):
        options.refuse_overwriting(Path(file), out)
        clip, values = preview.of_file(Path(file), given, run)
    else:
        raise UserError(
            "Give either a FILE (with --run, if you like) or --dataset (with --root and --model)."
        )
    save_clip(out, clip, values, fps)
    print(f"Wrote {out}: {' x '.join(map(str, clip.shape))} (frames, channels, height, width)")

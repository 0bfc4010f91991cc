from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evbench.cli import options
from evbench.core.collector import collector_paused


def tsne(
    run_dir: Annotated[Path, Argument(help="A finished run.")],
    root: options.RootOption = None,
    test_root: Annotated[Path | None, Option(help="The folder of the run's test dataset.")] = None,
    out: Annotated[Path | None, Option(help="A .png, .pdf or .svg. Default: RUN_DIR/tsne.png.")] = None,
    devices: options.DevicesOption = "auto",
) -> None:
    """Draw t-SNE of a run's features, for up to 100 scored samples a class."""

    with collector_paused():
        from evbench.runner.tsne import draw_tsne

    print(draw_tsne(run_dir, root, test_root, out, devices))

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evbench.cli import options


def simulate(
    video: Annotated[Path, Argument(help="A video, a folder of frames, or a still.")],
    out: Annotated[Path, Argument(help="A .raw (EVT3), .h5, .npz, .npy or .csv file.")],
    in_between: Annotated[int | None, Option(help="Motion-compensated frames to add to each gap.")] = None,
    fps: Annotated[float, Option(help="Of a folder of frames.")] = 30.0,
    seed: Annotated[int, Option(min=0)] = 0,
    settings: options.SetOption = None,
) -> None:
    """Turn a video into an event file. --set takes the simulator's options, such as threshold=0.2."""
    from evbench.events.simulator import Simulator
    from evbench.events.writer import write

    given = options.parse_settings(settings, in_between=in_between)
    simulator = Simulator.parse({key.removeprefix("simulator."): value for key, value in given.items()})
    options.refuse_overwriting(video, out)
    print(f"Wrote {write(out, simulator.stream(video, seed, fps)):,} events to {out}.")

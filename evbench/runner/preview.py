"""The clip that `view` draws: of a file, or of a dataset's sample exactly as a model is fed it."""

from pathlib import Path

from evbench.core.errors import UserError, some
from evbench.core.registry import REPRESENTATIONS
from evbench.core.result import Result
from evbench.core.settings import Settings, group
from evbench.core.spec import GROUPS, RunSpec
from evbench.data.pipeline import Array, Pipeline, Values
from evbench.data.samples import Sample
from evbench.data.single_files import file_sample, file_source, pipeline_of
from evbench.data.source import Source
from evbench.data.survey import look_at
from evbench.events.reading import Reading
from evbench.runner.job import Job
from evbench.runner.planning import make_plan

_SIDE = 480  # a file is shown larger than a model would get it


def of_sample(sample_id: str | None, job: Job, out: Path) -> tuple[Array, Values]:
    """`sample_id` None is the first training sample."""
    plan = make_plan(job)
    data, pipeline = plan.setup.data, plan.setup.pipeline
    if pipeline is None:
        raise UserError(f"{plan.spec.model} is fed no input. Choose another --model.")
    if out.exists() and {out.resolve(), out.resolve().parent} & {
        Path(p).resolve() for p in data.table["path"]
    }:
        raise UserError(f"{out} is part of the dataset. Choose another name for the output.")
    ids = data.table["id"]
    rows = plan.folds[0].train[:1] if sample_id is None else ids.index[ids == sample_id].to_numpy()
    if not len(rows):
        raise UserError(f"{data.index.name} has no sample {sample_id!r}. Its ids are {some(ids.tolist())}.")
    return _draw(pipeline, data.samples(rows)[0])


def of_file(path: Path, settings: Settings, run: Path | None) -> tuple[Array, Values]:
    """With `run`, the file goes through that run's pipeline."""
    sample = file_sample(path)
    reading = Reading.parse({key: settings[key] for key in Reading.model_fields if key in settings})
    source = file_source(path, Source("events", reading.sensor, reading.time_unit, reading.fps))
    rest = {key: value for key, value in settings.items() if key not in Reading.model_fields}
    groups = {GROUPS[name]: name for name in ("representation", "simulator", "filter", "face")}
    given = {
        key: value
        for key, value in rest.items()
        if key.partition(".")[0] not in groups.values() or "." not in key
    }
    if run:
        base = _spec_of(Result.load(run)).model_dump()
    else:
        name = REPRESENTATIONS.spelling(given.pop("representation", "counts" if source.has_events else "rgb"))
        (clip,) = look_at(source, [sample])
        scale = min(_SIDE / max(clip.width, clip.height), 1)
        options = REPRESENTATIONS.load(name).fitted(group(rest, "representation"), *clip).model_dump()
        options["size"] = None if scale == 1 else (round(clip.height * scale), round(clip.width * scale))
        base = {
            "task": "",
            "dataset": "",
            "model": "",
            "protocol": "",
            "representation": name,
            "representation_options": options,
        }
    changes = {field: base.get(field, {}) | group(rest, prefix) for field, prefix in groups.items()}
    return _draw(pipeline_of(RunSpec.parse(base | given | changes), source), sample)


def _spec_of(result: Result) -> RunSpec:
    """With tuning, that of the first fold's choice."""
    if not result.spec.tune:
        return result.spec
    from evbench.runner.checkpoint import load_checkpoints

    return next(load_checkpoints(result.folder)).spec


def _draw(pipeline: Pipeline, sample: Sample) -> tuple[Array, Values]:
    ((_, clip),) = pipeline.arrays([sample])
    return clip, pipeline.values

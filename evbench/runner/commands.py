"""The command that a result stores, and running it again with changes."""

import shlex
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

from evbench.core.errors import UserError
from evbench.core.progress import note
from evbench.core.registry import DATASETS
from evbench.core.result import CODE_FOLDER, PREDICTIONS_FILE, Result
from evbench.core.settings import from_text, to_text
from evbench.core.spec import RunSpec
from evbench.data.setup import Setup
from evbench.runner.job import Job
from evbench.runner.plan import Plan
from evbench.runner.planning import RECIPE_KEYS, make_plan

_FLAGS = ("task", "dataset", "model", "representation", "protocol", "seed", "test_dataset")


def run_command(plan: Plan) -> str:
    """The flags, and the settings that were given. Places on this machine appear as variables."""
    spec = plan.spec
    places: dict[str, object] = {
        "root": plan.setup.data.dataset.needs_root,
        "init": spec.init and not plan.stage,
    }
    places["test-root"] = plan.target and plan.target.data.dataset.needs_root
    words = _words(spec, plan.job.settings, [flag for flag, needed in places.items() if needed])
    return " ".join(["evbench", "run", *words, *["--no-test"] * (not spec.test)])


def score_command(setup: Setup, given: Iterable[str]) -> str:
    words = _words(setup.spec, given, ["root"] * setup.data.dataset.needs_root)
    return " ".join(["evbench", "score", PREDICTIONS_FILE, *words])


def _words(spec: RunSpec, given: Iterable[str], places: list[str]) -> list[str]:
    words = []
    for flag in _FLAGS:
        if (value := getattr(spec, flag)) is not None and flag not in spec.tune:
            words += [f"--{flag.replace('_', '-')}", shlex.quote(str(value))]
    for flag in places:
        words += [f"--{flag}", f'"${flag.upper().replace("-", "_")}"']
    resolved, chosen = spec.settings(), {f"tune.{key}": values for key, values in spec.tune.items()}
    for key in sorted(
        {key.rpartition(":")[2] for key in given} - {*_FLAGS, *spec.tune, "init", "test", "tune"}
    ):
        for name in {key, f"dataset.{key}"} & resolved.keys():
            chosen[key] = resolved[name]
    for key, value in chosen.items():
        words += ["--set", shlex.quote(f"{key}={to_text(value)}")]
    return words


def repeated(earlier: Result, job: Job) -> Plan:
    """The plan of the earlier run's command, with the job's settings as changes to it."""
    if earlier.external:
        raise UserError(
            f"{earlier.folder} holds another framework's predictions, which evbench cannot repeat."
        )
    settings = _without_outdated(_settings_of(earlier), job.settings, earlier.spec)
    file, _, attribute = earlier.spec.model.rpartition(":")
    kept = earlier.folder / CODE_FOLDER / file
    if "model" not in job.settings and file.endswith(".py") and kept.is_file() and not Path(file).exists():
        note(f"Using the model's code in {kept}.")
        settings["model"] = f"{kept}:{attribute}"
    plan = make_plan(job.changed(settings | job.settings))
    if job.settings or plan.run_id == earlier.run_id:
        return plan
    stored = earlier.spec.settings()  # a default may have changed since, and the spec holds them all
    if earlier.spec.tune:  # the trials derive their other settings from the tuned values
        stored = settings | {key: stored[key] for key in RECIPE_KEYS if key not in earlier.spec.tune}
    plan = make_plan(job.changed(stored | {"model": settings["model"]}))
    if plan.run_id != earlier.run_id:
        note(f"The data, the model's code or a component's version differs from that of {earlier.folder}.")
    return plan


def _settings_of(result: Result) -> dict[str, Any]:
    spec = result.spec
    settings = {flag: getattr(spec, flag) for flag in (*_FLAGS, "test", "init") if flag not in spec.tune}
    pairs = (text.partition("=") for flag, text in pairwise(shlex.split(result.command)) if flag == "--set")
    return settings | {key: from_text(value) for key, _, value in pairs}


def _without_outdated(settings: dict[str, Any], changes: dict[str, Any], spec: RunSpec) -> dict[str, Any]:
    """A new model, representation or dataset drops the old one's options, and a new value its tuning."""
    replaced = {name for name in _FLAGS if name in changes and changes[name] != getattr(spec, name)}
    if "model" in replaced and str(changes["model"]).endswith(f"/{spec.model}"):
        replaced.remove("model")  # the same file, now with its folder
    outdated = {f"tune.{key}" for key in changes}
    if "dataset" in replaced:
        outdated |= {"protocol", *DATASETS.load(spec.dataset).model_fields}
    return {
        key: value
        for key, value in settings.items()
        if key not in outdated and key.removeprefix("tune.").partition(".")[0] not in replaced
    }

"""From a job to its plan: defaults, the test dataset, earlier stages and tuning trials."""

from dataclasses import replace
from itertools import product
from typing import Any

from evbench import tasks
from evbench.baselines.card import ModelCard, Stage
from evbench.baselines.model import Model
from evbench.core.errors import Incompatible, UserError, unknown
from evbench.core.registry import DATASETS, MODELS, REPRESENTATIONS, TASKS
from evbench.core.result import Result
from evbench.core.settings import Settings, group, literal, scoped, unscoped
from evbench.core.spec import RunSpec
from evbench.data.augment import Augment
from evbench.data.samples import OpenDataset
from evbench.data.setup import Setup, open_dataset, set_up
from evbench.data.survey import survey
from evbench.runner.job import Job
from evbench.runner.plan import Plan
from evbench.tasks.detection_files import FrameTask

Opened = dict[str, OpenDataset]  # keeps datasets open across the plans of a grid

RECIPE_KEYS = ("epochs", "lr", "batch_size", "weight_decay", "precision")
_TUNABLE = (
    *RECIPE_KEYS,
    "crop",
    "representation",
    "model.",
    "representation.",
    "augment.",
    "filter.",
    "simulator.",
)


def make_plan(job: Job, opened: Opened | None = None) -> Plan:
    opened = {} if opened is None else opened
    given: dict[str, Any] = {"dataset": _toy_dataset(job.settings)} | job.settings
    model = Model.find(given["model"]) if given.get("model") else None
    _check_scopes(given, model)
    if given.pop("tune", None):
        raise UserError("tune needs a setting and its values, as in tune.lr=[1e-4, 1e-3].")
    tune = group(given, "tune")
    plan = single_plan(
        job, {key: value for key, value in given.items() if not key.startswith("tune.")}, model, opened
    )
    if job.init:
        plan = replace(plan, spec=plan.spec.model_copy(update={"init": Result.load(job.init).run_id}))
    elif stage := plan.model.card.stage and plan.model.card.stage(plan.spec, plan.model.options):
        plan = _with_stage(plan, stage, opened)
    elif plan.spec.init:
        raise UserError(f"This run starts from the run {plan.spec.init}. Pass that run's folder as --init.")
    return _with_trials(plan, tune, opened) if tune and plan.model.card.inputs else plan


def _toy_dataset(given: Settings) -> str:
    return "toy-gestures" if TASKS.find(given.get("task") or "") == "gesture" else "toy-faces"


def single_plan(job: Job, given: dict[str, Any], model: Model | None, opened: Opened) -> Plan:
    """The plan of one training, leaving aside the runs that come before it."""
    wanted = given.get("representation") or (model and model.card.defaults.get("representation"))
    data = open_dataset(given | {"representation": wanted}, job.root, opened)
    task = tasks.get(given.get("task") or data.dataset.task)
    model = model or Model.find(task.default_model(data.index))
    if task.name not in model.card.tasks:
        raise Incompatible(
            f"{model.name} does {', '.join(model.card.tasks)}, not {task.name}. Choose another --model."
        )
    given = given | {"model": model.name}

    # With a test dataset, the protocol is the test's: it decides what is scored and on which board.
    source = {
        key: value for key, value in given.items() if not (key == "protocol" and given.get("test_dataset"))
    }
    setup = set_up(data, source, model.card.defaults, model.card.inputs is not None)
    model = model.with_options(setup.spec.model_options)
    model.inputs(setup.pipeline)  # a model that the data cannot feed says so here
    spec = setup.spec.model_copy(update={"model_options": model.portable_settings})
    plan = Plan(job, _with_settled_recipe(spec, model.card, setup), model, setup)
    if spec.test_dataset:
        return _with_target(plan, given, opened)
    if job.test_root or group(given, "test_dataset"):
        raise UserError("--test-root and test_dataset.x go with --test-dataset. Name the test data's layout.")
    return plan


def _with_settled_recipe(spec: RunSpec, card: ModelCard, setup: Setup) -> RunSpec:
    """Settings without any effect get their defaults, so that a grid's recipe makes no new run of them."""
    on_frames = isinstance(tasks.get(spec.task), FrameTask)
    if on_frames and Augment.parse(spec.augment) != Augment():
        raise Incompatible(f"{spec.model} has its own augmentation. Leave augment.x out.")
    if card.inputs is None or (on_frames and "epochs" not in card.defaults):  # nothing is trained
        unused = [key for key in RECIPE_KEYS if card.inputs is None or key not in card.defaults]
        defaults = {key: RunSpec.model_fields[key].default for key in unused}
        spec = spec.model_copy(update=defaults | {"precision": "fp32"})  # the precision of scoring
    # Validation samples that are scored must stay unseen.
    if spec.refit and not (spec.test and spec.epochs and any(len(fold.validation) for fold in setup.folds)):
        return spec.model_copy(update={"refit": False})
    if spec.refit and spec.task == "verification":
        raise Incompatible("Verification sets its threshold on the validation people. Leave out refit.")
    return spec


def _with_stage(plan: Plan, stage: Stage, opened: Opened) -> Plan:
    own = plan.setup.spec.settings()
    settings, root = {"seed": plan.spec.seed, "precision": plan.spec.precision, "test": False}, stage.root
    if "dataset" not in stage.settings:
        same_data = ("dataset", "protocol", "folds", "split_seed", "crop", "face")
        settings |= {key: value for key, value in own.items() if key.partition(".")[0] in same_data}
        root = plan.job.root
    job = Job(settings=settings | dict(stage.settings), root=root, out=plan.job.out, devices=plan.job.devices)
    try:
        earlier = make_plan(job, opened)
    except UserError as error:
        if "dataset" not in stage.settings:
            raise
        cause = str(error).replace("--root", f"--set {stage.root_option}=PATH")  # not the run's own --root
        raise type(error)(
            f"{plan.model.name} first trains on {stage.settings['dataset']}. {cause}"
        ) from error
    return replace(plan, spec=plan.spec.model_copy(update={"init": earlier.run_id}), stage=earlier)


def _check_scopes(given: Settings, model: Model | None) -> None:
    registries = (DATASETS, REPRESENTATIONS, MODELS)
    for scope in {key.rpartition(":")[0] for key in given} - {"", model and model.name}:
        if ".py" not in scope and not any(r.find(scope) or r.find(f"{scope}:") for r in registries):
            raise unknown(
                "dataset, representation or model", scope, (n for r in registries for n in r.names())
            )


def _with_target(plan: Plan, given: Settings, opened: Opened) -> Plan:
    """The test data goes through the training data's representation, with its own crop and protocol."""
    spec, chosen = plan.spec, unscoped(given) | scoped(given, plan.model.name)
    steps = ("simulator.", "filter.", "face.")  # the spec omits those that only the test data needs
    shared = (*steps, "representation", "model", "seed", "split_seed", "folds", "task")
    settings = {key: value for key, value in spec.settings().items() if key.startswith(shared)}
    settings |= {
        key: value
        for key, value in chosen.items()
        if key in ("crop", "protocol", "representation.device") or key.startswith(steps)
    }
    own = group(given, "test_dataset")
    settings |= {"crop": own.pop("crop")} if "crop" in own else {}
    settings |= {"dataset": spec.test_dataset} | {f"dataset.{key}": value for key, value in own.items()}
    data = open_dataset(settings, plan.job.test_root, opened)
    if (
        plan.setup.data.index.media == "image"
        and data.index.media != "image"
        and spec.representation == "rgb"
    ):
        settings["representation.frames"] = survey(data).frames  # a model of stills sees each of them
    target = set_up(data, settings, {}, plan.setup.pipeline is not None)
    filled = {
        "test_dataset": target.spec.dataset,
        "test_dataset_options": target.spec.dataset_options | {"crop": target.spec.crop},
        "protocol": target.spec.protocol,
        "simulator": spec.simulator or target.spec.simulator,
        "filters": spec.filters or target.spec.filters,
        "face": spec.face or target.spec.face,
    }
    return replace(plan, spec=spec.model_copy(update=filled), target=target)


def _with_trials(plan: Plan, tune: dict[str, Any], opened: Opened) -> Plan:
    for key, values in tune.items():
        if not any(key.startswith(known) if known.endswith(".") else key == known for known in _TUNABLE):
            raise unknown(
                "setting to tune", key, (known + "<key>" * known.endswith(".") for known in _TUNABLE)
            )
        if not isinstance(values, list | tuple) or not values:
            raise UserError(f"tune.{key} needs a list of values to choose from, such as [a, b].")
    fixed = plan.job.without(
        {k for k in plan.job.settings if k.startswith("tune") or k.rpartition(":")[2] in tune}
    )
    trials = []
    for values in product(*tune.values()):
        choice = dict(zip(tune, values, strict=True))
        trial = make_plan(fixed.changed(choice | {"test": False}, wandb=None), opened)
        stored = trial.spec.settings()  # it leaves out some defaults
        trials.append(({key: stored.get(key, literal(choice[key])) for key in tune}, trial))
    typed = {key: list({str(c[key]): c[key] for c, _ in trials}.values()) for key in tune}
    return replace(plan, spec=plan.spec.model_copy(update={"tune": typed}), trials=tuple(trials))

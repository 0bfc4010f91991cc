"""A model by name, built in or the user's own, with its options checked."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from evbench.baselines.card import FEATURE_TASKS, ModelCard
from evbench.baselines.user_code import UserCode
from evbench.core.errors import UserError
from evbench.core.files import file_digest
from evbench.core.options import Options
from evbench.core.registry import MODELS
from evbench.core.settings import Settings, literal
from evbench.core.spec import RunSpec
from evbench.data.pipeline import Input, Pipeline

if TYPE_CHECKING:
    from evbench.baselines.base import Baseline, Problem


@dataclass(frozen=True)
class Model:
    name: str
    card: ModelCard
    code: UserCode | None = None
    options: Options | dict[str, Any] = field(default_factory=dict)

    @classmethod
    def find(cls, name: str, folder: Path = Path()) -> "Model":
        """The user's own code is looked for in `folder` first."""
        if MODELS.find(name) is None and ":" in name:
            code = UserCode.find(name, folder)
            return cls(code.name, ModelCard(code.name, None, tasks=FEATURE_TASKS), code)
        if name.endswith(".py"):
            raise UserError(f"--model {name} names no class. Write it as {name}:Class.")
        name, card = MODELS.spelling(name), MODELS.load(name)
        if isinstance(card, ModelCard):
            return cls(name, card)
        target = f"{card.__module__}:{card.__name__}"  # an entry point may name a network directly
        return cls(name, ModelCard(target, None, tasks=FEATURE_TASKS), UserCode.find(target, folder))

    def with_options(self, given: Settings) -> "Model":
        if self.card.options is None:
            return replace(self, options={key: literal(value) for key, value in given.items()})
        return replace(self, options=self.card.options.parse(given, "model."))

    @property
    def settings(self) -> dict[str, Any]:
        return self.options.model_dump(mode="json") if isinstance(self.options, Options) else self.options

    @property
    def portable_settings(self) -> dict[str, Any]:
        """The options with files by name alone, as results store them."""
        return self.settings | {key: file.name for key, file in self._files.items()}

    @property
    def identity(self) -> Any:
        """What decides a result and is not in the spec."""
        files = {key: file_digest(file) for key, file in self._files.items()}
        return [self.card.version, self.code and self.code.digest, files]

    @property
    def _files(self) -> dict[str, Path]:
        paths = {key: Path(value) for key, value in self.settings.items() if isinstance(value, str)}
        return {key: path for key, path in paths.items() if path.suffix and path.is_file()}

    def inputs(self, pipeline: Pipeline | None) -> dict[str, Input]:
        return self.card.inputs(pipeline, self.options) if self.card.inputs and pipeline else {}

    def build(self, problem: "Problem", spec: RunSpec) -> "Baseline":
        from evbench.baselines.base import Baseline
        from evbench.baselines.own import OwnModel

        kind = self.code.load() if self.code else resolve_name(self.card.target)
        if isinstance(kind, type) and issubclass(kind, Baseline):
            return kind(problem, spec, self.options)
        return OwnModel(kind, problem, spec, self.settings)

"""The LightningDataModule: one fold of any dataset in any representation."""

from pathlib import Path
from typing import Any, Self

from lightning import LightningDataModule

from evbench.core.settings import flatten
from evbench.core.spec import RunSpec
from evbench.data.augment import Augment
from evbench.data.batches import Batch, Loader, Position
from evbench.data.inputs import Inputs
from evbench.data.setup import open_dataset, pick_fold, set_up
from evbench.protocols.splits import Fold, Rows

__all__ = ["Batch", "DataModule"]


class DataModule(LightningDataModule):
    """Serves the folds, inputs and augmentation of `evbench run` to any Trainer.

    `settings` are those of `evbench.run`, such as `batch_size=8` or `augment={"flip": True}`. A loader
    decodes what the cache lacks when it is asked for, so fitting never opens a test sample.
    """

    def __init__(
        self,
        dataset: str = "toy-faces",
        representation: str | None = None,
        root: str | Path | None = None,
        fold: int | None = None,
        **settings: Any,
    ) -> None:
        given = flatten(settings) | {"dataset": dataset, "representation": representation}
        setup = set_up(open_dataset(given, Path(root) if root else None), given, {})
        assert setup.pipeline is not None
        self._adopt(Inputs(setup.data, {"clip": setup.pipeline}), pick_fold(setup, fold), setup.spec)

    @classmethod
    def of(cls, inputs: Inputs, fold: Fold, spec: RunSpec) -> Self:
        """The DataModule of a run that is already planned."""
        module = cls.__new__(cls)
        module._adopt(inputs, fold, spec)
        return module

    def _adopt(self, inputs: Inputs, fold: Fold, spec: RunSpec) -> None:
        super().__init__()
        self.inputs, self.fold, self.spec = inputs, fold, spec
        self.classes = inputs.data.index.classes
        self.num_classes = len(self.classes)

    @property
    def input_shape(self) -> tuple[int, ...]:
        """(T, C, H, W) of one clip."""
        self.inputs.prepare(self.fold.train[:1])
        return self.inputs.shapes(self.fold.train[:1])["clip"]

    def prepare_data(self) -> None:
        self.inputs.prepare(self.fold.known)

    def train_dataloader(self) -> Loader:
        return self.loader(self.fold.train, Augment.parse(self.spec.augment))

    def val_dataloader(self) -> Loader:
        return self.loader(self.fold.validation)

    def test_dataloader(self) -> Loader:
        return self.loader(self.fold.test)

    def predict_dataloader(self) -> Loader:
        return self.loader(self.fold.test)

    def loader(self, rows: Rows, training: Augment | None = None) -> Loader:
        if len(rows):
            self.inputs.prepare(rows)
        passes = iter(range(2**62))

        def position() -> Position:
            if (trainer := self.trainer) is None:
                return Position(next(passes))  # in a loop of one's own, each pass is an epoch
            device = trainer.strategy.root_device
            return Position(trainer.current_epoch, device, trainer.global_rank, trainer.world_size)

        keys, targets = self.inputs.keys(rows), self.inputs.data.targets[rows]
        seed = (self.spec.seed, abs(self.fold.number))
        return Loader(self.inputs.caches, keys, targets, self.spec.batch_size, position, training, seed)

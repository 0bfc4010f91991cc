"""Every component by name. Nothing is imported until it is asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from evbench.core.errors import UserError, unknown


@dataclass(frozen=True)
class Registry:
    """Maps names to `module:attr`. A name such as `timm:<name>` stands for a whole family.

    Other packages add names through the entry point group `evbench.<kind>s`.
    """

    kind: str
    built_in: Mapping[str, str]

    @cached_property
    def targets(self) -> dict[str, str]:
        plugins = {entry.name: entry.value for entry in entry_points(group=f"evbench.{self.kind}s")}
        return {**self.built_in, **{name: plugins[name] for name in sorted(plugins.keys() - self.built_in)}}

    def names(self) -> list[str]:
        return list(self.targets)

    def find(self, name: str) -> str | None:
        """The registered name that `name` means, whatever its letter case."""
        if not isinstance(name, str):
            raise UserError(
                f"Give the {self.kind} by name, not as {name!r}. Choose from: {', '.join(self.targets)}."
            )
        family, colon, _ = name.strip().lower().partition(":")
        return next((key for key in self.targets if key.lower().partition(":")[:2] == (family, colon)), None)

    def spelling(self, name: str) -> str:
        """`name` as results store it."""
        key = self.find(name)
        if key is None:
            raise unknown(self.kind, name, self.targets)
        family, colon, _ = key.partition(":")
        return family + colon + name.strip().partition(":")[2]

    def load(self, name: str) -> Any:
        target = self.targets[self.find(self.spelling(name)) or name]
        try:
            return resolve_name(target)
        except (ImportError, AttributeError) as error:
            raise UserError(f"Cannot load the {self.kind} {name!r} from {target}: {error}.") from error


TASKS = Registry(
    "task",
    {
        "fer": "evbench.tasks.classification:FER",
        "gesture": "evbench.tasks.classification:GESTURE",
        "classify": "evbench.tasks.classification:CLASSIFY",
        "retrieval": "evbench.tasks.retrieval:RETRIEVAL",
        "verification": "evbench.tasks.verification:VERIFICATION",
        "detection": "evbench.tasks.detection:DETECTION",
        "landmarks": "evbench.tasks.landmarks:LANDMARKS",
    },
)
DATASETS = Registry(
    "dataset",
    {
        "toy-faces": "evbench.datasets.toy_faces:ToyFaces",
        "toy-gestures": "evbench.datasets.toy_gestures:ToyGestures",
        "folder": "evbench.datasets.folder:Folder",
        "manifest": "evbench.datasets.manifest:Manifest",
        "nefer": "evbench.datasets.nefer:Nefer",
        "sged": "evbench.datasets.sged:Sged",
        "dvs-gesture": "evbench.datasets.dvs_gesture:DvsGesture",
        "fer2013": "evbench.datasets.fer2013:Fer2013",
        "ferplus": "evbench.datasets.ferplus:FerPlus",
        "raf-db": "evbench.datasets.raf_db:RafDb",
        "oulu-casia": "evbench.datasets.oulu_casia:OuluCasia",
        "aff-wild2": "evbench.datasets.aff_wild2:AffWild2",
        "vggface2": "evbench.datasets.vggface2:VggFace2",
        "ytf": "evbench.datasets.ytf:YouTubeFaces",
        "chokepoint": "evbench.datasets.chokepoint:ChokePoint",
        "tonic:<Name>": "evbench.datasets.tonic:Tonic",
    },
)
REPRESENTATIONS = Registry(
    "representation",
    {
        "tbr": "evbench.representations.tbr:TBR",
        "counts": "evbench.representations.counts:Counts",
        "spike-planes": "evbench.representations.spike_planes:SpikePlanes",
        "voxel": "evbench.representations.voxel:Voxel",
        "time-surface": "evbench.representations.time_surface:TimeSurface",
        "reconstruction": "evbench.learned.reconstruction:Reconstruction",
        "rgb": "evbench.representations.rgb:RGB",
    },
)
MODELS = Registry(
    "model",
    {
        "majority": "evbench.baselines.cards.clips:MAJORITY",
        "event-rate": "evbench.baselines.cards.clips:EVENT_RATE",
        "c3d": "evbench.baselines.cards.clips:C3D",
        "snn": "evbench.baselines.cards.gestures:SNN",
        "frame-lstm": "evbench.baselines.cards.gestures:FRAME_LSTM",
        "dual-flow": "evbench.baselines.cards.gestures:DUAL_FLOW",
        "mafer-base": "evbench.baselines.cards.images:MAFER_BASE",
        "mafer-cr": "evbench.baselines.cards.images:MAFER_CR",
        "mafer-cr-simplified": "evbench.baselines.cards.images:MAFER_CR_SIMPLIFIED",
        "mafer-cr-affwild2": "evbench.baselines.cards.images:MAFER_CR_AFFWILD2",
        "mafer-stage": "evbench.baselines.cards.images:MAFER_STAGE",
        "timm:<name>": "evbench.baselines.cards.images:TIMM",
        "embedding": "evbench.baselines.cards.embedding:EMBEDDING",
        "yolo": "evbench.baselines.cards.faces:YOLO",
        "constant-box": "evbench.baselines.cards.faces:CONSTANT_BOX",
        "xception": "evbench.baselines.cards.faces:XCEPTION",
        "mean-shape": "evbench.baselines.cards.faces:MEAN_SHAPE",
    },
)
PROTOCOLS = Registry(
    "protocol",
    {
        "official": "evbench.protocols.splits:official",
        "subject-kfold": "evbench.protocols.splits:subject_kfold",
        "loso": "evbench.protocols.splits:leave_one_subject_out",
        "sample-kfold": "evbench.protocols.splits:sample_kfold",
        "paper": "evbench.protocols.splits:paper",
        "same-session": "evbench.protocols.pairs:same_session",
    },
)

"""Where a run computes."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

import torch

from evbench.core.errors import UserError


@dataclass(frozen=True)
class Devices:
    accelerator: str
    indices: tuple[int, ...] = (0,)  # on the CPU, one for each process

    @classmethod
    def parse(cls, text: str) -> "Devices":
        """`auto`, `cpu`, `mps`, `cuda`, a number of devices, or GPUs as `cuda:1` or `0,1`."""
        gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
        best = "cuda" if gpus else "mps" if torch.backends.mps.is_available() else "cpu"
        setting = f"--devices {text}"
        if text == "auto" and os.environ.get("EVBENCH_DEVICES"):
            text = os.environ["EVBENCH_DEVICES"]
            setting = f"EVBENCH_DEVICES={text}"
        text = text.lower().replace(" ", "")
        if text in ("auto", "cpu", "cuda", "gpu", "mps"):
            devices = cls({"auto": best, "gpu": "cuda"}.get(text, text))
        elif re.fullmatch(r"[1-9]\d?", text):
            devices = cls(best if gpus or text == "1" else "cpu", tuple(range(int(text))))
        elif re.fullmatch(r"(cuda:)?\d+(,\d+)*,?", text):
            devices = cls("cuda", tuple(dict.fromkeys(map(int, re.findall(r"\d+", text)))))
        else:
            raise UserError(f"Cannot use {setting}. Give auto, cpu, mps, a count, or GPUs as 0,1.")
        if devices.accelerator == "cuda" and max(devices.indices) >= gpus:
            raise UserError(f"Cannot use {setting}: PyTorch finds {gpus} CUDA GPUs. Remove that setting.")
        if devices.accelerator == "mps" and not torch.backends.mps.is_available():
            raise UserError(f"Cannot use {setting}: PyTorch finds no Apple GPU. Remove that setting.")
        return devices

    @property
    def first(self) -> torch.device:
        """The one device on which every sample is scored."""
        return (
            torch.device("cuda", self.indices[0])
            if self.accelerator == "cuda"
            else torch.device(self.accelerator)
        )

    @property
    def for_lightning(self) -> int | list[int]:
        return list(self.indices) if self.accelerator == "cuda" else len(self.indices)

    @property
    def description(self) -> str:
        if self.accelerator == "cuda":
            return torch.cuda.get_device_name(self.first)
        if self.accelerator == "mps":
            return "Apple GPU (MPS)"
        info = Path("/proc/cpuinfo")
        name = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
        threads = torch.get_num_threads()
        return f"{name[1] if name else platform.machine()}, {threads} thread{'s' * (threads > 1)}"

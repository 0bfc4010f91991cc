"""What one sample costs a network: operations by NeuroBench's definitions, and latency.

Counting watches PyTorch's primitives, not layer types, so functional calls and attention count too.
"""

import re
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import snntorch
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from evbench.core.result import Cost
from evbench.nn.lif import LIF
from evbench.nn.operations import count_operations, gate_operations

Call = Callable[[], object]  # runs the network on one sample

ACTIVATION = re.compile(
    r"((leaky_|p|r)?relu6?|[cgs]?elu|silu|mish|softplus|hardswish|(hard)?(sigmoid|tanh))_?"
)
RECURRENT = re.compile(r"(lstm|gru|rnn_tanh|rnn_relu)(_cell)?")
# Operators that multiply and accumulate, to report when `count_operations` has no rule for them.
PRODUCT = re.compile(
    r"mm_?$|mv_?$|dot$|matmul|conv(?!ert)|rnn|lstm|gru|attention|trilinear|dist|fft|linalg_(?!vec)"
)
# Operators that read a matrix of parameters without any synaptic operation.
FREE = re.compile(r"add_?|cat|embedding|index|native_layer_norm|upsample.*")


class _Tally:
    """Sums over all samples, and which layers and weights the sums account for."""

    def __init__(self, module: nn.Module) -> None:
        self.names = {layer: name for name, layer in module.named_modules()}
        self.running = [module]
        self.dense = self.macs = self.accumulates = 0.0
        self.activations = self.active = 0
        self.in_recurrence = False
        self.ran, self.counted, self.unknown = {module}, set[nn.Module](), set[nn.Module]()
        self.read, self.explained = set[int](), set[int]()  # addresses of storages

    def enter(self, layer: nn.Module, _inputs: object) -> None:
        if layer in self.names:
            self.running.append(layer)
            self.ran.add(layer)

    def leave(self, layer: nn.Module, _inputs: object, output: Any) -> None:
        if layer in self.names:
            self.running.pop()
            if isinstance(layer, LIF | snntorch.SpikingNeuron):
                self.add_activations(output[0] if isinstance(output, tuple) else output)

    def add_activations(self, values: Tensor) -> None:
        self.activations += values.numel()
        self.active += int(values.bool().count_nonzero())

    def add_operator(self, name: str, arguments: Sequence[Any]) -> None:
        is_gate = self.in_recurrence and name in ("mul", "mul_")
        operations = gate_operations(*arguments) if is_gate else count_operations(name, arguments)
        storages = {_storage(value) for value in arguments if isinstance(value, Tensor)}
        self.read |= storages
        if operations or FREE.fullmatch(name):
            self.explained |= storages
        if operations:
            self.counted.add(self.running[-1])
            self.dense += operations.dense
            self.accumulates += operations.effective * operations.spiking
            self.macs += operations.effective * (not operations.spiking)
        elif PRODUCT.search(name):
            self.unknown.add(self.running[-1])

    def uncounted(self) -> list[str]:
        return [
            f"{name} ({type(layer).__name__})" if name else type(layer).__name__
            for layer, name in self.names.items()
            if layer in self.unknown or self._has_unexplained_weights(layer)
        ]

    def _has_unexplained_weights(self, layer: nn.Module) -> bool:
        """True of a layer that applies a matrix in a way that no rule saw, such as in its own kernel."""
        matrices = {
            _storage(weight) for weight in layer.parameters(recurse=False) if weight.squeeze().ndim > 1
        }
        unexplained = matrices - self.explained
        return layer not in self.counted and bool(
            unexplained if layer in self.ran else unexplained & self.read
        )


def _storage(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr() if tensor.layout == torch.strided else 0


class _Operators(TorchDispatchMode):
    def __init__(self, tally: _Tally) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.tally = tally

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with self:  # tensors made in inference mode arrive here as `linear` or `conv2d`, not as primitives
            result = func.decompose(*args, **kwargs or {})
        if result is not NotImplemented:
            return result
        self.tally.add_operator(func.overloadpacket.__name__, args)
        if func is torch.ops.aten.convolution.default and _suits_onednn(*args):
            clips, weight, bias, stride, padding, dilation, *_, groups = args
            clips = clips.to(memory_format=torch.channels_last_3d)
            return torch.mkldnn_convolution(clips, weight, bias, padding, stride, dilation, groups)
        return func(*args, **kwargs or {})


def _suits_onednn(input: Tensor, *arguments: Any) -> bool:
    """Given a single clip, PyTorch would choose a 3D convolution that is ten times slower."""
    transposed = arguments[5]
    plain = input.ndim == 5 and input.is_cpu and input.dtype == torch.float32 and not transposed
    return plain and torch.backends.mkldnn.is_available()


class _Functions(TorchFunctionMode):
    def __init__(self, tally: _Tally) -> None:
        super().__init__()
        self.tally = tally

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        with ExitStack() as stack:
            if RECURRENT.fullmatch(name):
                stack.enter_context(self._unfused_recurrence())
            result = func(*args, **kwargs or {})
        if ACTIVATION.fullmatch(name):
            self.tally.add_activations(result)
        return result

    @contextmanager
    def _unfused_recurrence(self) -> Iterator[None]:
        backends: Any = torch.backends
        before = backends.mkldnn.enabled, backends.cudnn.enabled, False
        backends.mkldnn.enabled, backends.cudnn.enabled, self.tally.in_recurrence = False, False, True
        try:
            yield
        finally:
            backends.mkldnn.enabled, backends.cudnn.enabled, self.tally.in_recurrence = before


@contextmanager
def _evaluating(module: nn.Module) -> Iterator[None]:
    modes = {layer: layer.training for layer in module.modules()}
    try:
        module.eval()
        with torch.no_grad():
            yield
    finally:
        for layer, training in modes.items():
            layer.training = training


def count_cost(module: nn.Module, calls: Sequence[Call], steps: int | None = None) -> Cost:
    """The mean over `calls`, each of which runs `module`, in any way, on one sample of `steps` time steps."""
    tally = _Tally(module)
    with (
        _evaluating(module),
        register_module_forward_pre_hook(tally.enter),
        register_module_forward_hook(tally.leave),
        sdpa_kernel(SDPBackend.MATH),
        _Functions(tally),
        _Operators(tally),
    ):
        for call in calls:
            call()
    return Cost(
        parameters=sum(parameter.numel() for parameter in module.parameters()),
        dense_macs=tally.dense / len(calls),
        effective_macs=tally.macs / len(calls),
        accumulates=tally.accumulates / len(calls),
        activation_sparsity=1 - tally.active / tally.activations if tally.activations else None,
        steps=steps,
        uncounted=tally.uncounted(),
    )


def measure_latency_ms(module: nn.Module, calls: Sequence[Call]) -> float:
    """The median time of `calls`, after one that warms up."""
    devices = {tensor.device for tensor in module.parameters() if not tensor.is_cpu}

    def seconds(call: Call) -> float:
        start = time.perf_counter()
        call()
        for device in devices:
            torch.accelerator.synchronize(device)
        return time.perf_counter() - start

    with _evaluating(module):
        seconds(calls[0])
        return 1e3 * statistics.median(map(seconds, calls))

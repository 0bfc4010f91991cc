"""The kernels compile for each class of CPU, equal the plain path, and cannot end the process."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from evbench.core.kernels import import_kernels
from tests.kernel_outputs import compute_outputs, generate_bursts

REPOSITORY = Path(__file__).parents[1]
KERNEL_MODULE_COUNT = 4
requires_avx2 = pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="no AVX2")

KERNEL_SOURCE = """
import os
from pathlib import Path
from numba import njit

@njit(cache=True)
def double(value):
    return 2 * value

def compile_kernels():
    with Path(__file__).with_name("calls.txt").open("a") as file:
        file.write(f"{os.getpid()}\\n")
    assert double(2) == 4
"""


def run_python(*arguments, **environment):
    process = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | environment,
        cwd=REPOSITORY,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    return process


@pytest.mark.parametrize(
    "cpu_name",
    [pytest.param("x86-64", marks=requires_avx2), pytest.param("haswell", marks=requires_avx2), "host"],
)
def test_kernels_equal_the_plain_path(cpu_name, tmp_path, monkeypatch):
    environment = {"EVBENCH_KERNELS": "1"}
    if cpu_name != "host":
        environment |= {
            "NUMBA_CPU_NAME": cpu_name,
            "NUMBA_CPU_FEATURES": "",
            "NUMBA_CACHE_DIR": str(tmp_path),
        }
    process = run_python("-m", "tests.kernel_outputs", tmp_path, **environment)
    assert "fallback" not in process.stderr
    if cpu_name != "host":
        assert len(list(tmp_path.rglob("*.compiled"))) == KERNEL_MODULE_COUNT

    monkeypatch.setenv("EVBENCH_KERNELS", "0")
    expected_outputs = compute_outputs(tmp_path)
    assert expected_outputs["evt3 counts"].sum() == len(generate_bursts())
    with np.load(tmp_path / "outputs.npz") as outputs:
        for name, expected in expected_outputs.items():
            assert expected.any(), name
            tolerance = 1e-4 * np.abs(expected).max() if expected.dtype.kind == "f" else 0
            np.testing.assert_allclose(outputs[name], expected, rtol=0, atol=tolerance, err_msg=name)


def test_disabled_kernels_are_never_imported(tmp_path):
    program = """
import sys, pathlib, tests.kernel_outputs
tests.kernel_outputs.compute_outputs(pathlib.Path(sys.argv[1]))
print([name for name in sys.modules if name.startswith("evbench") and "._kernels." in name])"""
    assert run_python("-c", program, tmp_path, EVBENCH_KERNELS="0").stdout == "[]\n"


@pytest.fixture
def kernel_path(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("EVBENCH_KERNELS", raising=False)
    return tmp_path / f"kernels_{tmp_path.name}.py"


def test_import_kernels_compiles_once_in_a_subprocess(kernel_path):
    kernel_path.write_text(KERNEL_SOURCE)
    assert import_kernels(kernel_path.stem).double(4) == 8
    program = f"from evbench.core.kernels import *; print(import_kernels({kernel_path.stem!r}).double(5))"
    assert run_python("-c", program, PYTHONPATH=os.pathsep.join(sys.path)).stdout == "10\n"
    (process_id,) = kernel_path.with_name("calls.txt").read_text().split()
    assert int(process_id) != os.getpid()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("    os.write(2, b'LLVM ERROR: Cannot select'); os.abort()", "exit code -6, LLVM ERROR"),
        ("    double(None)", "exit code 1"),
        ("from numba.core import removed_module", "ImportError"),
    ],
)
def test_import_kernels_survives_a_compiler_fault(kernel_path, capsys, fault, cause):
    kernel_path.write_text(KERNEL_SOURCE + fault)
    assert import_kernels(kernel_path.stem) is None
    assert import_kernels(kernel_path.stem) is None
    message = capsys.readouterr().err
    assert cause in message
    assert message.count("fallback") == 1

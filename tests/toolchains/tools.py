"""Builds and runs copies of the project with other compilers, flags and interpreters."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ON_X86 = platform.machine() == "x86_64"
QUICK_FLAGS = "-O1 -DQPOOL_UNSPECIALISED"

# The tests that exercise the kernels' answers, and those that add their memory accesses.
ANSWER_TESTS = [
    "tests/test_corner_cases.py",
    "tests/test_numbers.py",
    "tests/test_properties.py",
    "tests/test_loops.py",
    "tests/test_columns.py",
    "tests/test_segments.py",
    "tests/test_rakes.py",
]
KERNEL_TESTS = [*ANSWER_TESTS, "tests/test_indices.py", "tests/test_missing.py", "tests/test_quantization.py"]
KERNEL_TESTS += ["tests/test_permuting.py", "tests/test_planes.py", "tests/test_relay.py", "tests/test_routes.py"]
KERNEL_TESTS += ["tests/test_carrying.py", "tests/test_descents.py", "tests/test_float_pairs.py", "tests/test_rims.py"]
KERNEL_TESTS += ["tests/test_bins.py", "tests/test_powers.py", "tests/test_shuffles.py", "tests/test_unpool.py"]
KERNEL_TESTS += ["tests/test_dealing.py", "tests/test_demotion.py", "tests/test_leads.py", "tests/test_pouring.py"]
KERNEL_TESTS += ["tests/test_inlays.py", "tests/test_repeats.py", "tests/test_short_folds.py", "tests/test_sifting.py"]
KERNEL_TESTS += ["tests/test_cascading.py", "tests/test_plucking.py", "tests/test_scouts.py", "tests/test_dilation.py"]
KERNEL_TESTS += ["tests/test_glided_means.py", "tests/test_long_windows.py", "tests/test_tallies.py"]
KERNEL_TESTS += ["tests/test_direct_tallies.py"]


def tool(name):
    path = shutil.which(name)
    if path is None:
        pytest.skip(f"needs {name}; docs/development.md lists the packages")
    return path


def run(*command, cwd=None, **variables):
    """Run a command, and give its output and errors as one text."""
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "QPOOL_MAX_ISA")}
    process = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert process.returncode == 0, process.stdout[-6000:]
    return process.stdout


def copy_project(folder):
    ignored = shutil.ignore_patterns(".*", "*.so", "__pycache__", "build", "dist", "*.egg-info")
    return Path(shutil.copytree(ROOT, folder / "project", ignore=ignored))


def build(folder, **variables):
    """Build a copy of the project in place, and give its folder and the build's output."""
    project = copy_project(folder)
    return project, run(sys.executable, "setup.py", "build_ext", "--inplace", cwd=project, **variables)


def run_tests(project, *arguments, python=sys.executable, **variables):
    return run(python, "-m", "pytest", "-q", "-x", "-n", "2", *arguments, cwd=project, **variables)


def configuration(project):
    return run(sys.executable, "-c", "import qpool; qpool.show_config()", cwd=project)

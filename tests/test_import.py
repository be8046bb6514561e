"""Importing is light, chooses an instruction set, and reports the build truthfully."""

import os
import subprocess
import sys

import pytest

import qpool
from tests.safety.isolation import child_environment, linux_only

LEVELS = ["baseline", "x86_64_v3", "x86_64_v4"]
SHOW_CONFIG = "import qpool; qpool.show_config()"


def run_python(source, **variables):
    environment = child_environment()
    environment.pop("QPOOL_MAX_ISA", None)
    command = [sys.executable, "-P", "-c", source]
    return subprocess.run(command, env=environment | variables, capture_output=True, text=True, timeout=60)


def output_of(source, **variables):
    process = run_python(source, **variables)
    assert process.returncode == 0, process.stderr
    return process.stdout


def configuration(**variables):
    return dict(line.split(": ", 1) for line in output_of(SHOW_CONFIG, **variables).splitlines() if ": " in line)


@pytest.fixture(scope="module")
def default():
    return configuration()


@linux_only
def test_import_starts_no_thread():
    count = "print(len(os.listdir('/proc/self/task')))"
    before, after = output_of(f"import os, numpy; {count}; import qpool; {count}").split()
    assert after == before


def test_import_leaves_the_environment_alone():
    output_of("import os, numpy; before = dict(os.environ); import qpool; assert dict(os.environ) == before")


@pytest.mark.parametrize(
    "statement",
    [
        "import qpool",
        "import qpool; qpool.max_pool([[1, 2], [3, 4]], 2)",
        "from qpool.compat import acl, megengine, onnx, paddle, qnnpack, tflite, torch, xnnpack",
    ],
)
def test_no_optional_package_is_imported(statement):
    source = f"import sys, numpy; before = set(sys.modules); {statement}; print(*set(sys.modules) - before)"
    packages = {module.partition(".")[0] for module in output_of(source).split()}
    # Cython's modules register their shared types under names such as cython_runtime and _cython_3_1_0.
    packages = {package for package in packages if not package.startswith(("cython_", "_cython_", "_sysconfigdata"))}
    assert packages - sys.stdlib_module_names <= {"numpy", "qpool"}


def test_show_config_describes_the_build(default):
    assert default["version"] == qpool.__version__
    assert "baseline" in default["targets built"]
    assert default["target in use"] in LEVELS
    assert default["target in use"] in default["targets built"]
    assert default["OpenMP"] in {"yes", "no"}
    assert int(default["threads"]) >= 1


def test_show_config_follows_omp_num_threads():
    assert configuration(OMP_NUM_THREADS="1")["threads"] == "1"


@linux_only
def test_linux_build_has_not_lost_openmp(default):
    assert default["OpenMP"] == "yes" or os.environ.get("QPOOL_OPENMP") == "0"


@pytest.mark.parametrize("limit", LEVELS)
def test_max_isa_only_lowers_the_target(default, limit):
    expected = min(limit, default["target in use"], key=LEVELS.index)
    assert configuration(QPOOL_MAX_ISA=limit)["target in use"] == expected


def test_unknown_max_isa_is_an_error_at_import():
    message = run_python("import qpool", QPOOL_MAX_ISA="avx9000").stderr.strip().rpartition("\n")[2]
    assert message.startswith("ValueError")
    assert "QPOOL_MAX_ISA" in message
    assert "avx9000" in message

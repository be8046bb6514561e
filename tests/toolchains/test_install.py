"""Each way of installing, into a clean environment outside the checkout, on the oldest and newest supported Python."""

import sys

import pytest

from .tools import ANSWER_TESTS, QUICK_FLAGS, ROOT, copy_project, run, run_tests, tool

pytestmark = pytest.mark.slow

# These check the packaging, so they build as little as they can.
QUICK = {"QPOOL_BUILD_TARGETS": "baseline", "QPOOL_CFLAGS": QUICK_FLAGS}


def install(folder, interpreter, *requirements):
    run(interpreter, "-m", "venv", folder / "environment")
    python = folder / "environment" / "bin" / "python"
    run(python, "-m", "pip", "install", *requirements, **QUICK)
    assert "agrees with NumPy" in run(python, ROOT / "docs" / "examples" / "classifier_head.py", cwd=folder)
    files = run(python, "-m", "pip", "show", "--files", "qpool-ops")
    assert "py.typed" in files
    assert "engine.pyi" in files
    return python


def test_sdist(tmp_path):
    run(sys.executable, "-m", "build", "--sdist", "--outdir", tmp_path, copy_project(tmp_path))
    (sdist,) = tmp_path.glob("*.tar.gz")
    install(tmp_path, sys.executable, sdist)


def test_wheel_built_from_the_sdist_with_the_oldest_numpy(tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, copy_project(tmp_path), **QUICK)
    (wheel,) = tmp_path.glob("*.whl")
    python = install(tmp_path, sys.executable, wheel, "numpy==2.0.0", "hypothesis", "pytest", "pytest-xdist")
    run("rm", "-r", tmp_path / "project" / "qpool")
    run_tests(tmp_path / "project", *ANSWER_TESTS, "tests/test_arrays.py", "tests/test_lifecycle.py", python=python)


def test_git_url_on_the_newest_python(tmp_path):
    python = install(tmp_path, tool("python3.13"), f"git+{ROOT.as_uri()}", "hypothesis", "pytest", "pytest-xdist")
    project = copy_project(tmp_path)
    run("rm", "-r", project / "qpool")
    run_tests(project, *ANSWER_TESTS, "tests/test_arrays.py", "tests/test_lifecycle.py", python=python)

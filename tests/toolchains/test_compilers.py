"""The kernels under sanitizers, from clang, without OpenMP, and for instruction sets that this CPU may lack."""

from pathlib import Path

import pytest

from qpool._kernels import targets

from .tools import ANSWER_TESTS, KERNEL_TESTS, ON_X86, QUICK_FLAGS, build, configuration, run, run_tests, tool

pytestmark = pytest.mark.slow
RUNNABLE = ",".join(targets.RUNNABLE)


def test_sanitizers_find_nothing(tmp_path):
    flags = "-fsanitize=address,undefined -fno-sanitize-recover=all"
    project, _ = build(tmp_path, CC=tool("clang"), QPOOL_BUILD_TARGETS=RUNNABLE, QPOOL_CFLAGS=f"{QUICK_FLAGS} {flags}")
    runtime = run("clang", f"-print-file-name=libclang_rt.asan-{'x86_64' if ON_X86 else 'aarch64'}.so").strip()
    # Tests that measure or cap the process's memory cannot run beside the sanitizer's own, and these loops are too slow
    # for a worker's stall to outlast its work.
    run_tests(
        project,
        "--ignore=tests/safety/test_bad_arguments.py",
        "--ignore=tests/test_dask.py",
        "--ignore=tests/test_docs.py",
        "--ignore=tests/safety/test_fork.py",
        "--ignore=tests/toolchains/test_inlining.py",
        "-k",
        "not leak_nothing and not working_memory and not is_rested",
        LD_PRELOAD=runtime,
        ASAN_OPTIONS="detect_leaks=0:allocator_may_return_null=1",
    )


def test_clang_build_gives_the_same_answers(tmp_path):
    project, _ = build(tmp_path, CC=tool("clang"), QPOOL_BUILD_TARGETS=targets.RUNNABLE[-1])
    assert "OpenMP: yes" in configuration(project)
    safety = ["tests/safety/test_threads.py", "tests/safety/test_fork.py"]
    run_tests(project, *KERNEL_TESTS, *safety, "tests/toolchains/test_inlining.py")


def test_compiler_without_openmp_gives_a_serial_build_and_a_warning(tmp_path):
    """The same build takes the lane primitives in plain C, which other CPUs would."""
    compiler = tmp_path / "cc"
    compiler.write_text(f'#!/bin/sh\ncase "$*" in *-fopenmp*) exit 1;; esac\nexec {tool("clang")} "$@"\n')
    compiler.chmod(0o755)
    project, output = build(
        tmp_path, CC=str(compiler), QPOOL_BUILD_TARGETS="baseline", QPOOL_CFLAGS=f"{QUICK_FLAGS} -DQPOOL_PORTABLE_LANES"
    )
    assert "without OpenMP" in output
    assert "OpenMP: no\nthreads: 1" in configuration(project)
    run_tests(project, *ANSWER_TESTS)


@pytest.mark.skipif(not ON_X86, reason="AVX-512 is emulated with AVX2")
def test_avx512_target_on_emulated_intrinsics(tmp_path):
    if not Path("/usr/include/simde").exists():
        pytest.skip("needs SIMDe; docs/development.md lists the packages")
    flags = "-O1 -march=x86-64-v3 -Wno-psabi -include tests/toolchains/emulated_avx512.h"
    project, _ = build(tmp_path, CC=tool("clang"), QPOOL_BUILD_TARGETS="x86_64_v4", QPOOL_CFLAGS=flags)
    assert "target in use: x86_64_v4" in configuration(project)
    safety = ["tests/safety/test_bounds.py", "tests/safety/test_memory.py"]
    run_tests(project, *KERNEL_TESTS, *safety, "-k", "not leak_nothing and not working_memory")

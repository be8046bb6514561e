"""Other CPUs, under QEMU."""

import sys
import sysconfig

import pytest

from .tools import ON_X86, ROOT, run, tool

pytestmark = pytest.mark.slow
KERNELS = ROOT / "qpool" / "_kernels"
ARM_COMPILER = "aarch64-linux-gnu-gcc" if ON_X86 else "gcc"
only_x86 = pytest.mark.skipif(not ON_X86, reason="emulates an x86-64 CPU for this interpreter")


def checksums(folder, compiler, *flags, emulator=()):
    program = folder / "primitives"
    source = ROOT / "tests" / "toolchains" / "primitives.c"
    run(tool(compiler), "-O1", "-static", "-ffp-contract=off", f"-I{KERNELS}", *flags, source, "-o", program, "-lm")
    lines = run(*emulator, program).splitlines()
    assert len(lines) > 80
    return lines


def test_neon_primitives_agree_with_plain_c(tmp_path):
    neon = checksums(tmp_path, ARM_COMPILER, emulator=[tool("qemu-aarch64")] if ON_X86 else [])
    assert neon == checksums(tmp_path, "gcc", "-DQPOOL_PORTABLE_LANES")


def test_loops_compile_for_neon(tmp_path):
    run(sys.executable, "-m", "cython", "-3", f"-I{ROOT}", KERNELS / "baseline.pyx", "-o", tmp_path / "loops.c")
    includes = [f"-I{KERNELS}", f"-I{sysconfig.get_path('include')}"]
    run(tool(ARM_COMPILER), "-fsyntax-only", "-Werror=implicit-function-declaration", *includes, tmp_path / "loops.c")


@only_x86
@pytest.mark.parametrize(("cpu", "target"), [("Nehalem", "baseline"), ("Haswell", "x86_64_v3")])
def test_older_cpu_gets_its_target_and_right_answers(tmp_path, cpu, target):
    program = (
        "import numpy as np, qpool; qpool.show_config(); x = np.arange(6000, dtype='f4').reshape(60, 100) % 251;"
        "x[7, 9] = np.nan; blocks = x.reshape(30, 2, 50, 2);"
        "np.testing.assert_array_equal(qpool.max_pool(x, 2), blocks.max((1, 3)));"
        "np.testing.assert_array_equal(qpool.avg_pool(x.astype('f2'), 2), blocks.mean((1, 3)))"
    )
    # NumPy's import dies if the environment holds its BLAS to a newer CPU than the emulated one.
    output = run(tool("qemu-x86_64"), "-cpu", cpu, sys.executable, "-c", program, cwd=ROOT, OPENBLAS_CORETYPE=cpu)
    assert f"target in use: {target}\n" in output

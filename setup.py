"""Builds the engine once, and the loops once for each instruction-set target."""

import os
import platform
import tempfile
import warnings
from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

KERNELS = Path("qpool/_kernels")

# No flag here changes a value. Contraction is off because "fp32" rounding must be the same bits everywhere.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing"]
FLAGS += ["-Wno-unused-function"]  # Cython writes every specialisation of a fused function, called or not.
TARGETS = {"baseline": []}
if platform.machine() == "x86_64":
    TARGETS["x86_64_v3"] = ["-march=x86-64-v3", "-DVECTOR_BYTES=32"]
    TARGETS["x86_64_v4"] = ["-march=x86-64-v4", "-DVECTOR_BYTES=64", "-mprefer-vector-width=512"]
if "QPOOL_BUILD_TARGETS" in os.environ:
    TARGETS = {name: TARGETS[name] for name in os.environ["QPOOL_BUILD_TARGETS"].split(",")}

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
}


# Measured on gcc 12: the first of these passes adds register copies to the vector loops, and the others only take time.
GCC_FLAGS = ["-fno-tree-pre", "-fno-gcse", "-fno-gcse-after-reload"]
GCC_FLAGS += ["--param=ggc-min-expand=30"]  # Collects garbage sooner: the same code in two thirds of the memory.
if platform.machine() == "x86_64":
    GCC_FLAGS += ["-mno-stv"]  # With AVX-512, gcc otherwise steps some loops' pointers in vector registers.
OPENMP_PROBE = "#include <omp.h>\nint main(void) { return omp_get_max_threads(); }"


def extension(name: str, folder: str, flags: list[str]) -> Extension:
    depends = [*KERNELS.glob("*.pxd"), *KERNELS.glob("lanes/*.h"), *KERNELS.glob(f"{folder}/*")]
    return Extension(
        f"qpool._kernels.{name}",
        [str(KERNELS / f"{name}.pyx")],
        include_dirs=[str(KERNELS), numpy.get_include()],
        depends=sorted(map(str, depends)),
        extra_compile_args=FLAGS + flags + os.environ.get("QPOOL_CFLAGS", "").split(),
    )


class BuildKernels(build_ext):
    """Cythonizes at build time, so that an sdist holds sources only, and adds OpenMP if the compiler has it."""

    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or len(self.extensions)  # All at once, so that no core waits for the last.

    def build_extensions(self) -> None:
        from Cython.Build import cythonize

        generated = cythonize(
            self.extensions, nthreads=len(self.extensions), build_dir=self.build_temp, compiler_directives=DIRECTIVES
        )
        for declared, cythonized in zip(self.extensions, generated, strict=True):
            declared.sources = cythonized.sources
        if self.accepts(GCC_FLAGS, "int main(void) { return 0; }"):
            for declared in self.extensions:
                declared.extra_compile_args += GCC_FLAGS
        if os.environ.get("QPOOL_OPENMP") != "0" and self.accepts(["-fopenmp"], OPENMP_PROBE):
            engine = self.ext_map["qpool._kernels.engine"]
            engine.extra_compile_args.append("-fopenmp")
            engine.extra_link_args.append("-fopenmp")
        else:
            warnings.warn("qpool is being built without OpenMP, and will use one thread", stacklevel=1)
        super().build_extensions()

    def accepts(self, flags: list[str], program: str) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.c")
            source.write_text(program)
            try:
                objects = self.compiler.compile([str(source)], folder, extra_postargs=flags)
                self.compiler.link_executable(objects, "probe", folder, extra_postargs=flags)
            except (CompileError, LinkError):
                return False
        return True


if __name__ == "__main__":  # Cython's worker processes may import this file.
    setup(
        ext_modules=[
            *(extension(name, "loops", ["-fno-wrapv", *flags]) for name, flags in TARGETS.items()),
            # The step between taps can overflow when it is never taken, as with a huge dilation.
            extension("engine", "driver", ["-fwrapv", "-fno-tree-slp-vectorize"]),
        ],
        cmdclass={"build_ext": BuildKernels},
    )

"""Reports how qpool was built and what it runs on."""

from qpool._kernels import engine, targets
from qpool._version import __version__


def show_config() -> None:
    """Print the version, the instruction-set targets built and in use, and the state of threading."""
    print(f"version: {__version__}")
    print(f"targets built: {', '.join(targets.BUILT)}")
    print(f"target in use: {targets.active.name}")
    print(f"OpenMP: {'yes' if engine.OPENMP else 'no'}")
    print(f"threads: {engine.default_threads()}")

"""The compiled half: `engine` drives, and one module for each instruction-set target holds the loops."""

from qpool._kernels.forks import may_have_lost_workers

_forked = may_have_lost_workers()

from qpool._kernels import engine  # noqa: E402

if _forked:
    engine.note_earlier_fork()

"""Keep a contestant's threads on separate cores, and notice when other programs use those cores. Linux only."""

import contextlib
import os
import threading
import time
from pathlib import Path


@contextlib.contextmanager
def spread_threads(threads):
    """Give the calling thread the first core to itself, and the process's other threads the rest.

    A virtual machine's cores can differ in speed by a third for seconds on end, so every contestant gets the same one.
    Two spinning OpenMP threads that the scheduler puts on one core took 8 ms over a 0.1 ms job.
    """
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < max(threads, 2):
        yield
        return
    _place(cores[:1], cores[1:])
    try:
        yield
    finally:
        _place(cores, cores)


class ForeignLoad:
    """The mean number of cores that other programs have kept busy since this object was made."""

    def __init__(self):
        self._start, self._foreign = time.monotonic(), _foreign_seconds()

    def cores(self):
        """Call once the contestants have ended: until then their time counts as foreign."""
        return (_foreign_seconds() - self._foreign) / (time.monotonic() - self._start)


def _place(own_cores, other_cores):
    for task in map(int, os.listdir("/proc/self/task")):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(task, own_cores if task == threading.get_native_id() else other_cores)


def _foreign_seconds():
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])

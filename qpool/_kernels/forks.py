"""Notices a fork that came before qpool was imported, which the engine's own fork handler cannot see."""

import os
import sys

_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC.


def may_have_lost_workers() -> bool:
    """Whether this is a forked child that inherited libgomp, and perhaps a pool of threads that are gone.

    Must be asked before the engine is loaded, since that loads libgomp.
    """
    if sys.platform != "linux" or not os.path.exists("/proc/self/stat"):
        return False
    with open("/proc/self/stat", "rb") as stat:
        if not int(stat.read().rpartition(b")")[2].split()[6]) & _FORKED_WITHOUT_EXEC:
            return False
    with open("/proc/self/maps", "rb") as maps:
        return b"libgomp" in maps.read()

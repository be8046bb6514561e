"""The handle on a contestant's process, which is suspended except while it answers a request.

Thread pools spin after a job, each by its own rules. Suspending the process keeps them off the cores during another's
turn, and leaves each library's spinning as it is during its own.
"""

import multiprocessing
import os
import signal
import subprocess
import sys

TIMEOUT_SECONDS = 120

# Peers that cannot bind their output get it back from the heap without page faults, and every allocation may use huge
# pages, as NumPy's own do.
ALLOCATOR_TUNING = "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=4000000000:glibc.malloc.hugetlb=1"


class ContestantError(Exception):
    """A contestant raised, crashed or hung."""


class Contestant:
    def __init__(self, name, threads):
        self.name, self.threads = name, threads
        self._start()

    def ask(self, method, *arguments):
        """Call a method of the process's `Worker`."""
        self.send(method, *arguments)
        return self.receive()

    def send(self, method, *arguments):
        if self._process.poll() is not None:
            self._start()
            self.ask("load")
        self._process.send_signal(signal.SIGCONT)
        self._connection.send((method, arguments))

    def receive(self):
        if not self._connection.poll(TIMEOUT_SECONDS):
            self.close()
            raise ContestantError(f"gave no answer in {TIMEOUT_SECONDS} s")
        try:
            result, error = self._connection.recv()
        except (EOFError, ConnectionError):
            raise ContestantError(f"crashed with status {self._process.wait()}") from None
        self._process.send_signal(signal.SIGSTOP)
        if error:
            raise ContestantError(error)
        return result

    def close(self):
        self._process.kill()
        self._process.wait()
        self._connection.close()

    def _start(self):
        settings = {
            "OMP_NUM_THREADS": str(self.threads),
            "OPENBLAS_NUM_THREADS": "1",
            "GLIBC_TUNABLES": ALLOCATOR_TUNING,
        }
        self._connection, far_end = multiprocessing.Pipe()
        with far_end:
            self._process = subprocess.Popen(
                [sys.executable, "-m", f"{__package__}.worker", self.name, str(self.threads), str(far_end.fileno())],
                env=os.environ | settings,
                pass_fds=[far_end.fileno()],
                stdin=subprocess.DEVNULL,
                stderr=None if self.name == "qpool" else subprocess.DEVNULL,
                process_group=0,  # the kernel hangs up on a suspended group whose parent has died
            )

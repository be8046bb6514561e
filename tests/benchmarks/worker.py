"""The process in which one contestant runs: ``python -m tests.benchmarks.worker NAME THREADS DESCRIPTOR``."""

import pickle
import sys
import time
from multiprocessing.connection import Connection

from . import answers, arrays, contestants, cores, timing
from .contestants import Entry

SCREENING_SECONDS = 0.008
SINGLE_RUN_MICROSECONDS = 300_000  # a variant this slow is screened on its first run alone


class Worker:
    def __init__(self, name, threads):
        self.name, self.threads = name, threads
        self.module = self.plan = self.cold = None

    def load(self):
        """Import the library and return its version."""
        self.module = contestants.load(self.name)
        return self.module.version()

    def enter(self, case, path, cold):
        """Try each of the contestant's ways to do a case, and keep the fastest that gives the right answer."""
        self.plan, self.cold = None, cold
        variants = {}
        if not case.ignore_nan or self.name in contestants.IGNORE_NAN:
            variants = dict(self.module.variants(case, self.threads))
        if not variants:
            return Entry(None, None, [], [])
        x, expected = pickle.loads(path.read_bytes())
        x = arrays.aligned_copy(x)

        times, faults, refusals = {}, [], []
        for label, build in variants.items():
            try:
                microseconds, fault = self._screen(build(x), case, expected)
            except Exception as error:  # each library has its own way to say "unsupported"
                (faults if self.name == "qpool" else refusals).append(f"{label}: {error!r:.300}")
                continue
            if fault:
                faults.append(f"{label}: {fault}")
            else:
                times[label] = microseconds

        best = min(times, key=times.get, default=None)
        if best:
            # Built again, since a plan kept alive would have spun its threads while the others were screened.
            self.plan = variants[best](x)
            if times[best] < SINGLE_RUN_MICROSECONDS:
                self.plan.run()  # start its threads now, or they would inherit the caller's single core
        return Entry(best, times.get(best), faults, refusals)

    def sample(self):
        with cores.spread_threads(self.threads):
            return timing.sample(self.plan.run, cold=self.cold)

    def _screen(self, plan, case, expected):
        """A rough time for a plan, and what is wrong with its answer."""
        start = time.perf_counter()
        returned = plan.run()
        microseconds = (time.perf_counter() - start) * 1e6
        if microseconds < SINGLE_RUN_MICROSECONDS:
            with cores.spread_threads(self.threads):
                microseconds = timing.sample(plan.run, SCREENING_SECONDS, self.cold)
        if plan.read is None:
            return microseconds, None
        if plan.counts_padding:
            expected = answers.counting_padding(case, expected)
        return microseconds, answers.find_fault(case, plan.read(returned), expected, strict=self.name == "qpool")


def serve(worker, connection):
    """Answer each (method, arguments) with (result, error), until the connection closes."""
    while True:
        try:
            method, arguments = connection.recv()
        except EOFError:
            return
        try:
            connection.send((getattr(worker, method)(*arguments), None))
        except Exception as error:
            connection.send((None, repr(error)))


if __name__ == "__main__":
    serve(Worker(sys.argv[1], int(sys.argv[2])), Connection(int(sys.argv[3])))

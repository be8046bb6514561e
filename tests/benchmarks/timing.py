"""The timing loop. `timeit` adds some 20 ns a call and turns the garbage collector off."""

import functools
import statistics
import time
import timeit

BATCH_SECONDS = 0.001
SAMPLE_SECONDS = 0.02
COLD_CALLS = 3


@functools.cache
def _ballast(megabytes):
    return bytearray(b"\1") * (megabytes * 1_000_000)


def sample(call, seconds=SAMPLE_SECONDS, cold=0):
    """Microseconds a call: the median over short batches, after a warm-up that refills caches and wakes threads.

    With `cold`, each call is instead timed by itself, after so many megabytes have been read to empty the caches.
    """
    if cold:
        return statistics.median(timeit.repeat(call, lambda: _ballast(cold).find(0), number=1, repeat=COLD_CALLS)) * 1e6
    timer = timeit.Timer(call)
    calls, spent = 1, 0.0
    while spent < seconds / 4:
        elapsed = timer.timeit(calls)
        spent += elapsed
        if elapsed < BATCH_SECONDS / 2:
            calls *= 2
    batches = []
    while sum(batches) < seconds:
        batches.append(timer.timeit(calls))
    return statistics.median(batches) / calls * 1e6


def interleave(calls, rounds, seconds=SAMPLE_SECONDS, cold=0):
    """The median microseconds of each call, timed in turn within this process."""
    samples = [[sample(call, seconds, cold) for call in calls] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def after_pauses(calls, rounds, seconds):
    """The median microseconds of each call, made once after each pause."""
    samples = [[timeit.timeit(call, lambda: time.sleep(seconds), number=1) for call in calls] for _ in range(rounds)]
    return [statistics.median(column) * 1e6 for column in zip(*samples, strict=True)]

"""The timing loop. `timeit` adds some 20 ns a call and turns the garbage collector off."""

import statistics
import time
import timeit

BATCH_SECONDS = 0.001
SAMPLE_SECONDS = 0.02


def sample(call, seconds=SAMPLE_SECONDS):
    """Microseconds a call: the median over short batches, after a warm-up that refills caches and wakes threads."""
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


def interleave(calls, rounds, seconds=SAMPLE_SECONDS):
    """The median microseconds of each call, timed in turn within this process."""
    samples = [[sample(call, seconds) for call in calls] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def after_pauses(calls, rounds, seconds):
    """The median microseconds of each call, made once after each pause."""
    samples = [[timeit.timeit(call, lambda: time.sleep(seconds), number=1) for call in calls] for _ in range(rounds)]
    return [statistics.median(column) * 1e6 for column in zip(*samples, strict=True)]

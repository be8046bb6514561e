"""A small plan goes without workers while they lose. The times here are made up, so nothing depends on a clock."""

import itertools

import pytest

from qpool._kernels import engine


def play(trial, runs, alone, shared):
    """Give the time of all the runs, against that of the better way. A first run alone takes twice as long."""
    total, was_shared = 0, False
    for time_shared in itertools.islice(itertools.cycle(shared), runs):
        is_shared = not trial.alone_for
        time = time_shared if is_shared else alone * (1 + was_shared)
        (trial.note_shared if is_shared else trial.note_alone)(time)
        total, was_shared = total + time, is_shared
    return total / runs / min(alone, sum(shared) / len(shared))


def test_the_first_runs_are_shared():
    trial = engine.Trial()
    for _ in range(50):
        assert not trial.alone_for
        trial.note_shared(10**6)


@pytest.mark.parametrize("shared", [[3000], [5500], [6500], [12_000], [3000, 3000, 9000]], ids=str)
def test_many_runs_take_about_the_time_of_the_better_way(shared):
    assert play(engine.Trial(), 20_000, 6000, shared) < 1.03


def test_it_follows_a_machine_that_changes():
    trial = engine.Trial()
    for alone, shared in [(6000, 4000), (6000, 9000), (6000, 4000), (14_000, 8000), (3000, 4000), (6000, 4000)]:
        play(trial, 2500, alone, [shared])
        assert play(trial, 5000, alone, [shared]) < 1.02

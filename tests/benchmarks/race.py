"""Run the contestants over the cases, in interleaved rounds."""

import contextlib
import pickle
import statistics
import sys
import tempfile
from pathlib import Path

from . import answers, arrays
from .contestants import PEERS
from .process import Contestant, ContestantError

# A peer this far behind the best peer sits out the rest: on its rough time, then after the first round.
DROP_FACTORS = (20, 3)


def race(cases, peers, threads, rounds, cold):
    """Return one result a case, and the version of each contestant that could be imported.

    A result maps contestants to their "microseconds", chosen "variants", "faults" and "refusals".
    """
    with contextlib.ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "case.pickle"
        field = [
            stack.enter_context(contextlib.closing(Contestant(name, threads))) for name in ("qpool", "floor", *peers)
        ]
        versions = _load(field)
        field = [contestant for contestant in field if contestant.name in versions]
        results = []
        for number, case in enumerate(cases, 1):
            if sys.stderr.isatty():
                print(f"\x1b[K{number}/{len(cases)} {case.name}", end="\r", file=sys.stderr)
            x = arrays.random_input(case)
            path.write_bytes(pickle.dumps((x, answers.expect(case, x)), pickle.HIGHEST_PROTOCOL))
            results.append({"case": case.name, "threads": threads, **_race_case(case, path, field, rounds, cold)})
    return results, versions


def _load(field):
    for contestant in field:
        contestant.send("load")
    versions = {}
    for contestant in field:
        try:
            versions[contestant.name] = contestant.receive()
        except ContestantError as error:
            if contestant.name not in PEERS:
                sys.exit(f"cannot load {contestant.name}: {error}")
            print(f"leaving out {contestant.name}: {error}", file=sys.stderr)
    return versions


def _race_case(case, path, field, rounds, cold):
    variants, microseconds, faults, refusals = {}, {}, {}, {}
    for contestant in field:
        name = contestant.name
        try:
            variants[name], microseconds[name], faults[name], refusals[name] = contestant.ask("enter", case, path, cold)
        except ContestantError as error:
            faults[name] = [str(error)]

    running = [contestant for contestant in field if variants.get(contestant.name)]
    samples = {contestant.name: [] for contestant in running}
    for number in range(rounds):
        if number < len(DROP_FACTORS):
            running = _within(DROP_FACTORS[number], running, microseconds)
        for contestant in running[:: -1 if number % 2 else 1]:
            name = contestant.name
            try:
                samples[name].append(contestant.ask("sample"))
                microseconds[name] = statistics.median(samples[name])
            except ContestantError as error:
                faults[name].append(str(error))
                running.remove(contestant)
                del microseconds[name]

    columns = {"microseconds": microseconds, "variants": variants, "faults": faults, "refusals": refusals}
    return {key: {name: value for name, value in column.items() if value} for key, column in columns.items()}


def _within(factor, running, microseconds):
    """Leave out the peers that take more than `factor` times as long as the best peer."""
    best = min((microseconds[each.name] for each in running if each.name in PEERS), default=0)
    return [each for each in running if each.name not in PEERS or microseconds[each.name] <= factor * best]

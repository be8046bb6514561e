"""Time qpool beside its peers, each at its best in a process of its own, and check every answer.

Needs Linux. Exits with status 1 if qpool fails a case. QPOOL_MAX_ISA in the environment reaches qpool alone.
"""

import argparse
import json
import platform
import re
import sys
from pathlib import Path

import numpy as np

from . import cases, cores, drawn, report
from .contestants import PEERS
from .race import race

DRAWN_CASES, DRAWN_MODULES = 200, 1000


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    add = parser.add_argument
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--sweep", action="store_true", help="run the awkward shapes of sweep.csv instead of cases.csv")
    mode("--drawn", type=int, metavar="SEED", help=f"run {DRAWN_CASES} shapes drawn at random instead")
    mode("--modules", type=int, metavar="SEED", help=f"race {DRAWN_MODULES} random modules of PyTorch, on one thread")
    mode("--limits", action="store_true", help="measure call overhead, scaling, memory and automatic threading")
    mode("--load", type=Path, metavar="FILE", help="report the results saved by --json, and time nothing")
    add("--only", default="", metavar="REGEX", help="the cases to run; with --limits, the sections")
    add("--threads", type=positive, nargs="+", default=[1, 2], metavar="N", help="thread counts (default: 1 2)")
    add("--peers", nargs="*", choices=PEERS, metavar="PEER", help=f"some or none of: {', '.join(PEERS)} (default: all)")
    add("--rounds", type=positive, default=7, help="interleaved rounds a case (default: 7)")
    add("--cold", type=positive, default=0, metavar="MB", help="read so much before each call, to empty the caches")
    add(
        "--against",
        type=Path,
        metavar="FILE",
        help="reuse the peers' times saved by --json; time only those in --peers",
    )
    add("--json", type=Path, metavar="FILE", help="save every contestant's time and chosen variant")
    add("--chart", type=Path, metavar="FILE", help="draw the ratios, as SVG or PNG")
    arguments = parser.parse_args()
    if (arguments.limits or arguments.modules is not None) and (arguments.json or arguments.chart or arguments.against):
        parser.error("--limits and --modules only print: they take no --json, --chart or --against")
    if arguments.cold and (arguments.limits or arguments.against):
        parser.error("--cold does not go with --limits or --against")
    if arguments.peers is None:
        arguments.peers = [] if arguments.against else PEERS
    return arguments


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def measure(arguments):
    if arguments.drawn is None:
        offered = cases.load("sweep.csv" if arguments.sweep else "cases.csv")
    else:
        offered = drawn.draw(arguments.drawn, DRAWN_CASES)
    selected = [case for case in offered if re.search(arguments.only, case.name)]
    if not selected:
        sys.exit(f"no case matches {arguments.only!r}")
    run = {"machine": report.machine(), "cold": arguments.cold, "versions": {}, "results": []}
    load = cores.ForeignLoad()
    for threads in arguments.threads:
        results, versions = race(selected, arguments.peers, threads, arguments.rounds, arguments.cold)
        run["results"] += results
        run["versions"] |= versions
    run["foreign_load"] = round(load.cores(), 2)
    run["versions"] |= {"numpy": np.__version__, "python": platform.python_version()}
    return run


def borrow_times(run, earlier):
    """Fill in the peers that this run did not time, and qpool's earlier time, from an earlier run."""
    saved = {(result["case"], result["threads"]): result["microseconds"] for result in earlier["results"]}
    for result in run["results"]:
        times = saved.get((result["case"], result["threads"]), {})
        for name, time in times.items():
            if name in PEERS:
                result["microseconds"].setdefault(name, time)
        if "qpool" in times:
            result["microseconds"]["earlier qpool"] = times["qpool"]
    run["versions"] = earlier["versions"] | run["versions"]


def main():
    arguments = parse_arguments()
    if arguments.limits:
        from . import limits

        limits.print_all(arguments.only, arguments.threads, arguments.rounds)
        return 0
    if arguments.modules is not None:
        from . import modules

        modules.print_all(arguments.modules, DRAWN_MODULES, arguments.rounds, arguments.cold)
        return 0

    earlier = json.loads(arguments.against.read_text()) if arguments.against else None
    run = json.loads(arguments.load.read_text()) if arguments.load else measure(arguments)
    if earlier:
        borrow_times(run, earlier)
        run["against"] = arguments.against.name
    print(report.markdown(run))
    if arguments.json:
        arguments.json.write_text(json.dumps(run, indent=1) + "\n")
    if arguments.chart:
        from . import chart

        chart.draw(run, arguments.chart)
    return int(any("qpool" in result["faults"] for result in run["results"]))


if __name__ == "__main__":
    sys.exit(main())

"""Results as Markdown."""

import platform
import statistics
from pathlib import Path

from .contestants import PEERS

QUIET_LOAD = 0.15  # cores


def machine():
    """The CPU's model name."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{names[0]}, {len(names)} CPUs" if names else platform.machine()


def fastest_peer(result):
    """The name and microseconds of a result's fastest peer, or two Nones."""
    times = [(name, time) for name, time in result["microseconds"].items() if name in PEERS]
    return min(times, key=lambda pair: pair[1], default=(None, None))


def speedup(result):
    """How many times faster than the fastest peer qpool ran, or None if either has no time."""
    return _divide(fastest_peer(result)[1], result["microseconds"].get("qpool"))


def by_threads(results):
    groups = {}
    for result in results:
        groups.setdefault(result["threads"], []).append(result)
    return groups


def threads_label(threads):
    return "1 thread" if threads == 1 else f"{threads} threads"


def table(header, rows, text_columns=(0,)):
    """A Markdown table, padded to read well in a terminal too."""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * (width - 1) + ("-" if index in text_columns else ":") for index, width in enumerate(widths)]
    aligners = [str.ljust if index in text_columns else str.rjust for index in range(len(header))]
    lines = [
        " | ".join(align(cell, width) for cell, width, align in zip(row, widths, aligners, strict=True))
        for row in (header, rule, *rows)
    ]
    return "\n".join(f"| {line} |" for line in lines)


def format_time(microseconds):
    if microseconds is None:
        return "-"
    return f"{microseconds:.{2 if microseconds < 10 else 1 if microseconds < 1000 else 0}f}"


def format_ratio(ratio):
    return "-" if ratio is None else f"{ratio:.2f}x"


def markdown(run):
    """One table a thread count, then the machine and the versions."""
    parts = []
    for threads, results in by_threads(run["results"]).items():
        parts += [f"### {threads_label(threads)}", _results_table(results), _summary(results), _faults(results)]
    parts.append("Ratio is the fastest peer's time over qpool's. The floor is one read of the input on one thread.")
    if run["foreign_load"] > QUIET_LOAD:
        parts.append(f"**Unreliable:** other programs kept {run['foreign_load']} cores busy during this run.")
    if run.get("cold"):
        parts.append(f"Each call came after reading {run['cold']} MB of other memory.")
    if "against" in run:
        parts.append(f"Peers not timed in this run are taken from {run['against']}.")
    versions = "; ".join(f"{name} {version}" for name, version in run["versions"].items() if version)
    parts.append(f"{run['machine']}. {versions}.")
    return "\n\n".join(filter(None, parts))


def _results_table(results):
    header = ["case", "qpool µs", "fastest peer", "peer µs", "ratio", "qpool / floor"]
    compared = any("earlier qpool" in result["microseconds"] for result in results)
    rows = []
    for result in results:
        times = result["microseconds"]
        own = times.get("qpool")
        peer, peer_time = fastest_peer(result)
        row = [result["case"], format_time(own), peer or "-", format_time(peer_time), format_ratio(speedup(result))]
        row.append(format_ratio(_divide(own, times.get("floor"))))
        if compared:
            row.append(format_time(times.get("earlier qpool")))
        rows.append(row)
    return table([*header, "earlier qpool µs"] if compared else header, rows, text_columns=(0, 2))


def _summary(results):
    ratios = {result["case"]: speedup(result) for result in results if speedup(result)}
    if not ratios:
        return None
    worst = min(ratios, key=ratios.get)
    return (
        f"Geometric mean {format_ratio(statistics.geometric_mean(ratios.values()))} over {len(ratios)} of "
        f"{len(results)} cases; minimum {format_ratio(ratios[worst])} ({worst})."
    )


def _faults(results):
    return "\n".join(
        f"- Excluded from {result['case']}: {name} ({fault})"
        for result in results
        for name, faults in result["faults"].items()
        for fault in faults
    )


def _divide(numerator, denominator):
    return numerator / denominator if numerator and denominator else None

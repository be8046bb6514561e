"""The chart of qpool's speed against the fastest peer."""

import statistics

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from . import report

STYLES = (("#0b63b6", "o"), ("#e07b00", "D"), ("#2a9158", "s"), ("#8d4bb0", "^"))


def draw(run, path):
    """Save one row a case and one marker a thread count, on a logarithmic axis."""
    series = {
        threads: {result["case"]: report.speedup(result) for result in results if report.speedup(result)}
        for threads, results in report.by_threads(run["results"]).items()
    }
    series = {threads: ratios for threads, ratios in series.items() if ratios}
    if not series:
        raise SystemExit("nothing to chart: no case has a time for both qpool and a peer")
    names = list(dict.fromkeys(name for ratios in series.values() for name in sorted(ratios, key=ratios.get)))

    figure = Figure(figsize=(8, 1.5 + 0.22 * len(names)), layout="constrained")
    axes = figure.subplots()
    for index, (threads, ratios) in enumerate(series.items()):
        color, marker = STYLES[index % len(STYLES)]
        label = f"{report.threads_label(threads)}: geometric mean {statistics.geometric_mean(ratios.values()):.1f}x"
        rows = [names.index(name) for name in ratios]
        axes.plot(list(ratios.values()), rows, marker, color=color, markersize=6 if index == 0 else 4.5, label=label)

    axes.axvline(1, color="#333333", linewidth=1, zorder=1.8)
    axes.set_xscale("log")
    axes.set_xlim(min(axes.get_xlim()[0], 0.8), max(axes.get_xlim()[1], 2.2))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_xlabel(f"fastest peer's time / qpool's time ({run['machine']})")
    axes.set_yticks(range(len(names)), names, fontsize=9)
    axes.set_ylim(-0.7, len(names) - 0.3)
    axes.grid(color="#e8e8e8")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)

    # No date and no random identifiers, so the same results give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "qpool"}):
        figure.savefig(path, metadata={"Date": None})

"""Chooses the route of an argmax, by an estimate of the time that each would take."""

import math
from collections.abc import Iterator, Sequence

from qpool._kernels import engine, targets
from qpool._kernels.targets import Target
from qpool._planning.geometry import ceil_div, round_up
from qpool._planning.grid import EXTRA, INDEX, SOURCE, TARGET, Axis, C, D, Grid, H, P, W
from qpool._planning.routes import MOST_VECTOR_TAPS, UNBINNED, UNTURNED, Groups, Route, Sizes, has_short_labels

# Nanoseconds, fitted to the times of every route on thousands of random shapes, on Zen 3 to Zen 5.
_TILE, _BOX, _LISTED = 250, 60, 1.6  # The last is for each tap in a box's list.
_TAP, _LABELLED_TAP, _STRIDED_TAP = 0.53, 0.66, 0.47  # For a vector. The last is for each unit of the stride.
_SQUARE_OF_TAPS = 1.6  # All four of a halving.
_GATHERED, _BINNED, _SCALAR = 0.25, 0.4, 2.5  # For an element.
_SUNDRY, _SUNDRY_TAP = 3.5, 0.6  # A window whose line fills no vector, and each of its taps.
_BIN = 3  # Entering a row that is a bin, or a vector of bins.
_RESULT = 1.5  # Storing a vector of values and indices ...
_INTERLEAVED, _SCATTERED = 1, 2  # ... and then each of them by itself: among a few channels, or farther apart.
_RUN, _LONG_RUN, _WINDOW = 1, 0.5, 12  # Lengthwise: a vector, one of four abreast, and finding the best of the lanes.
_TURNED, _COPIED = 1.25, 0.42  # Transposing 64 bytes, and copying an element that cannot be.
_FAR_LINE, _FAR_TURNED, _FAR_PIECE = 1, 1.3, 0.2  # Out of cache: reading 64 bytes, turning them back, and a jump.

_FAR = 8_000_000  # Bytes. The costs of being out of cache grow until the arrays have this many.
_DETOUR = 1.1  # Another route must be clearly better than one pass in place.


def best_route(grid: Grid, order: Sequence[int], sizes: Sizes, threads: int, vectorised: bool) -> Route:
    """`order` has the pooled axes, from the fastest in the order that breaks ties."""
    active, narrower = targets.active, targets.narrower()
    plain = Route(grid, sizes, (grid.has_ragged_lines(sizes.lane) and narrower) or active, [order])
    plain.cut(threads)
    offered = (
        route for target in (active, narrower) if target and vectorised for route in _detours(plain, order, target)
    )
    return _cheapest([plain, *(route for route in offered if route.cut(threads))])


def _cheapest(routes: list[Route]) -> Route:
    if len(routes) == 1:
        return routes[0]
    return min(routes, key=lambda route: _cost(route) * (1 if route is routes[0] else _DETOUR))


def _detours(plain: Route, order: Sequence[int], target: Target) -> Iterator[Route]:
    grid, sizes, axes, lanes = plain.grid, plain.sizes, plain.grid.axes, target.vector_bytes // plain.sizes.lane
    if sizes.position == 8 and _run(grid, order) >= lanes:
        yield Route(grid, sizes, target, [order], lengthwise=True)
    groupings: list[Groups] = []
    # Between passes, the labels of adaptive windows count from the start of the axis.
    if has_short_labels(grid) or not any(axis.windows.adaptive for axis in axes):
        worth_a_pass = [axes[number].overlapping or axes[number].piece >= lanes for number in order]
        cuts = [place for place in (1, 2) if worth_a_pass[place] and axes[order[place - 1]].piece > 1]
        groupings += [[order[:place], order[place:]] for place in cuts]
        groupings += [[[number] for number in order]] * (len(cuts) == 2)
    yield from (Route(grid, sizes, target, groups) for groups in groupings)
    if lanes < plain.lanes:
        yield Route(grid, sizes, target, [order])
    for turned in (P, D, H, W):
        if grid.channels < lanes <= axes[turned].windows.outputs and not axes[turned].windows.adaptive:
            yield from (Route(grid, sizes, target, groups, turned) for groups in [[order], *groupings * (turned == P)])


def _run(grid: Grid, order: Sequence[int]) -> int:
    """Give the taps that are evenly spaced, in memory and in the index, even in the most clipped window."""
    run, step, weight = 1, grid.axes[order[0]].strides[SOURCE], grid.axes[order[0]].strides[INDEX]
    for axis in (grid.axes[number] for number in order):
        windows = axis.windows
        if (axis.strides[SOURCE], axis.strides[INDEX], windows.dilation) != (run * step, run * weight, 1):
            break
        clipped = 2 if windows.adaptive else max(windows.before, windows.overrun)
        run *= max(min(windows.kernel, windows.size) - clipped, 1)
    return run


def _cost(route: Route) -> float:
    grid = route.grid
    tile = [ceil_div(axis.windows.outputs, axis.tiles) for axis in grid.axes]
    results = math.prod(tile) * (route.sizes.element + route.sizes.position)
    far = min(grid.tiles * (route.input_bytes(tile) + results) / _FAR, 1)
    cost = _TILE + _FAR_LINE * far * route.input_bytes(tile) / 64
    inner = [None, *route.inner_axes(), None] if route.turned == UNTURNED else [route.turned] * 4
    for number, (group, extent) in enumerate(zip(route.groups, grid.extents(tile, route.groups)[1:], strict=True)):
        taps = math.prod(_mean_taps(grid.axes[each]) for each in group)
        lists = 0 if route.lengthwise else 1 + (route.binned[number] != UNBINNED)
        cost += (_BOX + _LISTED * lists * taps) * math.prod(1 + _clipped(route, each) for each in group)
        if route.lengthwise:
            run, gathers = _run(grid, group), grid.axes[group[0]].strides[SOURCE] != route.sizes.element
            vectors = taps / run * ceil_div(run, route.lanes)
            abreast = run >= engine.ABREAST * route.lanes and not gathers
            vector = _LONG_RUN if abreast else _RUN + _GATHERED * route.lanes * gathers
            cost += math.prod(extent) * (_WINDOW + vector * vectors)
        else:
            cost += _pass_cost(route, group, extent, taps, read_along=inner[number], written_along=inner[number + 1])
    if route.turned != UNTURNED:
        cost += sum(_turning_cost(route, tile, operand, far) for operand in (SOURCE, TARGET, EXTRA))
    return cost * grid.tiles


def _clipped(route: Route, number: int) -> float:
    """Give the windows of an average tile that are boxes of their own, along one axis."""
    axis = route.grid.axes[number]
    runs = min(axis.runs, 2 * axis.piece) if axis.windows.dilation > 1 else axis.runs  # Many lose the same taps.
    return 0 if number in route.binned else (runs - 1) / axis.tiles


def _mean_taps(axis: Axis) -> float:
    """Clipped windows have about three quarters of the taps."""
    windows = axis.windows
    if windows.adaptive:
        return windows.mean_bin
    return min(windows.most_taps, windows.kernel * (1 - min(windows.borders / windows.outputs, 1) / 4))


def _pass_cost(
    route: Route,
    group: Sequence[int],
    extent: list[int],
    taps: float,
    read_along: int | None,
    written_along: int | None,
) -> float:
    """`read_along` and `written_along` are the contiguous axes of the pass's buffers, or None for the arrays.

    In an array, the innermost axis that fills a vector takes its like windows, and the next takes the rest.
    """
    cost, left, wide = 0.0, float(math.prod(extent)), route.sizes.lane == 8
    for number in (C, W, H, D, P) if read_along is None else [read_along]:
        axis = route.grid.axes[number]
        length = extent[number] - _clipped(route, number) * (number in group)
        if length < route.lanes or taps > MOST_VECTOR_TAPS:
            continue
        stored_in_line = math.prod(extent[number + 1 :]) == 1 if written_along is None else number == written_along
        step = abs(axis.strides[SOURCE]) // route.sizes.element * (axis.windows.stride if number in group else 1)
        if group != route.groups[0]:
            search = taps * _LABELLED_TAP
        elif number in route.binned:
            search = taps / _mean_taps(axis) * axis.piece * _BINNED * route.lanes + _BIN
        elif step == 1 or number == route.turned:
            search = taps * _TAP
        elif step == 2 and taps == 4 and stored_in_line:
            search = _SQUARE_OF_TAPS
        elif step <= (2 if wide else 4) and route.grid.dense:
            search = taps * _STRIDED_TAP * step
        else:
            search = taps * _GATHERED * route.lanes
        vectors = left / extent[number] * math.ceil(length / route.lanes)
        scattering = 0 if stored_in_line else _INTERLEAVED if number == W else _SCATTERED
        cost += vectors * (search + _RESULT + scattering * route.lanes)
        cost += left / extent[number] * _BIN * any(each in route.binned for each in group)
        left *= 1 - length / extent[number]
    if route.turned != UNTURNED and cost:
        return cost + left * (taps + 1) * _GATHERED
    return cost + left * (_SUNDRY + taps * (_SUNDRY_TAP if taps <= MOST_VECTOR_TAPS else _SCALAR))


def _turning_cost(route: Route, tile: list[int], operand: int, far: float) -> float:
    """Each lane holds some spans that are contiguous in the array, and short ones cannot be transposed by vectors."""
    axes, turned, count = route.grid.axes, route.turned, tile[route.turned]
    size = route.sizes.position if operand == EXTRA else route.sizes.element
    width = (route.target if operand == EXTRA else route.turner).vector_bytes
    extent = route.lane_extents(tile)[0 if operand == SOURCE else -1]
    step = axes[turned].strides[operand] * (axes[turned].windows.stride if operand == SOURCE else 1)
    span = size
    for number in (C, W, H, D):
        if extent[number] > 1 and axes[number].strides[operand] != span:
            break
        span *= extent[number]
    spans, vectors = math.prod(extent) * size / span, ceil_div(count * size, width)
    if step == span == size:
        return _TURNED * spans * vectors / 2
    if span < engine.SQUARE_BYTES and not (span >= engine.FEWEST_TURNED * size and step == span and spans == 1):
        return _COPIED * math.prod(extent) * count
    moved = spans * round_up(span, engine.SQUARE_BYTES) / size * vectors
    distant = _FAR_TURNED * moved * width / 64 * (operand != SOURCE) + _FAR_PIECE * spans * count * (step > 2 * span)
    return _TURNED * moved * math.sqrt(width / 64) + far * distant

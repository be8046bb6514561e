"""Changes to the planner's measured thresholds, so that small arrays take the paths of others."""

import contextlib

import pytest

NO_RIMS = {"stages.plan_rimmed": lambda *_: None}  # A loop that is forced should take its own borders.
NO_PERMUTING = {f"passes.{loop}_cost": lambda *_: 1e9 for loop in ("comb", "rake", "sheet")}
NO_PLUCKING = {"choosing.plucked_lanes": lambda *_: 0}
NO_CASCADING = {"cascades.can_cascade": lambda *_: False}
NO_TALLYING = {f"passes.{kind}_cost": lambda *_: 1e9 for kind in ("tally", "direct")}
IN_PLACE = {"costing._TURNING": 1e9, **NO_PERMUTING, **NO_PLUCKING, **NO_CASCADING, **NO_RIMS}
UNTURNED = {**IN_PLACE, **NO_TALLYING}
NO_POURING = {"pouring._can_pour": lambda *_: False, **NO_CASCADING}
POURING = {"pouring._is_best_whole": lambda *_: True, "passes.loop_for_whole_windows": lambda *_: None, **UNTURNED}
UNLED = {"pouring._pours_with_lead": lambda *_: False}  # As on any CPU but Zen 5.
CASCADING = {"cascades.cascade_cost": lambda *_: 0, "costing._TURNING": 1e9, **NO_PERMUTING, **NO_RIMS}
POURING_ROWS = {"pouring._is_best_whole": lambda *_: False, "pouring._folds_as_one_block": lambda *_: False, **UNTURNED}
PREFETCHING = {"fetching.prefetching_threads": lambda *_: 2}
NO_PREFETCHING = {"fetching.prefetching_threads": lambda *_: 0}
NEAR = {"fetching.prefetches_near": lambda *_: True}
FAR = {"fetching.prefetches_near": lambda *_: False}
COMBING = {"passes.comb_cost": lambda *_: -1e9, **NO_RIMS}
PLUCKING = {"costing._PLUCKING": 0, **NO_RIMS}
SCOUTING = {"indices._STREAMED": 0, "indices.gains_by_scout": lambda _: True}
WIDEST_READS = {"choosing._only_reads": lambda _: False}
SINGLY = {"fetching.reads_singly": lambda *_: True, **WIDEST_READS}
GROUPED = {"fetching.reads_singly": lambda *_: False, **WIDEST_READS}
TALLYING = {"passes.tally_cost": lambda *_: -1e4, **IN_PLACE}
DIRECT = {"passes.direct_cost": lambda *_: -1e4, **IN_PLACE}
BRUSHING = {"passes.brush_cost": lambda *_: -1e4, **IN_PLACE}
SHORT_TALLIES = {"tallies._LONG_ROW": 8, "tallies._SHORT_ROW": 8, "tallies._TILE_WINDOWS": 1}
SMALL_TILES = {
    "sizing._TILE_INPUT": 4096,
    "sizing._TILE_BUFFER": 512,
    "sizing._TALL_BUFFER": 4096,
    "sizing._SWEPT_ROWS": 4096,
    "sizing._TURNED_INPUT": 1024,
    "sizing._TURNED_ROW": 16,
    "sizing._LONG_LINE": 128,
    "sizing._SEGMENTS_LINE": 256,
}
TUNINGS = {
    "free_starts": {"costing._GUARDED": 0, "costing._COMBED": 0},
    "turning": {"costing._TURNING": 0, **NO_RIMS},
    "unturned": UNTURNED,
    "small_tiles": SMALL_TILES,
    "small_turned_tiles": {"costing._TURNING": 0, **NO_RIMS, **SMALL_TILES},
    "staging": {"stages._MOST_READINGS": 0, "stages._LEAST_SHARE": 0},
    "rimming": {"rims._SPLITTING": 1e-12, "rims._WIDE_PIXEL": 2**62},
    "running": {"grid._UNCACHED": 0, "fitting._IN_ORDER": 1e-9, "fitting._SMALL_WINDOW": 0, **NO_POURING},
    "one_stream": {"fetching.reads_two_streams": lambda *_: False},
    "two_streams": {"fetching.reads_two_streams": lambda *_: True, "grid._UNCACHED": 0, **SINGLY},
    "combing": COMBING,
    "combing_near": {**COMBING, **NEAR},
    "combing_far": {**COMBING, **FAR},
    "raking": {"passes.rake_cost": lambda *_: -1e9, **NO_RIMS},
    "sheeting": {"passes.sheet_cost": lambda *_: -1e9, **NO_RIMS},
    "plucking": PLUCKING,
    "plucking_near": {**PLUCKING, **PREFETCHING, **NEAR},
    "plucking_far": {**PLUCKING, **PREFETCHING, **FAR},
    "unplucked": NO_PLUCKING,
    "cascading": CASCADING,
    "cascading_ahead": {**CASCADING, **PREFETCHING},
    "cascading_in_small_tiles": {**CASCADING, **SMALL_TILES, "cascades._TILE_OVERLAPS": 1},
    "uncascaded": NO_CASCADING,
    "tallying": TALLYING,
    "tallying_in_small_tiles": {**TALLYING, **SMALL_TILES, **SHORT_TALLIES},
    "direct": DIRECT,
    "direct_in_small_tiles": {**DIRECT, **SMALL_TILES, **SHORT_TALLIES},
    "brushing": BRUSHING,
    "brushing_in_small_tiles": {**BRUSHING, **SMALL_TILES},
    "ladders": {"passes.brush_cost": lambda *_: 1e9, **UNTURNED},
    "dividing_glides": {"glides._SHORTEST_CLIPPED": 0, "glides._SHORTEST_WHOLE": 0, "glides._WIDEST": 0, **UNTURNED},
    "dealing": {"traffic._FAR_ROWS": 0, **NO_CASCADING, **UNLED},
    "unled": UNLED,
    "folding": {**NO_CASCADING, **UNLED},
    "pouring": POURING,
    "pouring_unled": {**POURING, **NO_PREFETCHING},
    "pouring_ahead": {**POURING, **PREFETCHING},
    "pouring_rows": POURING_ROWS,
    "pouring_rows_unled": {**POURING_ROWS, **NO_PREFETCHING},
    "pouring_rows_ahead": {**POURING_ROWS, **PREFETCHING},
    "sifting": {"sifting._MASKED": 1e9, **UNTURNED},
    "masking": {"sifting._MASKED": 0, **UNTURNED},
    "hemming": {"passes._HEM": -1e9, **NO_RIMS},
    "sharing": {"tiling.useful_threads": lambda *_: 4},
    "banding": {"bands._LEAST_TAPS": 2, "bands._LEAST_SHARED_TAPS": 2, "bands._FEW_PLANES": 1000},
    "listing": {"bins._LISTED": 1e-3, "bins._LONGEST_LISTED": 200, **NO_POURING, **NO_PLUCKING},
    "listing_rows": {"bins._LISTED_ROW": -1e9, **NO_POURING, **NO_PLUCKING},
    "bypassing": {"recipe._UNCACHED_RESULT": 0},
    "prefetching": PREFETCHING,
    "grouped": {"fetching.reads_two_streams": lambda *_: False, **GROUPED},
    "groups_in_two_streams": {"fetching.reads_two_streams": lambda *_: True, **GROUPED},
    "singly": SINGLY,
    "small_buffers": {"routes._BUFFERS": 10_000, "indices._STREAMED": 0},
    "streamed": {"indices._STREAMED": 0},
    "scouting_near": {**SCOUTING, **NEAR, "routes._TILE_INPUT": 20_000, "routes._BUFFERS": 10_000},
    "scouting_far": {**SCOUTING, **FAR},
    "relaying": {"fetching.may_relay": lambda _: True},
    "pouring_from_memory": {"grid._UNCACHED": 0, "grid._PARTLY_UNCACHED": 0, **UNTURNED},
    "uncached": {
        "grid._UNCACHED": 0,
        "fetching._is_like_zen5": lambda _: False,
        "passes.pours_in_order": lambda *_: False,
        "fetching._NEAR": 0,
        "fetching._FAR_PLANES": 0,
        "fetching._SURELY_UNCACHED": 0,
        "fetching._CONFUSED_ROWS": range(-(2**62), 2**62),
        "fetching._FOLLOWED_ROWS": 2**62,
        "fetching._SHORT_STREAMS": range(2**62),
    },
}


def forget_plans():
    from qpool._planning import jobs  # An isolated test chooses when its interpreter loads qpool.

    jobs.forget_plans()


@contextlib.contextmanager
def tuned(name):
    with pytest.MonkeyPatch.context() as patch:
        for threshold, value in TUNINGS[name].items():
            patch.setattr(f"qpool._planning.{threshold}", value)
        forget_plans()
        try:
            yield
        finally:
            forget_plans()


@contextlib.contextmanager
def on_target(name):
    """Plan for a target. Small arrays take the loops of large ones, and not narrower ones that start sooner."""
    from qpool._kernels import targets

    with targets.use(name), tuned("free_starts"):
        yield


def pretend(monkeypatch, vector_bytes, **traits):
    """Plan for a CPU with just one width of vector: by default, as for Zen 5."""
    from qpool._kernels import targets

    plain = {"on_intel": False, "splits_vectors": False, "needs_two_streams": False, "has_byte_shuffle": True}
    wide = {"vector_bytes": vector_bytes, "has_permute": vector_bytes == 64, "permutes_bytes": vector_bytes == 64}
    monkeypatch.setattr(targets, "active", targets.active._replace(**plain | wide | traits))
    monkeypatch.setattr(targets, "narrower", lambda: None)


def first_pass(recipe):
    """Give the first step that reduces."""
    from qpool._kernels.engine import Kind

    return next(step for step in recipe.steps if step.kind < Kind.COPY)


def every_route(run):
    """Call `run`, which must plan one argmax, once for each route that the planner offers. Give the routes."""
    taken, offered = [], [None]

    def take_next(routes):
        offered[:] = routes
        taken.append(routes[len(taken)])
        return taken[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("qpool._planning.routing._cheapest", take_next)
        try:
            while (before := len(taken)) < len(offered):
                forget_plans()
                run()
                assert len(taken) == before + 1
        finally:
            forget_plans()
    return taken

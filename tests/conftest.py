"""Fixtures and settings that every test shares."""

import os

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from qpool._kernels import targets
from qpool._planning import routing
from qpool._planning.recipe import Recipe
from tests.tunings import forget_plans, on_target, tuned

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=3000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if any test is skipped")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--no-skips"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(params=targets.RUNNABLE)
def target(request):
    """Run the test once on each instruction-set target that this machine has."""
    with on_target(request.param):
        yield request.param


@pytest.fixture
def turning():
    """Pool planes as channels wherever that is possible, and not only where it is faster."""
    with tuned("turning"):
        yield


@pytest.fixture
def unturned():
    """Pool small planes as they lie: neither turned, nor by a COMB, RAKE, SHEET, PLUCK, CASCADE or TALLY."""
    with tuned("unturned"):
        yield


@pytest.fixture
def folding():
    """Leave wide pixels to folds and DEALs, where a CASCADE or a POUR that prefetches would be faster."""
    with tuned("folding"):
        yield


@pytest.fixture
def combing():
    """Use a COMB wherever that is possible."""
    with tuned("combing"):
        yield


@pytest.fixture
def raking():
    """Use a RAKE wherever that is possible."""
    with tuned("raking"):
        yield


@pytest.fixture
def sheeting():
    """Use a SHEET wherever that is possible."""
    with tuned("sheeting"):
        yield


@pytest.fixture
def plucking():
    """Use a PLUCK wherever that is possible."""
    with tuned("plucking"):
        yield


@pytest.fixture
def hemming():
    """Slide along padded rows in place wherever that is possible."""
    with tuned("hemming"):
        yield


@pytest.fixture
def rimming():
    """Pool clipped windows apart from the rest wherever that is possible."""
    with tuned("rimming"):
        yield


@pytest.fixture
def sharing():
    """Give work to several threads at any cost. The negative costs that force a loop would leave it to one."""
    with tuned("sharing"):
        yield


@pytest.fixture
def uncached():
    """Plan every input as if it were too large for a cache, with rows that prefetchers cannot follow."""
    with tuned("uncached"):
        yield


@pytest.fixture
def two_streams():
    """Read contiguous windows from two places at once, on any CPU and for any size."""
    with tuned("two_streams"):
        yield


@pytest.fixture
def relaying():
    """Send a GLIDE's results through a buffer wherever Intel CPUs need that, on any CPU."""
    with tuned("relaying"):
        yield


@pytest.fixture
def recipes(monkeypatch):
    """The recipe of each plan that the test makes."""
    made, plan = [], Recipe.plan
    monkeypatch.setattr(Recipe, "plan", lambda recipe: made.append(recipe) or plan(recipe))
    forget_plans()
    return made


@pytest.fixture
def routes(monkeypatch):
    """The route of each argmax that the test plans."""
    taken, cheapest = [], routing._cheapest
    monkeypatch.setattr(routing, "_cheapest", lambda offered: taken.append(cheapest(offered)) or taken[-1])
    forget_plans()
    return taken


@pytest.fixture
def rng():
    return np.random.default_rng(0)

"""Operators pickled by earlier releases still open. Never regenerate a file in data/: add one for each new format."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import qpool

STORED = sorted(Path(__file__).with_name("data").glob("operators_format_*.pickle"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_stored_operators_keep_their_parameters_and_answers(path):
    """Each entry is an operator, its repr, its arguments as (dtype, list) or a shape, and its answer as lists."""
    entries = pickle.loads(path.read_bytes())
    for operator, text, arguments, answer in entries:
        result = operator(*(np.array(item[1], item[0]) if isinstance(item[0], str) else item for item in arguments))
        assert repr(operator) == text
        np.testing.assert_allclose(np.array(result, float), answer, rtol=1e-5, err_msg=text)
    assert len(entries) >= 23


def test_there_is_a_stored_pickle_of_the_current_format():
    current = qpool.MaxPool(2).__getstate__()["format"]
    assert f"operators_format_{current}" in [path.stem for path in STORED]


def test_a_pickle_from_a_later_format_is_refused():
    with pytest.raises(ValueError, match="newer qpool"):
        qpool.MaxPool(2).__setstate__({"format": 99})

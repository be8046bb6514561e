"""A loop that still calls a primitive gives the right answers, several times slower."""

import importlib.util
import re
from pathlib import Path

import pytest

from qpool._kernels import targets


@pytest.mark.parametrize("name", targets.BUILT)
def test_every_combiner_is_inlined(name):
    library = Path(importlib.util.find_spec(f"qpool._kernels.{name}").origin).read_bytes()
    assert b"fold_entry" in library, "this test needs the library's symbols"
    assert re.findall(rb"combine_(?:max|min|bare|sum)_\w+", library) == []

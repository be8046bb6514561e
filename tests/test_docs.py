"""Every snippet in the README, the manual and the docstrings runs, and so does every example."""

import doctest
import importlib
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import qpool

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MODULES = [qpool, *(importlib.import_module(f"qpool.compat.{name}") for name in qpool.compat.__all__)]
DOCUMENTED = {f"{module.__name__}.{name}": getattr(module, name) for module in MODULES for name in module.__all__}
DOCSTRINGS = {name: item.__doc__ for name, item in DOCUMENTED.items() if callable(item) and ">>>" in item.__doc__}
SNIPPETS = {page.name: "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)) for page in PAGES}


def need_packages(source):
    for package in ("torch", "dask", "skimage", "threadpoolctl"):
        if re.search(rf"(import|from) {package}\b", source):
            pytest.importorskip(package)


@pytest.mark.parametrize("name", [*DOCSTRINGS, *(name for name, text in SNIPPETS.items() if text)])
def test_snippets_give_the_output_shown(name):
    text = DOCSTRINGS.get(name) or SNIPPETS[name]
    need_packages(text)
    test = doctest.DocTestParser().get_doctest(text, {"np": np, "qpool": qpool}, name, name, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted
    assert not failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_blocks_are_doctests_and_links_resolve(page):
    text = page.read_text()
    assert all(block.startswith(">>> ") for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("script", sorted(ROOT.glob("docs/examples/*.py")), ids=lambda script: script.stem)
def test_example_runs(script, tmp_path, monkeypatch):
    need_packages(script.read_text())
    monkeypatch.setenv("PYTHONPATH", str(Path(qpool.__file__).parents[1]))
    process = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert process.returncode == 0, process.stderr
    assert process.stdout

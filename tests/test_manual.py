"""The code in the README, the docs and the examples runs, on simulated data."""

import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/tutorial-*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_and_draws_a_figure(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(BLOCK.findall(page.read_text())), page, "exec"), {})
    assert list(tmp_path.glob("*.png"))


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_runs_and_says_it_is_simulated(script, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [script.name, "--quick", "--out", str(tmp_path)])
    runpy.run_path(str(script), run_name="__main__")
    assert "simulated" in capsys.readouterr().out.lower()
    assert any(path.stat().st_size > 10_000 for path in tmp_path.iterdir())


def test_the_reference_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs/reference.py"))["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "run `make docs`, and commit the result"

import re
from pathlib import Path

import numba.core.caching

import heliocube as hc
from heliocube.compiled import kernel


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)

    @kernel()
    def double(value):
        return 2 * value

    assert double(21) == 42
    assert double.stats.cache_path is None


def test_every_cached_kernel_goes_through_it():
    package = Path(hc.__file__).parent
    cached = [
        path.name
        for path in package.rglob("*.py")
        if re.search(r"jit\(.*cache=True", path.read_text())
    ]
    assert cached == ["compiled.py"]

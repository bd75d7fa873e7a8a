"""Print the benchmark table: `python benchmarks/run.py [AREA ...]`."""

import sys
from importlib import import_module
from pathlib import Path

from harness import DATA, HEADER

if __name__ == "__main__":
    if not DATA.is_dir():
        sys.exit("the benchmarks need real data: set HELIOCUBE_TEST_DATA to its folder")
    found = sorted(
        path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*")
    )
    for area in sys.argv[1:] or found:
        print(f"\n### {area}\n\n{HEADER}", flush=True)
        for row in import_module(f"bench_{area}").rows():
            print(row, flush=True)

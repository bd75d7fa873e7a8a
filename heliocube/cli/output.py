"""What the commands print."""

import sys
from collections.abc import Mapping
from typing import Any

SHOWN = 8
SKIPPED_STATUS = 3


def say(line: str, *, error: bool = False) -> None:
    """Print one line. File names are users' text, so no control character reaches the terminal."""
    text = "".join(char if char.isprintable() else " " for char in line)
    print(text, file=sys.stderr if error else sys.stdout)


def conclude(*summaries: Mapping[str, Any]) -> None:
    """Print how jobs ended, and exit with `SKIPPED_STATUS` if any skipped a file."""
    for summary in summaries:
        if summary.get("simulated"):
            say("These data are simulated.")
        for line in summary["headline"]:
            say(line)
        for kind, key in (("note", "notes"), ("skipped", "skipped")):
            for line in summary[key][:SHOWN]:
                say(f"{kind}: {line}", error=kind == "skipped")
            if len(summary[key]) > SHOWN:
                say(f"{kind}: and {len(summary[key]) - SHOWN:,} more", error=kind == "skipped")
        if "out" in summary:
            say(f"Report: {summary['out'].rstrip('/')}/report.html")
    if any(summary["skipped"] for summary in summaries):
        sys.exit(SKIPPED_STATUS)

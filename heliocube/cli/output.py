"""What the commands print."""

import sys
from typing import TypedDict

from heliocube.notes import first_few
from heliocube.summary import Summary

SHOWN = 8
SKIPPED_STATUS = 3


class Ending(TypedDict):
    """What a command that writes no summary has to say at its end."""

    headline: list[str]
    notes: list[str]
    skipped: list[str]


def _printable(line: str) -> str:
    """File names are users' text, so no control character may reach the terminal."""
    return "".join(char if char.isprintable() else " " for char in line)


def say(line: str, *, error: bool = False) -> None:
    """Print one line."""
    print(_printable(line), file=sys.stderr if error else sys.stdout)


def _say_each(label: str, lines: list[str], *, error: bool = False) -> None:
    for line in first_few([_printable(line) for line in lines], SHOWN, "\n").splitlines():
        say(f"{label}: {line}", error=error)


def conclude(*endings: Summary | Ending) -> None:
    """Print how jobs ended, and exit with `SKIPPED_STATUS` if any skipped a file."""
    for ending in endings:
        if ending.get("simulated"):
            say("These data are simulated.")
        for line in ending["headline"]:
            say(line)
        _say_each("note", ending["notes"])
        _say_each("skipped", ending["skipped"], error=True)
        if out := ending.get("out"):
            say(f"Report: {str(out).rstrip('/')}/report.html")
    if any(ending["skipped"] for ending in endings):
        sys.exit(SKIPPED_STATUS)

"""The ``heliocube`` command."""

import sys
from collections.abc import Sequence

from heliocube.cli.commands import app
from heliocube.cli.output import say
from heliocube.errors import InputError
from heliocube.notes import collecting


def main(args: Sequence[str] | None = None) -> None:
    """Run the command line. A user's mistake ends it with one line and status 1."""
    try:
        # Jobs carry their warnings in their summaries, which are printed at the end.
        with collecting():
            app(args, prog_name="heliocube")
    except (InputError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        if name := getattr(error, "filename", None):
            cause = f"{name}: {cause}"
        say(f"error: {cause}", error=True)
        sys.exit(1)

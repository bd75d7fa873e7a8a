"""The ``heliocube`` command."""

import sys
import warnings
from collections.abc import Sequence

from heliocube.cli.commands import app
from heliocube.cli.output import say
from heliocube.errors import HeliocubeWarning, InputError


def main(args: Sequence[str] | None = None) -> None:
    """Run the command line. A user's mistake ends it with one line and status 1."""
    try:
        with warnings.catch_warnings():
            # Jobs carry these in their summaries, which are printed at the end.
            warnings.simplefilter("ignore", HeliocubeWarning)
            app(args, prog_name="heliocube")
    except (InputError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        name = getattr(error, "filename", None)
        say(f"error: {f'{name}: ' if name else ''}{cause}", error=True)
        sys.exit(1)

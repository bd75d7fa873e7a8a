"""``python -m heliocube``."""

from heliocube.cli import main

if __name__ == "__main__":
    main()

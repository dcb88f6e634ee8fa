"""The command line, as `tensorcol` and `python -m tensorcol`."""

import sys

from . import _native


def main() -> None:
    """Runs the command that the process was started with, and ends the process."""
    _native.run_command(["tensorcol", *sys.argv[1:]])


if __name__ == "__main__":
    main()

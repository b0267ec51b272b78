"""Runs the `opsmith` command, which the package carries."""

import os
import signal
import sys


def main() -> None:
    # Python ignores SIGPIPE, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    command = os.path.join(os.path.dirname(__file__), "bin", "opsmith")
    os.execv(command, ["opsmith", *sys.argv[1:]])


if __name__ == "__main__":
    main()

"""The `skyfed` command, with Python's plug-ins, PyTorch and Ray."""

import os
import signal
import sys

from skyfed import _core


def main() -> None:
    # Last, so that a file here can be a plug-in's module but cannot hide an installed one.
    sys.path.append(os.getcwd())
    # The command listens for Ctrl-C itself, once it has work to save.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_core.command(["skyfed", *sys.argv[1:]]))


if __name__ == "__main__":
    main()

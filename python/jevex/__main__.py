"""Hands over to the `jevex` program."""

import os
import signal
import subprocess
import sys

from ._command import PROGRAM


def main() -> None:
    if sys.platform != "win32":
        os.execv(PROGRAM, [str(PROGRAM), *sys.argv[1:]])
    # Windows cannot replace a process. The program handles Ctrl-C, so this one only waits.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call([PROGRAM, *sys.argv[1:]]))


if __name__ == "__main__":
    main()

"""The `jevex` program that the wheel carries, and its flags."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

PROGRAM = Path(__file__).resolve().parent / "bin" / ("jevex.exe" if sys.platform == "win32" else "jevex")


def flags(**settings: object) -> list[str]:
    """Each setting as the flag of its name. With `=`, no value can be taken for another flag."""
    words = []
    for name, value in settings.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            several = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
            words += [f"{flag}={os.fspath(it) if isinstance(it, os.PathLike) else it}" for it in several]
    return words

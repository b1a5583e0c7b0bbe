"""Runs in the sandbox as `sitecustomize`: every Python process starts from the same randomness.

NumPy, `uuid` and `secrets` draw from `os.urandom`, and an unseeded `random.Random` from the system too.
Every process pays for what is imported here. A traceback on a tape may show these lines, so they keep their numbers.
"""

import os
import random
import sys

_sources: "dict[str, random.Random]" = {}
_plain_seed = random.Random.seed


def _urandom(size: int) -> bytes:
    """Each module draws from a stream of its own while it loads, so it does not matter when it was loaded."""
    frame = sys._getframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    name = str(frame.f_globals.get("__name__")) if frame else "__main__"
    if name not in _sources:
        _sources[name] = random.Random(1 if name == "__main__" else name)
    return _sources[name].randbytes(size)


def _seed(self: random.Random, a: "float | str | bytes | bytearray | None" = None, version: int = 2) -> None:
    _plain_seed(self, os.urandom(16) if a is None else a, version)


def fix() -> None:
    random.Random.seed = _seed
    os.urandom = random._urandom = _urandom  # pyright: ignore[reportAttributeAccessIssue]
    random.seed(0)


if __name__ == "sitecustomize":
    fix()
    if "WARMSTART_PARENT" in os.environ:
        __import__("warmstart_parent").serve(os.environ.pop("WARMSTART_PARENT"))

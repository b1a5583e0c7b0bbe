"""Runs in the sandbox as `sitecustomize`: every Python process starts from the same randomness.

NumPy, `uuid` and `secrets` draw from `os.urandom`, and an unseeded `random.Random` from the system too.
Every process pays for what is imported here, so `random` is fixed only when it is wanted.
A traceback on a tape may show the first two functions, so their lines keep their numbers.
"""

import os
import sys

_sources: dict = {}
_plain_seed: "Callable[..., None]"  # noqa: F821  # pyright: ignore[reportUndefinedVariable]


def _urandom(size: int) -> bytes:
    """Each module draws from a stream of its own while it loads, so it does not matter when it was loaded."""
    frame = sys._getframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    name = str(frame.f_globals.get("__name__")) if frame else "__main__"
    if name not in _sources:
        _sources[name] = __import__("random").Random(1 if name == "__main__" else name)
    return _sources[name].randbytes(size)


def _seed(self: object, a: object = None, version: int = 2) -> None:
    _plain_seed(self, os.urandom(16) if a is None else a, version)


def fix() -> None:
    import random

    global _plain_seed
    if random.Random.seed is _seed:  # A program may load a second copy, beside the one that `import` gives.
        return
    _plain_seed, random.Random.seed = random.Random.seed, _seed
    os.urandom = random._urandom = _urandom  # pyright: ignore[reportAttributeAccessIssue]
    random.seed(0)


class _RandomFinder:
    """Finds `random` where it would be found now, before the program's folder is on the path, and fixes it."""

    def __init__(self) -> None:
        self._path, self._finder = list(sys.path), sys.modules["_frozen_importlib_external"].PathFinder

    def find_spec(self, name: str, *_: object, **__: object):  # noqa: ANN202
        if name != "random":
            return None
        spec = self._finder.find_spec(name, self._path)
        run = spec.loader.exec_module
        spec.loader.exec_module = lambda module: run(module) or fix()
        return spec


if __name__ == "sitecustomize":
    if "random" in sys.modules:
        fix()
    else:
        os.urandom = _urandom
        sys.meta_path.insert(0, _RandomFinder())
    if "WARMSTART_PARENT" in os.environ:
        __import__("warmstart_parent").serve(os.environ.pop("WARMSTART_PARENT"))

"""Runs one reading of an answer's code, in a sandbox. Each function returns a result and its reason."""

from __future__ import annotations
import __future__

import contextlib
import importlib
import io
import math
import os
import re
import resource
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

# What these say is that the sandbox lacks something, and not that the code is wrong.
NOT_ITS_FAULT = re.compile(r"^(?:ModuleNotFoundError|MemoryError)\b", re.MULTILINE)


def _module(name: str) -> Any:
    os.chdir(tempfile.mkdtemp())
    sys.stdin, sys.argv = io.StringIO(), ["answer.py"]
    sys.modules[name] = type(sys)(name)
    return sys.modules[name]


def _run(code: str, module: Any, flags: int = 0) -> None:
    exec(compile(code, "answer.py", "exec", flags, dont_inherit=True), module.__dict__)


def _broke(reason: str) -> tuple[str, str]:
    return "error" if NOT_ITS_FAULT.search(reason) else "fail", reason[-400:]


def function(statements: list[str], head: str, name: str, tests: str, style: str) -> tuple[str, str]:
    """`head` is the imports and the signature. The tests define either `check` or a unittest class `TestCases`."""
    module = _module("solution")
    lazy = any(re.match(r"from __future__ import .*annotations", code) for code in statements)
    try:
        _run(f"{head}\n    pass", module)
    except BaseException as error:
        return "error", f"the task's own code raised {error!r:.300}"
    stub, raised = getattr(module, name), []
    for code in statements:
        try:
            _run(code, module, __future__.annotations.compiler_flag * lazy)
        except BaseException as error:  # An example beside the function may do anything, and the tests decide.
            raised.append((code, why := f"{type(error).__name__}: {error}"))
            # What parsed on the host and does not here is written for a later Python.
            if isinstance(error, ModuleNotFoundError | SyntaxError) and getattr(module, name, None) is stub:
                return "error", why[-400:]
    result, reason = _test(module, name, tests, style)
    # A name is missing because the statement that would have bound it raised, and that is then the reason.
    missing = re.findall(r"name '(\w+)' is not defined", reason) + [name] * (getattr(module, name, None) is stub)
    causes = [why for code, why in raised if set(missing) & set(re.findall(r"\w+", code))]
    return min(map(_broke, causes)) if result == "fail" and causes else (result, reason)


def _test(module: Any, name: str, tests: str, style: str) -> tuple[str, str]:
    try:
        _run(tests, module)
        if style == "check":
            module.check(getattr(module, name))
            return "pass", ""
        result = unittest.TestResult()
        unittest.defaultTestLoader.loadTestsFromTestCase(module.TestCases).run(result)
    except BaseException as error:
        return _broke(f"{type(error).__name__}: {error}")
    if problems := result.errors + result.failures:
        return min(_broke(trace) for _, trace in problems)
    return ("pass", "") if result.testsRun > len(result.skipped) else ("error", "no test ran")


def chart(program: list[str], table: str) -> tuple[str, Any]:
    """Draws the chart. If that works, the result is `drawn`, with the values of each kind of mark."""
    pyplot: Any = importlib.import_module("matplotlib.pyplot")
    pyplot.show = pyplot.close = pyplot.clf = lambda *args, **kwargs: None
    module = _module("__main__")
    Path("table.csv").write_text(table, encoding="utf-8")
    try:
        _run("\n".join(program), module)
    except BaseException as error:
        if not any(pyplot.figure(number).axes for number in pyplot.get_fignums()):
            return _broke(f"{type(error).__name__}: {error}")
        # It may have drawn all, and only tripped on saving the picture.
        if isinstance(error, OSError):
            return "error", f"it drew a chart, and then raised {error!r:.300}"
        if not isinstance(error, SystemExit) or error.code:
            return _broke(f"{type(error).__name__}: {error}")
    marks: dict[str, list[Any]] = {"bars": [], "lines": [], "points": [], "shares": []}
    for axes in (axes for number in pyplot.get_fignums() for axes in pyplot.figure(number).axes):
        marks["bars"] += [value for bars in axes.containers for value in getattr(bars, "datavalues", [])]
        for line in axes.lines:
            values = list(line.get_ydata(orig=False))
            marks["lines"] += values[:-1] if axes.name == "polar" and values[:1] == values[-1:] else values
        marks["points"] += [y for points in axes.collections for _, y in points.get_offsets()]
        marks["shares"] += [(each.theta2 - each.theta1) / 360 for each in axes.patches if hasattr(each, "theta2")]
    return "drawn", {kind: [float(each) for each in found if math.isfinite(each)] for kind, found in marks.items()}


def _same_token(given: str, wanted: str) -> str:
    if given == wanted or (given.lower() == wanted.lower() and wanted.lower() in ("yes", "no")):
        return "pass"
    with contextlib.suppress(ValueError):
        if "." in given + wanted:
            gap = abs(float(given) - float(wanted)) / max(1, abs(float(wanted)))
            return "pass" if gap <= 1e-6 else "error" if gap <= 1e-3 else "fail"
    return "fail"


def contest(program: list[str], tests: list[list[str]], seconds: float) -> tuple[str, str]:
    """Compiles C++, and compares what it prints for each input, token by token."""
    Path("main.cpp").write_text("\n".join(program), "utf-8")
    built = subprocess.run(["g++", "-O2", "-std=gnu++20", "main.cpp", "-o", "main"], capture_output=True)
    if built.returncode:
        log = built.stderr.decode(errors="replace")
        lacking = re.search("No such file|Killed|internal compiler error|No space left", log)
        return "error" if lacking else "fail", f"it does not compile: {log[:400]}"
    with contextlib.suppress(ValueError, OSError):  # Judges let a recursion use all the memory.
        _, most = resource.getrlimit(resource.RLIMIT_STACK)
        resource.setrlimit(resource.RLIMIT_STACK, (most, most))
    doubt = None
    for number, (given, wanted) in enumerate(tests, 1):
        try:
            done = subprocess.run(["./main"], input=given.encode(), capture_output=True, timeout=seconds)
        except subprocess.TimeoutExpired:
            return "error", f"test {number} took over {seconds:g} s"
        if done.returncode:
            starved = done.returncode == -9 or b"bad_alloc" in done.stderr
            return "error" if starved else "fail", f"test {number} ended with code {done.returncode}"
        printed, expected = done.stdout.decode(errors="replace").split(), wanted.split()
        results = set(map(_same_token, printed, expected))
        if len(printed) != len(expected) or "fail" in results:
            return "fail", f"test {number} printed {' '.join(printed)[:100]!r}, not {' '.join(expected)[:100]!r}"
        doubt = ("error", f"test {number} is off in its later decimals") if "error" in results else doubt
    return doubt or ("pass", "")

"""Scoring a desktop with the makers' own getters and metrics, from the package `desktop-env`."""

import difflib
import importlib
import re
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

from desktop import HOME, Desktop, Output
from osworld_setup import SetUp, StepFailed, at_home
from serve import Json

ABSENT = (
    "acoustid", "borb", "borb.pdf", "easyocr", "fastdtw", "librosa", "pdfplumber",
    "playwright", "playwright.sync_api", "pydrive", "pydrive.auth", "pydrive.drive",
)  # fmt: skip
"""The evaluators import these, and use them only for sound, OCR, one check of PDFs, and live sites."""

_COMPARE = "Compare the task's `result`, `expected` and `options` with what that metric takes."


class Unscorable(BaseException):
    """An evaluator needs what is not here. Many catch every Exception and score 0, which would pass for a failure."""


class _Absent(ModuleType):
    """Can be imported from, and raises when it is used."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return _Absent(f"{self.__name__}.{name}")

    def __call__(self, *_: object, **__: object) -> NoReturn:
        raise Unscorable(f"Its evaluator needs {self.__name__}, which is not installed here.")


class _Controller:
    """What the getters ask of the virtual machine's server."""

    def __init__(self, desktop: Desktop) -> None:
        self._desktop = desktop

    def __getattr__(self, name: str) -> NoReturn:
        raise Unscorable(f"Its evaluator needs {name}, which this desktop does not offer.")

    def get_vm_platform(self) -> str:
        return "Linux"

    def get_vm_screen_size(self) -> Json:
        return dict(zip(("width", "height"), self._desktop.size, strict=True))

    def get_vm_desktop_path(self) -> str:
        return str(HOME / "Desktop")

    def get_file(self, path: str) -> bytes | None:
        return at_home(path).read_bytes() if at_home(path).is_file() else None

    def get_vm_directory_tree(self, path: str) -> Json:
        found = at_home(path)
        if not found.is_dir() or found.is_symlink():
            return {"type": "file", "name": found.name}
        children = [self.get_vm_directory_tree(str(child)) for child in sorted(found.iterdir())]
        return {"type": "directory", "name": found.name, "children": children}

    def execute_python_command(self, command: str) -> Json:
        return self._desktop.run(["python", "-c", command])._asdict()


class _Commands:
    """The two getters that go round the controller, to the virtual machine's port."""

    def __init__(self, set_up: SetUp) -> None:
        self._set_up = set_up
        self.printed: list[str] = []
        self.problems: list[str] = []

    def output(self, _: object, getter: Json) -> str:
        self.printed.append(self._run(getter).output)
        return self.printed[-1]

    def error(self, _: object, getter: Json) -> str:
        return self._run(getter).error

    def _run(self, getter: Json) -> Output:
        done = self._set_up.run(getter["command"], getter.get("shell", False))
        if done.code is None or re.search(r"(?m): (command )?not found$", done.error):
            self.problems.append(f"the command could not do its work: {done.error.strip()[-200:] or 'it did not end'}.")
        return done


def verdict(task: Json, desktop: Desktop, set_up: SetUp, files: Mapping[str, bytes], *, gave_up: bool) -> Json:
    """Only a score of 1 passes. Only a score of 0 fails, and only if every step that prepares for scoring worked."""
    evaluator = task["evaluator"]
    if evaluator["func"] == "infeasible":
        said = "said" if gave_up else "did not say"
        return {"success": gave_up, "detail": f"the task cannot be done, and the agent {said} so."}
    if gave_up:
        return {"success": False, "detail": "the agent said that the task cannot be done, and it can."}
    problems = []
    for step in evaluator.get("postconfig") or []:
        try:
            set_up.apply(step, "postconfig")
        except StepFailed as problem:
            problems.append(str(problem))
    name = " and ".join(dict.fromkeys(as_list(evaluator["func"])))
    with tempfile.TemporaryDirectory() as cache:
        scorer = _scorer(task, desktop, commands := _Commands(set_up), cache)
        if any(getter and getter.__module__.endswith(".chrome") for getter in as_list(scorer.result_getter)):
            desktop.run(["pkill", "--oldest", "chrome"])  # It writes its settings ten seconds late, or as it ends.
            desktop.settle()
        written = {dest: files[url] for url, dest in references(evaluator)}
        for dest, data in (written | {dest: text.encode() for dest, text in set_up.outputs.items()}).items():
            Path(scorer.cache_dir, dest).write_bytes(data)
        try:
            score = float(scorer.evaluate())
        except Exception as problem:
            return {"success": None, "detail": f"the evaluator {name} raised {problem!r:.300}. {_COMPARE}"}
    detail = f"the evaluator {name} gave a score of {score:.3g}."
    if score < 1 and commands.printed:
        detail += f" Its command printed {commands.printed[0]!r:.300}."
    problems += commands.problems
    if score >= 1 or (score == 0 and not problems):
        return {"success": score >= 1, "detail": detail}
    return {"success": None, "detail": f"{detail} But {problems[0]}" if problems else detail}


def _scorer(task: Json, desktop: Desktop, commands: _Commands, cache: str) -> Any:
    """The makers' environment, without its constructor, which would start a virtual machine."""
    sys.modules.update({name: _Absent(name) for name in ABSENT})
    makers: Any = importlib.import_module("desktop_env.desktop_env")
    makers.getters.get_vm_command_line, makers.getters.get_vm_command_error = commands.output, commands.error
    for name in as_list(task["evaluator"]["func"]):
        if not hasattr(makers.metrics, name):
            nearest = difflib.get_close_matches(name, dir(makers.metrics), 1, 0)[0]
            raise Unscorable(f"desktop-env has no metric {name!r}. Did you mean {nearest!r}?")
    scorer = makers.DesktopEnv.__new__(makers.DesktopEnv)
    scorer.cache_dir_base, scorer.enable_proxy, scorer.action_history = cache, False, []
    scorer.controller, scorer.setup_controller = _Controller(desktop), SimpleNamespace(setup=lambda *_: True)
    scorer._set_task_info(task | {"id": "task"})
    return scorer


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def references(evaluator: Json) -> list[tuple[str, str]]:
    """The URL of each file that it compares with, and the name under which it looks for that."""
    getters = [each for side in ("expected", "result") for each in as_list(evaluator.get(side)) if each]
    clouds = [getter for getter in getters if getter["type"] == "cloud_file"]
    return [pair for each in clouds for pair in zip(as_list(each["path"]), as_list(each["dest"]), strict=True)]

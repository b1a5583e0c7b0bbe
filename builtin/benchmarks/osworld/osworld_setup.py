"""The set-up steps of OSWorld's task files. Unlike the makers' own code, this raises when a command fails."""

import inspect
import re
import shlex
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from desktop import HOME, Desktop, Output
from serve import Json

MOST_TRIES = 20
_KILLS = re.compile(r"\b(pkill|killall)\b")
"""They fail when there is nothing to end, which is no fault."""


class StepFailed(Exception):
    """A set-up step did not do its work."""


class SetUp:
    """Applies steps to a desktop. `files` holds what they download, by URL."""

    def __init__(self, desktop: Desktop, files: Mapping[str, bytes]) -> None:
        self._desktop, self._files = desktop, files
        self.outputs: dict[str, str] = {}
        """What commands printed, by the name of the file in which an evaluator looks for it."""

    def apply(self, step: Json, part: str = "config") -> None:
        """Each step waits until the desktop is idle, so a `sleep` has nothing left to do. Raises StepFailed."""
        kind, parameters = step["type"], step.get("parameters") or {}
        handle: Callable[..., object] = {
            "download": self._download,
            "open": self._open,
            "launch": self._launch,
            "execute": self._execute,
            "command": self._execute,
            "activate_window": partial(self._window, "-a"),
            "close_window": partial(self._window, "-c"),
            "chrome_open_tabs": lambda urls_to_open: self._launch(["google-chrome", *urls_to_open]),
            "sleep": lambda seconds: None,
        }[kind]
        failed, takes = f"the step `{kind}` of its `{part}` failed", inspect.signature(handle)
        try:
            takes.bind(**parameters)
        except TypeError:
            raise StepFailed(f"{failed}: it takes {', '.join(takes.parameters)}, not {[*parameters]}.") from None
        try:
            handle(**parameters)
        except (StepFailed, OSError, ValueError) as problem:
            raise StepFailed(f"{failed}: {problem}") from None

    def run(self, command: str | list[str], shell: bool = False) -> Output:
        """Raises OSError."""
        return self._desktop.run(self._words(command, shell))

    def _words(self, command: str | list[str], shell: bool) -> list[str]:
        width, height = self._desktop.size
        sizes = {"WIDTH": width, "HEIGHT": height, "WIDTH_HALF": width // 2, "HEIGHT_HALF": height // 2}
        words = ([command] if shell else shlex.split(command)) if isinstance(command, str) else command
        words = [re.sub(r"\{SCREEN_(\w+)\}", lambda name: str(sizes.get(name[1], name[0])), word) for word in words]
        # The makers' server does the same, so `~` works with no shell.
        return ["/bin/sh", "-c", *words] if shell else [re.sub(r"^~/", f"{HOME}/", word) for word in words]

    def _download(self, files: list[Json]) -> None:
        for file in files:
            (path := at_home(file["path"])).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self._files[file["url"]])

    def _open(self, path: str) -> None:
        before = self._desktop.windows()
        opener = self._desktop.launch(["gio", "open", str(at_home(path))])
        self._desktop.settle()
        if opener.returncode or self._desktop.windows() == before:
            raise StepFailed(f"no window opened for {path}.")

    def _launch(self, command: str | list[str], shell: bool = False) -> None:
        process = self._desktop.launch(words := self._words(command, shell))
        self._desktop.settle()
        if process.returncode and not _KILLS.search(" ".join(words)):
            raise StepFailed(f"{shlex.join(words)[:200]} exited with code {process.returncode}.")

    def _execute(
        self,
        command: str | list[str],
        stdout: str = "",
        stderr: str = "",
        shell: bool = False,
        until: Json | None = None,
    ) -> None:
        line = command if isinstance(command, str) else shlex.join(command)
        for _ in range(MOST_TRIES):
            done = self.run(command, shell)
            self._desktop.settle()
            self.outputs |= {name: text for name, text in ((stdout, done.output), (stderr, done.error)) if name}
            if until and _is_reached(until, done):
                return
            if not until:
                if done.code == 0 or _KILLS.search(line):
                    return
                ended = "did not end" if done.code is None else f"exited with code {done.code}"
                raise StepFailed(f"{line[:200]} {ended}. {done.error.strip()[-300:]}".strip())
        raise StepFailed(f"{line[:200]} never gave {until}.")

    def _window(self, verb: str, window_name: str, strict: bool = False, by_class: bool = False) -> None:
        """Names are as on the makers' machine, where the browser is Chrome and LibreOffice's titles have a hyphen."""
        for window in self._desktop.windows():
            name = window.kind if by_class else window.title.replace("—", "-").replace("Chromium", "Google Chrome")
            if name == window_name if strict else window_name.casefold() in name.casefold():
                self._desktop.run(["wmctrl", "-i", verb, window.id])
                return self._desktop.settle()
        if verb == "-a":
            raise StepFailed(f"there is no window {window_name!r}.")
        return None


def _is_reached(until: Json, done: Output) -> bool:
    printed = {"stdout": done.output, "stderr": done.error}
    return until.get("returncode", "none") == done.code or any(until[k] in printed[k] for k in printed if k in until)


def at_home(path: str) -> Path:
    return HOME / re.sub(r"^(~|\$HOME)/", "", path)

"""A desktop as an environment, held still so that the same actions give the same pixels. It runs in a container only.

Nothing on it blinks, fades or tells the time, and the pointer is not drawn. Its settings are in `home/`.
"""

import base64
import io
import mmap
import os
import re
import shutil
import signal
import struct
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

from desktop_idle import wait_until_idle
from desktop_input import commands_for
from PIL import Image
from serve import Json

HERE = Path(__file__).resolve().parent
HOME = Path("/home/user")
RUNTIME = Path("/tmp/runtime")
GIMP = HOME / ".config/GIMP/2.10"
"""Evaluators look here for its settings, so GIMP 3 keeps them here too."""
FOLDERS = ("Desktop", "Documents", "Downloads", "Music", "Pictures", "Videos")
COMMAND_SECONDS = 120
OUTPUT_BYTES = 1 << 20
BRIEF_REST = 0.25
"""The seconds of quiet between the parts of one action, since a part may open a window for the next."""
INTERPRETERS = ("python", "bash")

_SESSION = {
    "DISPLAY": ":0",
    "HOME": str(HOME),
    "USER": "user",
    "SHELL": "/bin/bash",
    "TMPDIR": "/tmp",
    "XDG_RUNTIME_DIR": str(RUNTIME),
    "XDG_CACHE_HOME": "/tmp/cache",
    "DBUS_SESSION_BUS_ADDRESS": "disabled:",
    "GSETTINGS_BACKEND": "keyfile",
    "GIMP3_DIRECTORY": str(GIMP),
    "NO_AT_BRIDGE": "1",
    "GTK_OVERLAY_SCROLLING": "0",
    "SAL_USE_VCLPLUGIN": "gtk3",  # LibreOffice's plain X11 front end never settles while a cell is edited.
}
_LISTED = re.compile(r"(\S+) +\S+ (.*?) +(?:sandbox|N/A) (.*)")
"""A line of wmctrl's: the id, the workspace, the kind, the host and the title."""
_XWD = struct.Struct(">L72xL")
"""Of Xvfb's file: the length of its header, and how many colours of 12 bytes follow that."""


class Output(NamedTuple):
    """How a command ended. Its code is None if it ran out of time."""

    code: int | None
    output: str
    error: str


class Window(NamedTuple):
    """An open window. Its kind is X's name and class, joined by a dot."""

    id: str
    kind: str
    title: str


class Desktop:
    """One X server with a window manager, a panel and the icons of ~/Desktop."""

    def __init__(self) -> None:
        if not HOME.is_mount():
            raise SystemExit(f"The desktop needs a {HOME} of its own. Keep `writable` in the card, and use Docker.")
        width, height = map(int, os.environ["SCREEN"].split("x"))
        self.size = width, height
        inherited = {
            name: value
            for name, value in os.environ.items()
            if name == "WARMSTART_CLOCK" or not name.startswith(("WARMSTART_", "OPENAI_", "ANTHROPIC_"))
        }
        self._env = inherited | _SESSION | {"PATH": f"{HERE / 'bin'}:{os.environ['PATH']}"}
        _furnish()
        self._start_screen()
        for program in (["openbox"], ["tint2"], ["pcmanfm", "--desktop"]):  # One by one, so that they stack alike.
            self.launch(program)
            self.settle(BRIEF_REST)
        self.run(["xdotool", "key", "Shift_L"])  # The first key changes the server's keyboard, and is lost.

    def _start_screen(self) -> None:
        ours, theirs = os.pipe()
        options = f"-screen 0 {self.size[0]}x{self.size[1]}x24 -dpi 96 -nocursor -noreset -nolisten tcp -s 0 -r"
        command = ["Xvfb", ":0", *options.split(), "-fbdir", str(RUNTIME), "-displayfd", str(theirs)]
        with (log := RUNTIME / "Xvfb.log").open("wb") as file:
            self._server = subprocess.Popen(command, env=self._env, pass_fds=[theirs], stderr=file)
        os.close(theirs)
        if not os.read(ours, 8):  # It writes there once it takes connections.
            raise SystemExit(f"Xvfb did not start: {log.read_text(errors='replace')}")
        with (RUNTIME / "Xvfb_screen0").open("rb") as file:
            self._frame = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        header, colours = _XWD.unpack_from(self._frame)
        self._pixels_at = header + 12 * colours

    def launch(self, command: list[str]) -> "subprocess.Popen[bytes]":
        """Start a program, and leave it running. Raises OSError."""
        process = self._spawn(command, subprocess.DEVNULL, subprocess.DEVNULL, subprocess.DEVNULL)
        threading.Thread(target=process.wait, daemon=True).start()
        return process

    def run(self, command: list[str], given: str = "") -> Output:
        """Its output goes to files, since what it leaves running would hold a pipe open. Raises OSError."""
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as error:
            process = self._spawn(command, subprocess.PIPE, output.fileno(), error.fileno())
            try:
                process.communicate(given.encode(errors="replace"), COMMAND_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
            code = process.returncode
            process.wait()
            said = [os.pread(each.fileno(), OUTPUT_BYTES, 0).decode(errors="replace") for each in (output, error)]
        return Output(code, *said)

    def _spawn(self, command: list[str], given: int, output: int, error: int) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            command, stdin=given, stdout=output, stderr=error, env=self._env, cwd=HOME, start_new_session=True
        )

    def windows(self) -> list[Window]:
        lines = self.run(["wmctrl", "-lx"]).output.splitlines()
        return [Window(*found.groups()) for line in lines if (found := _LISTED.fullmatch(line))]

    def settle(self, quiet: float = 1.0) -> None:
        self._settled = wait_until_idle(lambda: self._frame[self._pixels_at :], quiet)
        if self._server.poll() is not None:
            raise RuntimeError("The desktop's X server has ended.")

    def observe(self, body: Json) -> Json:
        """The screen as the last action left it, however long ago that was."""
        if body.get("view") == "tree":
            raise SystemExit("A desktop has no tree of elements. Choose a system that sees, such as openai_cua.")
        Image.frombytes("RGB", self.size, self._settled, "raw", "BGRX").save(png := io.BytesIO(), "PNG")
        return {"screenshot": f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"}

    def act(self, body: Json) -> Json:
        """A bad action is the agent's to hear of."""
        try:
            commands = commands_for(body["name"], body["arguments"], self.size)
        except ValueError as problem:
            return {"error": str(problem)}
        for number, command in enumerate(commands):
            if number:
                self.settle(BRIEF_REST)
            done = self.run(["xdotool", *command.words], command.text)
            if done.code != 0:
                raise RuntimeError(f"xdotool failed: {done.error}")
        self.settle()
        return {"error": None}

    def run_code(self, body: Json) -> Json:
        """A script of the agent's. Each has a fresh interpreter, which starts in the home folder."""
        if body["language"] not in INTERPRETERS:
            return {"error": f"the language must be {' or '.join(INTERPRETERS)}."}
        script = RUNTIME / "script"
        script.parent.mkdir(exist_ok=True)
        script.write_text(body["code"], encoding="utf-8", errors="replace")
        done = self.run([body["language"], str(script)])
        self.settle()
        late = f"it was stopped after {COMMAND_SECONDS} seconds." if done.code is None else None
        return {"error": late, "code": done.code, "output": done.output + done.error}


def _furnish() -> None:
    """`home/x` becomes `~/.x`, since a card's patterns leave hidden files out."""
    for source in (HERE / "home").rglob("*"):
        if source.is_file():
            (target := HOME / f".{source.relative_to(HERE / 'home')}").parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    if any(Path("/etc/gimp").glob("3.*")):  # Each version refuses a setting that it does not know.
        (GIMP / "gimprc-3").replace(GIMP / "gimprc")
    for name in FOLDERS:
        (HOME / name).mkdir()
    for folder in (RUNTIME, Path("/tmp/.X11-unix")):
        folder.mkdir(0o700)

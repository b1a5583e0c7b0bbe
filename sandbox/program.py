"""What a sandbox is asked to run, and what every kind of sandbox offers."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Protocol

from pydantic import AfterValidator, Field

from ..core.errors import InputError
from ..core.settings_files import Settings
from .task_image import TaskImage

WORKDIR = "/warmstart/work"
"""The working directory, as it reads in every request and reply."""

GUEST = Path(__file__).with_name("guest")
"""The folder of all that runs in a sandbox."""

BOOT = ["-I", "-S", "-c", "import sys; exec(sys.stdin.buffer.readline())"]
"""Python's arguments for a guest, whose source is the first line that it is sent."""

COMPILE = "cc -O2 -shared -fPIC -nostdlib -fno-stack-protector -U_FORTIFY_SOURCE -Wl,-Bsymbolic,--no-as-needed"
LINK = "-l:libdl.so.2 -lgcc"
"""With COMPILE, how guest/repeatable.c becomes a library."""

NO_DEPS = " --no-deps"


def _one_line(text: str) -> str:
    if not text.strip() or "\n" in text or text.lstrip().startswith("-"):
        raise ValueError(f"{text!r} is not a package. Give one package in each item, and no options.")
    return text


Package = Annotated[str, AfterValidator(_one_line)]


class Runtime(Settings):
    """What is installed. Equal runtimes share one image."""

    requirements: list[Package] = Field(default_factory=list)
    """Python packages. Pin them, or the dataset may not verify later. One that ends in ` --no-deps` comes without the
    packages that it asks for."""
    apt: list[Package] = Field(default_factory=list)
    """Debian packages. Only Docker installs them."""
    image: str | None = None
    """A ready Docker image with `python3` on its path, in place of the base image."""

    def runtime(self) -> "Runtime":
        """Only these keys, out of a card that has more."""
        return Runtime(requirements=self.requirements, apt=self.apt, image=self.image)

    def split_requirements(self) -> tuple[list[str], list[str]]:
        """Those that come with their dependencies, and those that come alone. pip cannot mix them in one call."""
        alone = [each.removesuffix(NO_DEPS) for each in self.requirements if each.endswith(NO_DEPS)]
        return [each for each in self.requirements if not each.endswith(NO_DEPS)], alone


class Limits(Settings):
    """What one episode may use."""

    steps: int = Field(default=50, gt=0)
    """The most steps. An episode that reaches this with no answer has failed."""
    seconds: float = Field(default=600, gt=0)
    """The longest time. Waiting for the provider is not counted."""
    memory_mb: int = Field(default=2048, ge=64)
    """Memory, with the working directory, for the agent and again for its environment. Only Docker holds this."""
    processes: int = Field(default=256, ge=16)
    """Processes and threads. Only Docker holds this."""


@dataclass(frozen=True)
class Program:
    """A command to run in a sandbox, with its files and what must be installed."""

    runtime: Runtime
    command: Sequence[str]
    files: Mapping[str, bytes | Path]
    """All that enters the working directory, by relative path."""
    env: Mapping[str, str] = field(default_factory=dict)
    outputs: Sequence[str] = ()
    """Patterns of the files to bring back."""
    serves: bool = False
    """It is an HTTP server, and is told its port in $WARMSTART_PORT."""
    writable: Sequence[str] = ()
    """Folders beside the working directory that start empty and can be written."""
    preload: Sequence[str] = ()
    """Modules that its warm parent imports."""
    modes: Mapping[str, int] = field(default_factory=dict)
    """The permissions of those of `files` that are not to have 755."""
    clock: int | None = None
    """The Unix time at which its clock starts. Default: it has the real clock."""
    clock_in_workdir: bool = False
    """The clock's file lies in the working directory, where an older tape may have listed it."""
    early_imports: bool = False
    """Each Python process compiles our start-up file, and loads `random` and `typing`. Older tapes may rely on it."""
    user: str | None = None
    """In a task's container, who runs it. Default: the image's user."""
    script: bool = False
    """In a task's container, it is the task's own: it is told of no gateway, and its outputs are the rewards."""


def can_fork(command: Sequence[str]) -> bool:
    """Only Python itself can be held before its script, and only without options that skip `sitecustomize`."""
    return bool(re.match(r"(/\S*/)?python[\d.]*( -[uB])* (-m |[^-])", " ".join(command)))


class Channel(Protocol):
    """The standard input and output of a running guest."""

    masks: Mapping[str, str]
    """Paths of this machine, and what the tape calls them."""

    def write(self, data: bytes) -> None: ...

    def read(self) -> Iterator[bytes]: ...


class Sandbox(Protocol):
    """What every engine offers."""

    @property
    def opens_tasks(self) -> bool:
        """Whether `open_task` works, and `open` with `writable` folders."""
        ...

    def prepare(self, runtime: Runtime) -> str:
        """Build the runtime, unless it is cached, and return its name. Raises InputError."""
        ...

    def open(self, runtime: Runtime, limits: Limits, writable: Sequence[str] = ()) -> AbstractContextManager[Channel]:
        """Start a guest in fresh state. Leaving the context kills all that it started. Raises InputError."""
        ...

    def open_task(
        self, runtime: Runtime, limits: Limits, image: TaskImage, disk_mb: int
    ) -> AbstractContextManager[Channel]:
        """As `open`, in a new container of the task's image, which is built if need be. Raises InputError."""
        ...


class NoEngine(InputError):
    """Docker does not answer. `cause` is for a command that has no `--sandbox`."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.cause} To run the agent and the code that it writes with no isolation, pass `--sandbox process`."


NO_TASK_IMAGES = (
    "A task with a container of its own, such as a Harbor task, runs only in Docker. Choose `sandbox: docker`."
)
NO_WRITABLE_FOLDERS = (
    "An environment with `writable` folders, such as OSWorld's desktop, runs only in Docker. Choose `sandbox: docker`."
)

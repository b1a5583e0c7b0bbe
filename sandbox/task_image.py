"""A task's own image, as an engine is asked for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..core.records import digest

RUN_TESTS = Path(__file__).with_name("engines") / "offline" / "run-tests"
"""A bash script that runs /tests/test.sh, with what that would download already at hand. It is in no image, where the
agent could edit it."""


@dataclass(frozen=True)
class ContextFile:
    """One file of a build context."""

    path: Path
    sha256: str
    mode: int


@dataclass(frozen=True)
class TaskImage:
    """All that shapes the image in which an agent works on one task."""

    context: Mapping[str, ContextFile] = field(default_factory=dict)
    """The build context, with its Dockerfile, by relative path."""
    prebuilt: str | None = None
    """An image to use in place of building the context. With no Dockerfile, the context goes into its `workdir`."""
    test_script: str = ""
    """The text of test.sh. The packages that it installs enter the image, and the script does not."""
    build_seconds: float = 600
    test_files: Mapping[str, ContextFile] = field(default_factory=dict)
    """Only the lists of requirements that test.sh names are read, and none enters the image."""
    links: Mapping[str, str] = field(default_factory=dict)
    """The symbolic links of the build context, and where each leads."""
    empty_folders: tuple[str, ...] = ()
    workdir: str | None = None
    """Where test.sh starts. Default: the image's."""
    test_env: Mapping[str, str] = field(default_factory=dict)
    """The variables that test.sh gets, since its install commands may use them."""

    @property
    def context_key(self) -> str:
        """Of the image as the task declares it, before anything is added for its tests."""
        files = {name: (file.sha256, file.mode) for name, file in self.context.items()}
        return digest(files, self.links, self.empty_folders, self.prebuilt, self.workdir)

    @property
    def key(self) -> str:
        tests = {name: file.sha256 for name, file in self.test_files.items()}
        return digest(self.context_key, self.test_script, tests, self.test_env)

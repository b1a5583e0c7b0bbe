"""A system: an agent program, as its card declares it."""

import glob
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import yaml
from pydantic import Field, HttpUrl, ValidationError, ValidationInfo, field_validator, model_validator

from ..core.errors import InputError
from ..core.files import write_atomically
from ..core.records import Record, digest, digest_bytes
from ..core.settings_files import Name, Settings, load_settings
from ..core.text import map_texts
from ..sandbox.program import Program, Runtime, can_fork
from .problem import Problem
from .replay_rules import ReplayRules, blanked

MAX_FILES_BYTES = 50 << 20
SNAPSHOT = "warmstart-system.yaml"
_ADDED = "warmstart-volatile.json"


class Match(Settings):
    """Tells a speaker's calls from the others', where all share one client. Every key that is given must hold."""

    model: str | None = None
    """The model name that the program asks for."""
    system: str | None = None
    """Text that the system prompt holds."""
    tool: str | None = None
    """The name of a tool that the call offers."""

    @model_validator(mode="after")
    def _says_something(self) -> "Match":
        if not (self.model or self.system or self.tool):
            raise ValueError("it would fit every call. Give it a `model`, a `system` or a `tool`.")
        return self


class Speaker(Settings):
    """One of those in a system who call a model."""

    match: Match | None = None
    """Picks out its calls, where speakers share one client."""
    injectable: bool = True
    """False keeps errors out of its steps."""
    hidden: bool = False
    """Its calls are replayed like any other, but are not steps."""
    vision: bool = True
    """False if it is never sent an image, so that its model need not see."""


class SystemCard(Runtime):
    """How to start an agent program, and all that enters its sandbox."""

    format: Literal[1] = 1
    """The version of this file's format."""
    name: Name
    """The system's name in rows and reports."""
    description: str | None = None
    """One line on what it is."""
    command: list[str] = Field(min_length=1)
    """Starts the program, in the working directory."""
    files: list[str] | None = None
    """All that enters the sandbox: files, folders or patterns under the card's folder, up to 50 MB. They are also
    copied into the dataset, so keep secrets out. Default: those that `command` names."""
    env: dict[str, str] = Field(default_factory=dict)
    """Environment variables."""
    preload: list[str] = Field(default_factory=list)
    """Installed modules to import once, so that episodes start faster. Changing it keeps all paid work."""
    speakers: dict[Name, Speaker] = Field(default_factory=lambda: {"agent": Speaker()}, min_length=1)
    """A list of names, or each name with its settings. Default: one, named `agent`."""
    tools: list[Literal["search", "image_search", "fetch", "frames"]] = Field(default_factory=list)
    """The outside tools that it calls. They run on the host, and go on the tape."""
    services: list[str] = Field(default_factory=list)
    """Base URLs that `fetch` may reach though they are not public."""
    volatile: list[str] = Field(default_factory=list)
    """Regular expressions for text that may differ between runs, beyond the usual noise. It is ignored when requests
    are compared, and blanked in published observations."""
    export_as: str | None = None
    """Its framework in a `whowhen-pro` export. Default: `coact`, which holds any trace."""

    @field_validator("command", mode="before")
    @classmethod
    def _split_command(cls, command: Any) -> Any:
        return shlex.split(command) if isinstance(command, str) else command

    @field_validator("speakers", mode="before")
    @classmethod
    def _names_alone(cls, speakers: Any) -> Any:
        if isinstance(speakers, list) and all(isinstance(name, str) for name in speakers):
            if twice := [name for name in speakers if speakers.count(name) > 1]:
                raise ValueError(f"{twice[0]!r} appears twice. Give each speaker a name of its own.")
            return {name: {} for name in speakers}
        if not isinstance(speakers, dict):
            raise ValueError("write a list of names such as [solver, checker], or `name: {match: ...}` lines.")
        return {name: value or {} for name, value in speakers.items()}

    @field_validator("speakers")
    @classmethod
    def _one_is_seen(cls, speakers: dict[str, Speaker]) -> dict[str, Speaker]:
        if all(speaker.hidden for speaker in speakers.values()):
            raise ValueError("all are hidden, so an episode would have no steps. Remove one `hidden`.")
        return speakers

    @field_validator("env")
    @classmethod
    def _not_ours(cls, env: dict[str, str]) -> dict[str, str]:
        for name in env:
            if not re.fullmatch(r"[^=\s\0]+", name):
                raise ValueError(f"{name!r} is not the name of a variable. Write `NAME: value`.")
            if re.fullmatch(r"WARMSTART_\w+|(OPENAI|ANTHROPIC)_(BASE_URL|API_BASE|API_KEY)", name):
                raise ValueError(f"warmstart sets {name} itself. Remove it; real keys stay in your own environment.")
        return env

    @field_validator("preload")
    @classmethod
    def _modules(cls, modules: list[str], info: ValidationInfo) -> list[str]:
        for module in modules:
            if not all(part.isidentifier() for part in module.split(".")):
                raise ValueError(f"{module!r} is not a module. Write names as `import` takes them, such as PIL.Image.")
        if modules and "command" in info.data and not can_fork(info.data["command"]):
            raise ValueError("it needs a `command` such as [python, agent.py] or [python, -m, agent]. Use one.")
        return modules

    @field_validator("services")
    @classmethod
    def _base_urls(cls, services: list[str], info: ValidationInfo) -> list[str]:
        for service in services:
            if not _is_base_url(service):
                raise ValueError("write base URLs such as http://localhost:8080/wiki, with no password or query.")
        if services and "fetch" not in info.data.get("tools", ["fetch"]):
            raise ValueError("they are reached through the fetch tool. Add `fetch` to `tools`.")
        return services

    @field_validator("volatile")
    @classmethod
    def _patterns(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            try:
                if re.fullmatch(pattern, ""):
                    raise ValueError(f"{pattern!r} matches empty text. Narrow it to the text that changes.")
            except re.error as error:
                raise ValueError(f"{pattern!r} is not a regular expression ({error}). Correct it.") from None
        return patterns


class AddedVolatile(Record):
    """The patterns that were added to a card after its dataset began. It lies beside the dataset's copy of the card."""

    patterns: list[str]


@dataclass(frozen=True)
class System:
    """A system card, with the contents of its files."""

    card: SystemCard
    files: dict[str, bytes]
    added_volatile: list[str] = field(default_factory=list)
    """These are in no key and change no row. They only let more runs replay."""

    @classmethod
    def load(cls, path: Path, kind: type[SystemCard] = SystemCard) -> "System":
        card = load_settings(kind, path)
        try:
            files = {name: file.read_bytes() for name, file in files_of(card, path).items()}
        except OSError as error:
            raise InputError(f"{path}: cannot read {error.filename}: {error.strerror}. Check `files`.") from None
        return cls(card, files, _read_added(path.with_name(_ADDED)) if path.name == SNAPSHOT else [])

    def save(self, folder: Path) -> None:
        """Write a copy that `load` reads from `folder / SNAPSHOT`."""
        for name, data in self.files.items():
            write_atomically(folder / name, data)
        card = self.card.model_dump(exclude_defaults=True) | {"format": 1, "files": list(map(glob.escape, self.files))}
        write_atomically(folder / SNAPSHOT, yaml.safe_dump(card, sort_keys=False).encode())
        if self.added_volatile or (folder / _ADDED).exists():
            write_atomically(folder / _ADDED, AddedVolatile(patterns=self.added_volatile).to_file())

    def continuing(self, saved: "System") -> "System":
        """If this is `saved` with more `volatile` patterns, it keeps that one's key, and so its paid work."""
        then = saved.card.volatile
        added = [pattern for pattern in self.card.volatile if pattern not in then]
        same = System(self.card.model_copy(update={"volatile": then}), self.files, added)
        return same if same.key == saved.key and set(then) <= set(self.card.volatile) else self

    @property
    def name(self) -> str:
        return self.card.name

    @cached_property
    def key(self) -> str:
        card = self.card.model_dump(exclude={"files", "description", "export_as", "preload"}, exclude_defaults=True)
        return digest(card, list(self.card.speakers), {name: digest_bytes(data) for name, data in self.files.items()})

    @cached_property
    def speakers(self) -> list[str]:
        """Those whose replies are steps, in the card's order."""
        return [name for name, speaker in self.card.speakers.items() if not speaker.hidden]

    def mask(self, value: Any) -> Any:
        """A JSON value as it is published: with the card's volatile text blanked."""
        return map_texts(value, lambda text: blanked(text, self.card.volatile))

    def masking(self, rules: ReplayRules) -> Callable[[Any], Any]:
        """Blanks all that may differ between two runs, for comparing."""
        return rules.masking(self.card.volatile + self.added_volatile)

    def program(self, problem: Problem, rules: ReplayRules) -> Program:
        given = problem.sandbox_files()
        if clash := given.keys() & self.files.keys():
            raise InputError(f"The task and the system {self.name} both have a file {min(clash)}. Rename one.")
        card, files, modes = self.card, self.files | given, rules.modes_of(problem)
        return rules.applied_to(
            Program(card.runtime(), card.command, files, card.env, problem.outputs, preload=card.preload, modes=modes)
        )


def _read_added(path: Path) -> list[str]:
    try:
        return [re.compile(each).pattern for each in AddedVolatile.from_file(path).patterns] if path.exists() else []
    except (ValueError, KeyError, TypeError, re.error):
        raise InputError(f"{path} is damaged. Remove it, and run `generate` again to write it anew.") from None


def files_of(card: SystemCard, path: Path) -> dict[str, Path]:
    folder, field = path.parent, "command" if card.files is None else "files"
    named = [word for word in card.command if not word.startswith("/") and _is_script(folder, word)]
    found: dict[str, Path] = {}
    for pattern in map(glob.escape, named) if card.files is None else card.files:
        if not pattern:
            raise InputError(f"{path}: files: an item is empty. Remove it.")
        if pattern.startswith("/") or ".." in PurePosixPath(pattern).parts:
            raise InputError(f"{path}: {field}: {pattern} is outside the card's folder. Move it, or move the card.")
        # Like a shell, and unlike `Path.glob`, this leaves out hidden files such as .env unless they are named.
        matches = [glob.glob(each, root_dir=folder, recursive=True) for each in (pattern, f"{pattern}/**")]  # noqa: PTH207
        files = [name for names in matches for name in names if (folder / name).is_file() and "__pycache__" not in name]
        if not files:
            raise InputError(f"{path}: {field}: there is no file {folder / pattern}. Paths are relative to the card.")
        found |= {PurePosixPath(name).as_posix(): folder / name for name in sorted(files)}
    if missing := [word for word in named if PurePosixPath(word).as_posix() not in found and not card.image]:
        raise InputError(f"{path}: files: `command` runs {missing[0]}, which `files` leaves out. Add it.")
    if sum(file.stat().st_size for file in found.values()) > MAX_FILES_BYTES:
        raise InputError(f"{path}: files: they come to over {MAX_FILES_BYTES >> 20} MB. Put large ones in an `image`.")
    return found


def _is_script(folder: Path, word: str) -> bool:
    return bool(re.fullmatch(r"[\w./ -]{1,200}", word)) and (
        (folder / word).is_file() or bool(re.fullmatch(r"[\w./-]+\.(py|js|mjs|sh)", word))
    )


def _is_base_url(text: str) -> bool:
    try:
        HttpUrl(text)
    except ValidationError:
        return False
    return bool(re.fullmatch(r"https?://[^/@?#\s]+(/[^?#\s]*)?", text))

"""The rules that an episode ran under. A replay, a rollout and a control all follow their seed's."""

import re
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, Literal

from pydantic import Field

from ..core.records import Record
from ..core.text import map_texts
from ..sandbox.program import Program
from .problem import Problem

USUAL_MODE = 0o644
_LONGEST_KEPT = 16 << 10

# Recorded keys are hashes of requests with these blanked. To change them, add a version.
# None starts with \b, since in JSON text a line starts after the letter n.
_NOISE = re.compile(
    "|".join(
        [
            r"(?<!\d)(?:\d+m)?\d+\.\d+ ?(?:[mnuµ]?s|sec(?:ond)?s?)\b(?: \(\d+:\d\d:\d\d\))?(?: =+)?",  # Durations.
            r"(?<!\d)\d{1,5} ?[muµ]s\b",
            r"={8,}",  # pytest pads the line with its duration to one width.
            r"(?<=\d\d:\d\d):\d\d(?:[.,]\d+)?",  # The seconds of a time of day.
            r"(?<!\d)1[6-9]\d{8}\.\d+",  # A Unix time with its fraction.
            r"0x[0-9a-f]{8,16}\b",  # Addresses, and the same as Python's `id` gives them.
            r"(?<![\d.])(?:9[34]|1[2-4]\d|28\d)\d{12}\b",
            r"(?i:pid|process)[ =:]+\d+|/proc/\d+|(?<!\d)\d+(?= +(?:Killed|Terminated|Aborted|Segmentation fault))",
            r"(?<! ) +\d+ +\d+\.\d +\d+\.\d +\d+ +\d+ \? +\S+ +\S+ +\d+:\d\d",  # `ps aux`, and `ps -ef`.
            r"(?<! ) +\d+(?: +\d+ +\d+ +\S+)? \? +\d\d:\d\d:\d\d",
            r"(?:Inode|Device): [\w,/]+",
            r"tmp[._]?[a-zA-Z0-9_]{6,10}\b",
            r"Linux(?:-| \S+ | )\d+\.\d+\.\d+\S*(?: #\d[^\n<\\]*)?",
            r"127\.0\.0\.1:\d{5}",  # The gateway's port.
        ]
    )
)


class ReplayRules(Record):
    """Version 1 is that of format 1: the real clock, attachments with mode 755, and no text volatile by default.

    Version 2 differs from 3 only in that the clock's file lies in the working directory, and 3 from 4 in that each
    Python process starts with `random` and `typing` imported, and that a request in Anthropic's API loses
    `is_error` and a lone effort.
    """

    version: Literal[1, 2, 3, 4] = 1
    started: int | None = None
    """The Unix time at which its clock starts."""
    modes: dict[str, int] = Field(default_factory=dict)
    """The permissions of those attachments that do not have USUAL_MODE."""
    added_volatile: list[str] = Field(default_factory=list)
    """The patterns that had been added to the card since its dataset began."""

    @classmethod
    def starting_now(cls) -> "ReplayRules":
        return cls(version=4, started=int(time.time()) // 60 * 60)

    def applied_to(self, program: Program) -> Program:
        return replace(program, clock=self.started, clock_in_workdir=self.version == 2, early_imports=self.version < 4)

    def for_problem(self, problem: Problem) -> "ReplayRules":
        """With the modes that its attachments have now."""
        modes = {each.name: each.path.stat().st_mode & 0o777 for each in (*problem.files, *problem.images)}
        unusual = {name: mode for name, mode in modes.items() if mode != USUAL_MODE}
        return self.model_copy(update={"modes": unusual}) if self.version > 1 else self

    def modes_of(self, problem: Problem) -> dict[str, int]:
        attached = (*problem.files, *problem.images) if self.version > 1 else ()
        return {each.name: self.modes.get(each.name, USUAL_MODE) & 0o777 for each in attached}

    def masking(self, patterns: list[str]) -> Callable[[Any], Any]:
        """Blanks the patterns and the usual noise in a JSON value, for comparing."""

        @cache  # Each request repeats the conversation so far.
        def blank(text: str) -> str:
            text = blanked(text, patterns)
            if self.version == 1 or text.startswith("data:"):
                return text
            return _without_noise(text) if len(text) <= _LONGEST_KEPT else _without_noise.__wrapped__(text)

        return lambda value: map_texts(value, blank)


@lru_cache(512)  # Each episode of a seed repeats its prompts and its prefix, and the search takes 0.4 ms a kilobyte.
def _without_noise(text: str) -> str:
    return _NOISE.sub("<volatile>", text)


def blanked(text: str, patterns: list[str]) -> str:
    for pattern in patterns:
        text = re.sub(pattern, "<volatile>", text)
    return text

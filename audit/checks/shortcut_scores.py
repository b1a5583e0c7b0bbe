"""How each shortcut scores on a dataset, for each system and for all, and which of them beat chance."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ...core.progress import progress_log
from ...core.records import Record
from ...shards.formats.whowhen import TERMINAL
from .shortcuts import NAMES, HitRate, TraceOutline, by_system, commonest_elsewhere, enough, guesses, hit_rate
from .text_probe import probe

STEP_SHORTCUTS = ("last_step", "best_position", "length_outlier", "text_probe")
"""Those that name a step, and so can be set against each other and against `chance`."""

_SYSTEMS_NAMED = 3

_Scored = dict[str, dict[int, tuple[float, float]]]
"""By shortcut and by row: whether it is right, and how likely a random guess is to be."""


class ShortcutScores(Record):
    """Each shortcut's hit rate, for one system or for all. It is null with too few traces, or nothing to guess."""

    traces: int
    tasks: int
    shortcuts: dict[str, float | None]
    intervals: dict[str, HitRate]
    words: dict[str, float]
    """What a system's probe leans on."""
    blamed: dict[str, int]
    """How many labels name each speaker, the commonest first. Systems with one speaker are left out."""

    def about_speakers(self) -> str:
        """For one system. It needs no interval, so it holds at any size."""
        if not self.blamed:
            return "Each trace has one speaker, so there is no agent to guess."
        speaker, count = next(iter(self.blamed.items()))
        return f"Blamed most often: {speaker}, in {count:,} of {self.traces:,}."


class ShortcutLead(NamedTuple):
    """A shortcut that surely beats chance."""

    shortcut: str
    rate: HitRate
    traces: str
    """Where it does, in words."""

    def __str__(self) -> str:
        return f"{self.rate.share:.0%} of {self.traces} (chance: {self.rate.chance:.0%})"


class ShortcutTrial:
    """Tries every shortcut on a dataset. `modes` has each trace's, out of a taxonomy of `known_modes`."""

    def __init__(
        self,
        outlines: Sequence[TraceOutline],
        texts: Sequence[Sequence[str]],
        modes: Sequence[str | None],
        known_modes: int,
    ) -> None:
        self._outlines, self._guessed = outlines, guesses(outlines)
        self._scored: _Scored = {name: {} for name in NAMES}
        self._teams: set[str] = set()
        self.systems: dict[str, ShortcutScores] = {}
        self.margins: dict[int, float] = {}
        """By row, how far the labelled step outscored the others. Only where the probe's hits are more than luck."""
        for system, rows in by_system(outlines).items():
            own = [outlines[row] for row in rows]
            if any(len(_agents(each)) > 1 for each in own):
                self._teams.add(system)
            # What is learnt needs another task to learn from. Systems that are too small alone still add up.
            self._score_guesses(rows, learnt=len({each.task for each in own}) > 1)
            self._score_modes({row: mode for row in rows if (mode := modes[row])}, known_modes)
            probed = None
            if enough(own):
                progress_log.debug(f"Probing {system}")
                probed = probe(own, [texts[row] for row in rows])
                for row, guess in zip(rows, probed.guesses, strict=True):
                    self._score_step("text_probe", row, guess)
            self.systems[system] = scores = self._sum_up(rows, probed.words if probed else {})
            if probed and scores.intervals["text_probe"].beats_chance:
                self.margins |= zip(rows, probed.margins, strict=True)
        self.whole = self._sum_up(range(len(outlines)), {})

    def leads(self, *names: str) -> list[ShortcutLead]:
        """Of these shortcuts, the strongest first. All systems are taken together only where none shows it alone."""
        found = []
        for name in names:
            alone = [
                ShortcutLead(name, rate, f"{system}'s traces" if len(self.systems) > 1 else "traces")
                for system, own in self.systems.items()
                if (rate := own.intervals.get(name)) and rate.beats_chance
            ]
            if not alone and (rate := self.whole.intervals.get(name)) and rate.beats_chance:
                alone = [
                    ShortcutLead(
                        name, rate, "traces" if rate.traces == self.whole.traces else f"{rate.traces:,} traces"
                    )
                ]
            found += alone
        return sorted(found, key=lambda each: -each.rate.lift)

    def above_chance(self) -> dict[str, str]:
        """A sentence for each shortcut that surely beats chance."""
        said = {}
        for name in NAMES:
            if leads := self.leads(name):
                where = [*map(str, leads[:_SYSTEMS_NAMED])]
                if more := len(leads[_SYSTEMS_NAMED:]):
                    where.append(f"{more} more system(s)")
                said[name] = f"The {NAMES[name].lower()} is right in {', and in '.join(where)}."
        return said

    def _score_step(self, name: str, row: int, guess: int | None) -> None:
        self._scored[name][row] = guess == self._outlines[row].when, 1 / len(self._outlines[row].speakers)

    def _score_guesses(self, rows: Sequence[int], *, learnt: bool) -> None:
        for row in rows:
            each = self._outlines[row]
            self._scored["chance"][row] = 1 / len(each.speakers), 1 / len(each.speakers)
            for name in ("last_step", "length_outlier", *["best_position"] * learnt):
                self._score_step(name, row, self._guessed[name][row])
            if learnt and each.system in self._teams:
                right = self._guessed["commonest_speaker"][row] == each.speakers.index(each.who)
                self._scored["commonest_speaker"][row] = right, 1 / len(_agents(each))

    def _score_modes(self, modes: dict[int, str], known_modes: int) -> None:
        guessed = commonest_elsewhere([self._outlines[row] for row in modes], [[mode] for mode in modes.values()])
        for (row, mode), guess in zip(modes.items(), guessed, strict=True):
            if guess:
                self._scored["commonest_mode"][row] = guess == mode, 1 / known_modes

    def _sum_up(self, rows: Sequence[int], words: dict[str, float]) -> ShortcutScores:
        found, traces = {}, [self._outlines[row] for row in rows]
        for name, scored in self._scored.items():
            own = [row for row in rows if row in scored]
            if enough(tried := [self._outlines[row] for row in own]):
                found[name] = hit_rate(tried, [scored[row][0] for row in own], [scored[row][1] for row in own])
        return ShortcutScores(
            traces=len(rows),
            tasks=len({each.task for each in traces}),
            shortcuts={name: found[name].share if name in found else None for name in NAMES},
            intervals=found,
            words=words,
            blamed=dict(Counter(each.who for each in traces if each.system in self._teams).most_common()),
        )


def _agents(outline: TraceOutline) -> set[str]:
    """Who&When logs give a terminal's output a speaker, which does not make a team of one agent."""
    return {*outline.speakers} - {TERMINAL} | {outline.who}

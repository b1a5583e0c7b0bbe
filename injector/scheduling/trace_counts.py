"""The count of kept traces and of attempts in flight, by cell, under the cap on terminal traces."""

import bisect
from collections import Counter, defaultdict
from typing import NamedTuple

from .goal import Goal
from .jobs import ForkJob
from .terms import Cell, Group

GIVE_UP_AFTER = 20
"""Attempts in a cell with none kept. Each one that is kept earns the cell as many again."""


class _Kept(NamedTuple):
    number: int
    job: ForkJob
    cell: Cell


class TraceCounts:
    """How many attempts each cell has tried, kept and has in flight, and so which traces are published."""

    def __init__(self, goal: Goal) -> None:
        self.in_flight: dict[ForkJob, Cell] = {}
        self.tried: Counter[Cell] = Counter()
        self.kept: Counter[Group] = Counter()
        """Those that fit under the cap."""
        self.filled: Counter[Group | Cell | tuple[str, int]] = Counter()
        """Kept or in flight: by group, by cell, and by source and position."""
        self._goal = goal
        reserved = sum(count for group, count in goal.quotas({}).items() if group.mode in goal.ending_modes)
        self._room = {True: min(reserved, goal.terminal_cap), False: max(goal.terminal_cap - reserved, 0)}
        """The room under the cap. It, `_terminal` and its count in flight go by whether the mode ends the run."""
        self._not_terminal: list[_Kept] = []
        self._terminal: dict[bool, list[_Kept]] = {True: [], False: []}
        self._in_flight_by_cell: Counter[Cell] = Counter()
        self._terminal_in_flight: Counter[bool] = Counter()
        self._ever_kept: defaultdict[Cell, Counter[bool]] = defaultdict(Counter)
        """By cell, and then by whether the trace was terminal."""
        self._unexpectedly_terminal: Counter[Cell] = Counter()

    def launch(self, job: ForkJob, cell: Cell) -> None:
        self.in_flight[job] = cell
        self._fill(whole_cell := cell.whole, 1)
        self._in_flight_by_cell[whole_cell] += 1
        self._terminal_in_flight[self._ends_run(cell.group)] += bool(cell.terminal)

    def finish(self, job: ForkJob) -> None:
        if cell := self.in_flight.pop(job, None):
            self._fill(whole_cell := cell.whole, -1)
            self._in_flight_by_cell[whole_cell] -= 1
            self._terminal_in_flight[self._ends_run(cell.group)] -= bool(cell.terminal)

    def count(self, job: ForkJob, number: int, cell: Cell, *, kept: bool, terminal: bool) -> None:
        whole_cell = cell.whole
        self.tried[whole_cell] += 1
        if not kept:
            return
        self._ever_kept[whole_cell][terminal] += 1
        self._unexpectedly_terminal[whole_cell] += terminal and not cell.terminal
        self._use(whole_cell, 1)
        entries = self._terminal[self._ends_run(cell.group)] if terminal else self._not_terminal
        bisect.insort(entries, _Kept(number, job, whole_cell), key=lambda entry: entry.number)
        # The earliest launched get the room, so that a rerun publishes the same ones.
        if terminal and len(entries) > (room := self._room[self._ends_run(cell.group)]):
            self._use(entries[room].cell, -1)

    def given_up(self, whole_cell: Cell, *, counting_in_flight: bool = False) -> bool:
        in_flight = self._in_flight_by_cell[whole_cell] if counting_in_flight else 0
        return self.tried[whole_cell] + in_flight >= GIVE_UP_AFTER * (1 + self._ever_kept[whole_cell].total())

    def is_open(self, cell: Cell, *, counting_in_flight: bool) -> bool:
        """Whether a trace from this cell could be used. Attempts in flight may yet fail, and open it again."""
        whole_cell, ending = cell.whole, self._ends_run(cell.group)
        # Some errors make the agent answer at once, though the seed went on.
        terminal = cell.terminal or self._unexpectedly_terminal[whole_cell] > 2 + self._ever_kept[whole_cell][False]
        taken = len(self._terminal[ending]) + (self._terminal_in_flight[ending] if counting_in_flight else 0)
        return not self.given_up(whole_cell, counting_in_flight=counting_in_flight) and (
            not terminal or taken < self._room[ending]
        )

    def has_terminal_room(self) -> bool:
        """For a trace whose mode need not end the run."""
        return len(self._terminal[False]) + self._terminal_in_flight[False] < self._room[False]

    def chosen(self) -> list[ForkJob]:
        """The traces to publish. Surplus waits for a larger target."""
        left = Counter(self._goal.quotas({group: self.kept[group] for group in self._goal.groups()}))
        terminal = [entry for ending, entries in self._terminal.items() for entry in entries[: self._room[ending]]]
        jobs = []
        for entry in sorted(self._not_terminal + terminal, key=lambda entry: entry.number):
            if left[entry.cell.group] > 0:
                left[entry.cell.group] -= 1
                jobs.append(entry.job)
        return jobs

    def _ends_run(self, group: Group) -> bool:
        return group.mode in self._goal.ending_modes

    def _use(self, whole_cell: Cell, change: int) -> None:
        self.kept[whole_cell.group] += change
        self._fill(whole_cell, change)

    def _fill(self, whole_cell: Cell, change: int) -> None:
        for level in (whole_cell.group, whole_cell, (whole_cell.group.source, whole_cell.position)):
            self.filled[level] += change

"""The count of kept traces and of attempts in flight, by cell, under the cap on terminal traces."""

import bisect
import math
from collections import Counter
from typing import NamedTuple

from .goal import Goal
from .jobs import ForkJob
from .terms import Cell, Group

GIVE_UP_AFTER = 20
"""Attempts in a cell with none kept. Each one that is kept earns the cell as many again."""
GROUP_GIVES_UP_AFTER = 40
"""The same for all the cells of a group together."""
OWN_ATTEMPTS = 2
"""A cell has these first, since a mode that fails early in a run may still work late."""
ALLOWANCE = 4
"""What a cell or a group may spend with none kept, in multiples of what a trace costs where its source yields. Each
trace earns as much again. A cell that is as good as the others is then given up about once in 50 times."""
FEWEST_ATTEMPTS = 6
"""Before cost counts, so that a cell is not given up for one long run."""


def cost_of(dollars: float, calls: int) -> int:
    """In billionths of a dollar, so that sums are exact. A call adds one, which decides where nothing has a price."""
    return round(dollars * 1e9) + calls


class _Kept(NamedTuple):
    number: int
    job: ForkJob
    cell: Cell


class TraceCounts:
    """How many attempts each cell has tried, kept and has in flight, and so which traces are published."""

    def __init__(self, goal: Goal) -> None:
        self.in_flight: dict[ForkJob, Cell] = {}
        self.tried: Counter[Cell | Group] = Counter()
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
        self._launched: Counter[Cell | Group] = Counter()
        """Those in flight."""
        self._spent: Counter[Cell | Group] = Counter()
        self._yielded: Counter[Cell | Group] = Counter()
        self._priced: Counter[Cell | Group | str] = Counter()
        """Those whose cost is known, as that of 0.1.0 is not: attempts by cell and group, and traces by source."""
        self._spent_on_yield: Counter[str] = Counter()
        """By source: the cost of its cells that have kept any."""
        self._terminal_in_flight: Counter[bool] = Counter()
        self._kept_not_terminal: Counter[Cell] = Counter()
        self._unexpectedly_terminal: Counter[Cell] = Counter()
        self._open: dict[tuple[Cell, bool], bool] = {}
        """What `is_open` has said since the counts last changed."""

    def launch(self, job: ForkJob, cell: Cell) -> None:
        self.in_flight[job] = cell
        self._fill(whole_cell := cell.whole, 1)
        self._launched.update((whole_cell, cell.group))
        self._terminal_in_flight[self._ends_run(cell.group)] += bool(cell.terminal)

    def finish(self, job: ForkJob) -> None:
        if cell := self.in_flight.pop(job, None):
            self._fill(whole_cell := cell.whole, -1)
            self._launched.subtract((whole_cell, cell.group))
            self._terminal_in_flight[self._ends_run(cell.group)] -= bool(cell.terminal)

    def charge(self, cell: Cell, cost: int) -> None:
        """For an attempt that has ended, whether or not it was kept."""
        self._open.clear()
        for level in (cell.whole, cell.group):
            self.tried[level] += 1
            self._spent[level] += cost
            self._priced[level] += cost > 0
        if self._yielded[cell.whole]:
            self._spent_on_yield[cell.group.source] += cost

    def keep(self, job: ForkJob, number: int, cell: Cell, *, terminal: bool, priced: bool = False) -> None:
        whole_cell = cell.whole
        if not self._yielded[whole_cell]:
            self._spent_on_yield[cell.group.source] += self._spent[whole_cell]
        self._yielded.update((whole_cell, cell.group))
        self._priced[cell.group.source] += priced
        self._kept_not_terminal[whole_cell] += not terminal
        self._unexpectedly_terminal[whole_cell] += terminal and not cell.terminal
        self._use(whole_cell, 1)
        entries = self._terminal[self._ends_run(cell.group)] if terminal else self._not_terminal
        bisect.insort(entries, _Kept(number, job, whole_cell), key=lambda entry: entry.number)
        # The earliest launched get the room, so that a rerun publishes the same ones.
        if terminal and len(entries) > (room := self._room[self._ends_run(cell.group)]):
            self._use(entries[room].cell, -1)

    def given_up(self, whole_cell: Cell, *, counting_in_flight: bool = False) -> bool:
        """By its attempts or by their cost. Where its whole group has kept none, that counts against it too."""
        group = whole_cell.group
        price = self._spent_on_yield[group.source] / (self._priced[group.source] or math.inf)

        def tried(level: Cell | Group) -> int:
            return self.tried[level] + self._launched[level] * counting_in_flight

        def is_spent(level: Cell | Group, attempts: int) -> bool:
            priced = self._priced[level] + self._launched[level] * counting_in_flight
            earned, spent = 1 + self._yielded[level], self._spent[level] * priced / max(self._priced[level], 1)
            too_dear = priced >= FEWEST_ATTEMPTS and spent >= ALLOWANCE * price * earned > 0
            return too_dear or tried(level) >= attempts * earned

        had_its_turn = not self._yielded[group] and tried(whole_cell) >= OWN_ATTEMPTS
        return is_spent(whole_cell, GIVE_UP_AFTER) or (had_its_turn and is_spent(group, GROUP_GIVES_UP_AFTER))

    def is_open(self, cell: Cell, *, counting_in_flight: bool) -> bool:
        """Whether a trace from this cell could be used. Attempts in flight may yet fail, and open it again."""
        if (known := self._open.get((cell, counting_in_flight))) is None:
            whole, ending = cell.whole, self._ends_run(cell.group)
            # Some errors make the agent answer at once, though the seed went on.
            terminal = cell.terminal or self._unexpectedly_terminal[whole] > 2 + self._kept_not_terminal[whole]
            taken = len(self._terminal[ending]) + (self._terminal_in_flight[ending] if counting_in_flight else 0)
            has_room = not terminal or taken < self._room[ending]
            known = has_room and not self.given_up(whole, counting_in_flight=counting_in_flight)
            self._open[cell, counting_in_flight] = known
        return known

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
        self._open.clear()
        for level in (whole_cell.group, whole_cell, (whole_cell.group.source, whole_cell.position)):
            self.filled[level] += change

"""What a run is to make, and each group's share of it."""

import math
from collections.abc import Hashable, Mapping
from typing import TypeVar

from pydantic import Field

from ...core.records import Record
from ...seeds.task_ids import StoredIds
from .jobs import NATURAL
from .terms import Group

K = TypeVar("K", bound=Hashable)


class SourceGoal(Record):
    """One source's part of the goal: its tasks, its modes and its own count, if it has one."""

    tasks: StoredIds
    """In the order in which they are tried."""
    weights: dict[str, float]
    """By mode."""
    traces: int | None = None


class Goal(Record):
    """How many traces a run is to make, and in which mix."""

    traces: int
    sources: dict[str, SourceGoal]
    attempts_per_seed: int = 8
    max_terminal_share: float = 0.2
    decoys: float = 0.0
    natural: float = 0.0
    min_steps: int = 1
    ending_modes: list[str] = Field(default_factory=list)
    """Modes that the recipe names and that always end the run. Room is kept for them under the cap."""
    seed: int = 0
    """The recipe's random seed, which orders tasks and sites."""

    @property
    def terminal_cap(self) -> int:
        return math.floor(round(self.max_terminal_share * self.traces, 9))

    def groups(self) -> list[Group]:
        return self._injected_groups() + [Group(name, False, NATURAL) for name in self.sources if self.natural]

    def quotas(self, caps: Mapping[Group, int]) -> dict[Group, int]:
        """Share `traces` out by origin, source, decoy or not, and mode.

        What a capped group lacks, others of its origin make up.
        """
        fixed = {name: source.traces for name, source in self.sources.items() if source.traces}
        if not self.natural:
            return self._injected_quotas(self.traces, fixed, caps)
        total = math.floor(round(self.natural * self.traces, 9) + 0.5)
        whole = self._by_source(self.traces, fixed, dict.fromkeys(self.sources, self.traces))
        fair = apportion(total, whole, {})
        room = {name: caps.get(Group(name, False, NATURAL), total) for name in self.sources}
        natural = self._by_source(total, {name: fair[name] for name in fixed}, room)
        injected = self._injected_quotas(self.traces - total, {name: whole[name] - fair[name] for name in fixed}, caps)
        return injected | {Group(name, False, NATURAL): count for name, count in natural.items()}

    def _injected_groups(self) -> list[Group]:
        kinds = [decoy for decoy in (False, True) if decoy <= (self.decoys > 0)]
        return [Group(name, d, mode) for name, source in self.sources.items() for d in kinds for mode in source.weights]

    def _injected_quotas(self, total: int, fixed: Mapping[str, int], caps: Mapping[Group, int]) -> dict[Group, int]:
        room: dict[tuple, int] = {}
        for group in self._injected_groups():
            for level in (group[:1], group[:2]):
                room[level] = room.get(level, 0) + caps.get(group, self.traces)
        quotas = {}
        for name, share in self._by_source(total, fixed, {name: room[name,] for name in self.sources}).items():
            kinds = {False: 1 - self.decoys, True: self.decoys} if self.decoys else {False: 1.0}
            for decoy, count in apportion(share, kinds, {decoy: room[name, decoy] for decoy in kinds}).items():
                weights = {Group(name, decoy, mode): weight for mode, weight in self.sources[name].weights.items()}
                quotas |= apportion(count, weights, caps)
        return quotas

    def _by_source(self, total: int, fixed: Mapping[str, int], room: Mapping[str, int]) -> dict[str, int]:
        shares = apportion(total, fixed, {name: min(count, room[name]) for name, count in fixed.items()})
        free = {name: 1 for name in self.sources if name not in fixed}
        return shares | apportion(total - sum(shares.values()), free, room)


def apportion(total: int, weights: Mapping[K, float], caps: Mapping[K, int]) -> dict[K, int]:
    """Whole shares by weight, by largest remainder, with none over its cap."""
    shares: dict[K, int] = {}
    free = dict(weights)
    while free:
        whole = sum(free.values())
        exact = {key: total * weight / whole if whole else total / len(free) for key, weight in free.items()}
        full = [key for key in free if key in caps and exact[key] >= caps[key]]
        if not full:
            floors = {key: int(value) for key, value in exact.items()}
            for key in sorted(free, key=lambda key: floors[key] - exact[key])[: total - sum(floors.values())]:
                floors[key] += 1
            return shares | floors
        for key in full:
            shares[key] = caps[key]
            total -= caps[key]
            del free[key]
    return shares

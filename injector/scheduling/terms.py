"""The three terms for where an error may go and how traces are counted: site, group and cell."""

from functools import cache
from typing import NamedTuple

from .jobs import NATURAL, SeedJob


class Site(NamedTuple):
    """A place for an error: one step of a seed, and one mode that can arise there."""

    step: int
    mode: str
    position: int
    """The fifth of the run that the step is in, from 1."""
    terminal: bool
    """No call of the agent's is expected after it."""


class Group(NamedTuple):
    """The traces of one source and mode, with or without decoys. Each group has a quota of the run's target."""

    source: str
    decoy: bool
    mode: str

    @property
    def is_natural(self) -> bool:
        return self.mode == NATURAL


class Cell(NamedTuple):
    """The part of a group at one position. The scheduler fills cells evenly, and gives up on those that yield none."""

    group: Group
    position: int
    terminal: bool | None = None
    """Narrows it to its terminal sites, which are capped, or to its others. None takes in both."""

    @property
    def whole(self) -> "Cell":
        return Cell(self.group, self.position)


def cell_of(seed: SeedJob, site: Site) -> Cell:
    return _cell(seed.source, seed.decoy is not None, site)


@cache
def _cell(source: str, decoy: bool, site: Site) -> Cell:
    return Cell(Group(source, decoy, site.mode), site.position, site.terminal)

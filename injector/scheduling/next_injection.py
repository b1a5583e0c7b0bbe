"""What a group of injected traces would do next: try a plan or a site, scout a seed, buy one, or wait."""

from collections.abc import Collection
from typing import Literal

from .jobs import ScoutJob, SeedJob
from .pools.lessons import Lessons
from .pools.seed_pool import ProposedAttempt, SeedPool
from .pools.seed_state import SeedState
from .terms import Cell, Group, cell_of
from .trace_counts import TraceCounts

MAX_SEEDS_WITHOUT_SITE = 5
"""Seeds in a row with no site in a cell, after which no more are bought for that cell's sake."""
MAX_SEEDS_WITHOUT_PLAN = {False: 8, True: 3}
"""The same for a whole group where seeds are scouted, by whether plans for other modes lie unused. Each of the group's
traces earns it one more."""
FAIR_SHARE = 0.3
"""Of a source's traces. Plans at a position that has more wait until no seed is worth buying for the others."""


def next_injection(
    group: Group, pool: SeedPool, counts: TraceCounts, seed: SeedJob | None
) -> ProposedAttempt | SeedState | SeedJob | Literal["wait", "hopeless", "used_up"]:
    """`seed` is the next that may be bought. A seed's state stands for a scouting of it."""
    usable = {cell: last for cell, last in pool.cells[group].items() if counts.is_open(cell, counting_in_flight=False)}
    cells = [cell for cell in usable if counts.is_open(cell, counting_in_flight=True)]
    cells.sort(key=lambda cell: _fullness(cell, counts))
    sites = [cell for cell in pool.sites[group] if counts.is_open(cell, counting_in_flight=True)]
    more = seed or ("wait" if pool.in_flight or pool.scouting else None)
    patience = MAX_SEEDS_WITHOUT_SITE
    if pool.has_plans and sites:
        patience = MAX_SEEDS_WITHOUT_PLAN[pool.attempts_left > pool.attempts_coming] + counts.kept[group]

    def promising(last: int, patience: int) -> bool:
        # A decoy seed costs no call. With no open cell, the next seed's scouting would not ask for this mode either.
        return group.decoy or pool.seeds_since(last, group.mode if sites else None) < patience

    # Plans are few, so waiting for one in the emptiest cell would buy a seed for almost every trace.
    for cell in cells if pool.has_plans else ():
        if _is_within_its_share(cell, counts) and (offer := pool.offer(cell, last_resort=False)):
            return offer
    if unread := pool.to_scout(sites, again=False):
        return unread
    for cell in cells:
        if offer := pool.offer(cell, last_resort=False):
            return offer
        if more and promising(usable[cell], min(patience, MAX_SEEDS_WITHOUT_SITE)):
            return more
    if len(cells) < len(usable):
        return "wait"
    if not usable and any(counts.given_up(cell.whole) for cell in pool.cells[group]):
        return "hopeless"
    hopeful = promising(max(usable.values(), default=-1), patience)
    if more and hopeful:
        return more
    if offer := next(filter(None, (pool.offer(cell, last_resort=True) for cell in cells)), None):
        return offer
    if pool.scouting:
        return "wait"
    if hopeful and (read := pool.to_scout(sites, again=True)):
        return "wait" if read.in_flight else read  # It is told how its last plans ended.
    return "used_up"


def is_worth_a_seed(group: Group, pool: SeedPool, counts: TraceCounts) -> bool:
    """A quick test. Where it holds and a seed may be bought, `next_injection` does not give the group up."""
    patience = min(MAX_SEEDS_WITHOUT_PLAN.values()) + counts.kept[group] if pool.has_plans else MAX_SEEDS_WITHOUT_SITE
    return any(
        pool.seeds_since(last, None) < patience and counts.is_open(cell, counting_in_flight=False)
        for cell, last in pool.cells[group].items()
    )


def scouting_of(seed: SeedState, needy: Collection[Group], counts: TraceCounts, lessons: Lessons) -> ScoutJob:
    """The first one asks for every mode, since a group that has its share may yet have to make up for another."""
    cells = {site: cell_of(seed.job, site) for site in seed.sites_to_scout()}
    wanted = [site for site, cell in cells.items() if counts.is_open(cell, counting_in_flight=False)]
    short = [site for site in wanted if cells[site].group in needy]
    fullness = {site: counts.filled[seed.job.source, site.position] for site in short}
    least = min(fullness.values(), default=0)
    needed = {site for site, count in fullness.items() if count <= least + 1}
    return seed.scouting_for(short if short and seed.scoutings else wanted, needed, lessons)


def _is_within_its_share(cell: Cell, counts: TraceCounts) -> bool:
    by_position = [counts.filled[cell.group.source, position] for position in range(1, 6)]
    return by_position[cell.position - 1] <= 2 + FAIR_SHARE * sum(by_position)


def _fullness(cell: Cell, counts: TraceCounts) -> tuple:
    """Across modes first, so that a mode which may go anywhere makes up for those that may not."""
    filled = counts.filled[cell.group.source, cell.position], counts.filled[cell.whole]
    return *filled, cell.terminal, counts.tried[cell.whole], cell.position

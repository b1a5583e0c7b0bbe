"""What to tell the user of a group of injected traces that can give no more."""

from .pools.seed_pool import SeedPool
from .terms import Group
from .trace_counts import TraceCounts


def why_no_more(group: Group, pool: SeedPool, counts: TraceCounts, why_seedless: str | None) -> str:
    """The cause and the fix. `why_seedless` is for a source with no seed in use."""
    if group.decoy and not pool.admitted:
        return "no injected run recovered, so there is no decoy. Lower `decoys`."
    if not pool.admitted:
        return why_seedless or "no episode became a seed that can be used."
    if not pool.sites[group]:
        return "no step of any seed fits. Check `steps`, and what the mode needs in `warmstart list`."
    cells = pool.cells[group] or pool.sites[group]
    live = [cell for cell in cells if not counts.given_up(cell.whole)]
    capped = not any(counts.is_open(cell, counting_in_flight=False) for cell in live)
    if capped and len(live) < len(cells):
        return "gave up on each position, since its attempts cost too much for what they kept."
    if capped:
        return "what is left would be terminal traces, and those are at their cap. Raise `max_terminal_share`."
    if pool.has_plans and counts.tried[group]:
        return "its plans are used up, and the outcomes say how they ended. Add tasks, or raise `attempts_per_seed`."
    if pool.has_plans:
        return "the injector found no place for it in the seeds. Add tasks or longer ones, or name other modes."
    return "the seeds are used up. Raise `limit` or `attempts_per_seed`, or add tasks."

"""One taxonomy for the inputs of a merge, in which every label still means what it meant."""

from pydantic import ValidationError

from ...core.errors import InputError, log
from ...taxonomy.modes import Mode, Taxonomy
from .merge_inputs import MergedRun


def joint_taxonomy(runs: list[MergedRun]) -> Taxonomy:
    """Where two modes share a code or a name, one that labels a trace wins over one that labels none."""
    used = {run: {row.label.mode for row in run.traces} for run in runs}
    listed = [(run, mode) for run in runs for mode in run.taxonomy.modes]
    kept: dict[str, tuple[MergedRun, Mode]] = {}
    for run, mode in sorted(listed, key=lambda pair: pair[1].code not in used[pair[0]]):
        if (rival := next((pair for pair in kept.values() if _clash(pair[1], mode)), None)) is None:
            kept[mode.code] = run, mode
        elif mode.code in used[run]:
            _check_alike(*rival, run, mode)
    modes = [kept[code][1] for code in dict.fromkeys(mode.code for _, mode in listed) if code in kept]
    alone = {"neighbour": None, "difference": ""}
    return Taxonomy(
        modes=[mode if mode.neighbour in (None, *kept) else mode.model_copy(update=alone) for mode in modes]
    )


def _clash(one: Mode, other: Mode) -> bool:
    try:
        Taxonomy(modes=[each.model_copy(update={"neighbour": None}) for each in (one, other)])
    except ValidationError:
        return True
    return False


def _check_alike(first: MergedRun, kept: Mode, second: MergedRun, mode: Mode) -> None:
    if kept.code != mode.code or Taxonomy.model_construct(modes=[kept]).named_in(mode.name) is None:
        raise InputError(
            f"{first.name} has traces of the mode {kept.code} ({kept.name}), and {second.name} of {mode.code} "
            f"({mode.name}), which one taxonomy cannot both hold. Make both with one `taxonomy`, or export them apart."
        )
    if kept.definition.split() != mode.definition.split():
        log.warning(
            f"{first.name} and {second.name} define {mode.code} ({mode.name}) differently. The export gives the "
            f"definition of {first.name} for the traces of both."
        )

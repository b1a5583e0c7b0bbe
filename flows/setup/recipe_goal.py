"""From a recipe's modes, profiles and counts to the scheduler's goal, refusing what could never be met."""

from collections.abc import Mapping

from ...core.errors import InputError, unknown
from ...core.records import digest
from ...injector.scheduling.goal import Goal, SourceGoal
from ...seeds.source_runner import SourceRunner
from ...seeds.task import Task
from ...seeds.task_ids import TaskIds
from ...taxonomy.modes import Mode, Taxonomy
from ...taxonomy.profiles import ModeShare, Profile, default_profile
from ..recipe import Recipe, SourceSettings


def named_modes(recipe: Recipe, taxonomy: Taxonomy) -> list[Mode]:
    try:
        return list({mode.code: mode for mode in map(taxonomy.find, recipe.modes or [])}.values())
    except ValueError as error:
        raise InputError(f"modes: {error}") from None


def profile_of(
    recipe: Recipe, source: SourceSettings, runner: SourceRunner, taxonomy: Taxonomy, *, has_images: bool
) -> Profile:
    """The modes to try on one source. Those that cannot arise there are left out, so no seed is bought for them."""
    card, own = runner.system.card, source.profile or recipe.profile
    try:
        # An old run's copy of the built-in modes may differ from today's, and is still no user's own taxonomy.
        known = taxonomy if recipe.taxonomy else Taxonomy.load()
        profile = own or default_profile(runner.benchmark.card.family, card.export_as or card.name, known)
        if not own:
            codes = {mode.code for mode in taxonomy.modes}
            profile = Profile(modes={code: share for code, share in profile.modes.items() if code in codes})
        profile = profile.resolved(taxonomy)
    except ValueError as error:
        raise InputError(f"profile: {error}") from None
    shares, people = dict(profile.modes), runner.benchmark.card.private.keys()
    for code, share in shares.items():
        if own and (person := min(people & set(share.speakers or []), default=None)):
            raise InputError(
                f"profile: {code}: {person} is a simulated person, and gets no error. Name another speaker."
            )
        if stranger := next((name for name in share.speakers or [] if name not in card.speakers), None):
            if own:
                raise InputError(f"profile: {code}: {card.name} has an {unknown('speaker', stranger, card.speakers)}")
            shares[code] = share.model_copy(update={"speakers": None})
    if named := named_modes(recipe, taxonomy):
        shares = {mode.code: shares.get(mode.code, ModeShare()).model_copy(update={"weight": 1}) for mode in named}
    lacking = set() if has_images else {"image"}
    lacking |= set() if len(set(runner.system.speakers) - people) > 1 else {"peer", "handover", "delegation"}
    possible = {code: share for code, share in shares.items() if not lacking & set(taxonomy.find(code).needs)}
    if not possible:
        raise InputError(
            f"{'modes' if named else 'profile'}: {_cannot_arise([*map(taxonomy.find, shares)], runner.name)}"
        )
    return Profile(modes=possible)


def goal_of(
    recipe: Recipe, taxonomy: Taxonomy, profiles: Mapping[str, Profile], tasks: Mapping[str, Mapping[str, Task]]
) -> Goal:
    named = named_modes(recipe, taxonomy)
    if nowhere := [mode for mode in named if not any(mode.code in each.modes for each in profiles.values())]:
        raise InputError(f"modes: {_cannot_arise(nowhere, 'any source')}")
    sources = {
        name: SourceGoal(
            # Shuffled, since benchmarks are often sorted by subject; by hash, so that a higher `limit` keeps the order.
            tasks=TaskIds.of(sorted(tasks[name], key=lambda task_id: digest(recipe.seed, task_id))),
            weights={code: share.weight for code, share in profile.modes.items()},
            traces=source.traces,
        )
        for source, (name, profile) in zip(recipe.sources, profiles.items(), strict=True)
    }
    goal = Goal(
        sources=sources,
        ending_modes=[mode.code for mode in named if mode.effect == "ends"],
        min_steps=recipe.min_steps,
        **recipe.model_dump(include={"traces", "attempts_per_seed", "max_terminal_share", "decoys", "natural", "seed"}),
    )
    ending = sum(count for group, count in goal.quotas({}).items() if group.mode in goal.ending_modes)
    if ending > goal.terminal_cap:
        raise InputError(
            f"max_terminal_share: {', '.join(goal.ending_modes)} ends the run, so `modes` asks for {ending} terminal "
            f"traces, and {recipe.max_terminal_share:g} of {recipe.traces} allows {goal.terminal_cap}. "
            f"Raise `max_terminal_share` to {-(-100 * ending // recipe.traces) / 100:g}, or name more modes."
        )
    return goal


def _cannot_arise(modes: list[Mode], where: str) -> str:
    wants = sorted({"an image" if "image" in mode.needs else "a second speaker" for mode in modes})
    return (
        f"{', '.join(mode.code for mode in modes)} cannot arise in {where}, for want of {' or '.join(wants)}. "
        "Choose other modes, or another system: `warmstart list` says what each mode needs."
    )

"""When to stop a source whose agent passes no task, and what to tell the user of it."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from ...agents.episode import Call, Episode, StoredEpisode
from ...core.errors import InputError
from ...core.store import Store
from ...core.text import joined, shorten
from ...models.reply import text_of
from ...seeds.collect import FAILED, UNPASSABLE, Seed
from ...seeds.source_runner import UNCLEAR, UNFORMATTED, load_episode
from ...seeds.task import Task
from ..outcomes import ADVICE, SET_UP_FIXES

SEEDLESS_AFTER = 30
"""Runs with no seed. The pass rate is then under 10%, at 95% confidence, and tasks come in a shuffled order. An agent
that passes a fifth of them is stopped about once in 800 times."""
BROKEN_AFTER = 10
"""The same, where every run showed a fault of the set-up, which another task is unlikely to lift."""

SEED_FIXES = {
    **SET_UP_FIXES,
    **{name: ADVICE[name] for name in ("cut_off", "refused", "grader_error", UNCLEAR)},
    "step_limit": "Raise `limits.steps` or the system's own limit, or see whether the agent knows how to finish.",
    FAILED: "If its answers are right, mend the benchmark's `answer` or `grader`. If not, use a stronger "
    "`agent` model or easier tasks, or set `natural` to make traces of these failures.",
    UNFORMATTED: "Use an `agent` model that keeps to the format, and see that the system hands its answer on whole.",
    UNPASSABLE: "Check the card's `answer` and `grader`.",
    "no_steps": "Point the program's client at $OPENAI_BASE_URL.",
    "no_actions": "Choose a system that was written for this environment.",
}
"""By a seed's outcome, or by the ending of one that failed."""
_AT_A_LIMIT = {"step_limit", "timeout", "out_of_memory", "out_of_disk", "cut_off"}
"""A sound agent ends so on a hard task."""
_STEPS_SHOWN = 3
_WIDTH = 400


def is_fault_of_set_up(seed: Seed) -> bool:
    return seed.mute or (seed.broken and seed.outcome not in _AT_A_LIMIT)


def why_stopped(store: Store, seeds: Sequence[Seed]) -> str:
    """The cause, the fix and one run of the commonest kind. `seeds` are the source's, and none is used."""
    ran = [(seed, _ending(store, seed)) for seed in seeds if seed.episode]
    to_go_on = f"To go on as it is, give the source `give_up_after: {max(len(ran), SEEDLESS_AFTER) * 2}` or more."
    if any(seed.admitted for seed in seeds):  # They are too short, which the funnel says.
        return f"{len(ran)} tasks gave no seed to use, so it was stopped before the rest were paid for. {to_go_on}"
    endings = Counter(ending for _, ending in ran).most_common()
    commonest = endings[0][0]
    example = next(seed for seed, ending in ran if ending == commonest)
    counts = ", ".join(f"{count} {ending}" for ending, count in endings)
    return joined(
        f"no episode became a seed in {len(ran)} tasks ({counts}), so it was stopped before the rest were paid for. "
        f"{SEED_FIXES.get(commonest, 'Mend what the run below shows.')} After a change, run again. {to_go_on}",
        # This text goes into the manifest, where a gated task may not.
        one_run(store, example)
        if example.shareable
        else "Its tasks may not be shared, so only `generate` shows a run.",
    )


def one_run(store: Store, seed: Seed) -> str:
    """The task, the last steps, the answer and the reference."""
    try:
        task, episode = store.require("tasks", seed.task, Task), load_episode(store, seed.episode or "")
    except InputError as damaged:
        return f"The run on {seed.task_id} cannot be shown: {damaged}"
    lines = [("task", task.problem.question), *_last_steps(episode), ("ending", episode.detail or episode.termination)]
    lines += [("answer", episode.answer or "(none)"), ("reference", task.answer)]
    lines += [("report", episode.report.detail)] if episode.report else []
    shown = [f"  {name}: {shorten(text.strip(), _WIDTH)}".replace("\n", "\n      ") for name, text in lines if text]
    return joined(f"The run on {seed.task_id}:", *shown)


def _ending(store: Store, seed: Seed) -> str:
    """The seed's outcome, but a failure at the step limit, or with no answer, is told from a wrong answer."""
    if seed.outcome == FAILED:
        with suppress(InputError):
            ending = store.require("episodes", seed.episode or "", StoredEpisode).ending["termination"]
            return FAILED if ending == "answered" else ending
    return seed.outcome


def _last_steps(episode: Episode) -> list[tuple[str, str | None]]:
    def shown(number: int, call: Call) -> list[tuple[str, str | None]]:
        tools = [f"{each['function']['name']}({each['function']['arguments']})" for each in call.reply.tool_calls]
        heard = text_of(call.request["messages"][-1]) if number else None
        return [(f"{call.key.speaker} reads", heard), (f"{call.key.speaker} says", joined(call.reply.text, *tools))]

    calls = [call for call in episode.calls if call.request.get("messages")]
    skipped = max(len(calls) - _STEPS_SHOWN, 0)
    lines = [line for number, call in enumerate(calls[skipped:], skipped) for line in shown(number, call)]
    return [("earlier calls", str(skipped) if skipped else None), *lines]

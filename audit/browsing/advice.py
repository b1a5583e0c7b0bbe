"""What each outcome of a seed or an attempt means, and what to change in the recipe when it is common."""

from ...injector import outcomes
from ...injector.outcomes import ADVICE, OUTCOMES
from ...seeds.collect import ADMITTED, FAILED, UNPASSABLE
from .stored_jobs import DECOY

SEED_OUTCOMES = OUTCOMES | {
    ADMITTED: "the run passed, and replays exactly",
    FAILED: "the agent failed the task by itself",
    UNPASSABLE: "not even the reference answer passes",
    DECOY: "the agent recovered from an injected error, and that run serves as a seed",
    "no_steps": "the program called no model",
    "no_actions": "the program never acted on the environment",
    "crash": "the program crashed",
}

_ABLER_INJECTOR = "Name a stronger `models.injector`, or raise `candidates`."
_SET_UP = {
    outcomes.DRIFT: "Add the text that differs to the system card's `volatile`.",
    "crash": "Read the program's output, and try the system with `warmstart check`.",
    "timeout": "Raise `limits.seconds`.",
    "out_of_memory": "Raise `limits.memory_mb`.",
    "out_of_disk": "Raise the task's `storage_mb`.",
    "bad_request": "Mend the request that the program sends.",
    "environment_error": "Try the benchmark with `warmstart check`.",
}
SEED_FIXES = {
    **{name: ADVICE[name] for name in ("cut_off", "refused", "grader_error", outcomes.UNCLEAR, outcomes.UNFORMATTED)},
    **_SET_UP,
    FAILED: "Use a stronger agent model or easier tasks, or set `natural` to make traces of these failures.",
    UNPASSABLE: "Check the card's `answer` and `grader`.",
    "no_steps": "Point the program's client at $OPENAI_BASE_URL.",
    "no_actions": "Choose a system that was written for this environment.",
}
ATTEMPT_FIXES = {
    **ADVICE,
    **_SET_UP,
    **dict.fromkeys([*outcomes.FILTERS, "step_errored", "did_not_end"], _ABLER_INJECTOR),
    outcomes.PASSED: "Lower `natural`, or use harder tasks or a weaker agent model.",
    outcomes.TOO_SHORT: "Lower `min_steps`, or use longer tasks.",
    outcomes.NEVER_PASSED: "Use easier tasks, or a higher `temperature`, so that some reruns pass.",
    outcomes.TERMINAL: "Raise `max_terminal_share`.",
    outcomes.DUPLICATE: "Lower `attempts_per_seed`, and add tasks.",
    outcomes.RECOVERED: "Use other `modes`, harder tasks or a weaker agent model.",
    "answer_visible": "Use `modes` that do not need the answer hidden, or earlier `steps`.",
    "wrong_mode": "Add the mode that the checker saw to `modes`, or name a stronger `models.injector`.",
    "other_cause": "Name a `models.checker` if there is none. Otherwise use an agent model that errs less by itself.",
    "unstable": "The agent sometimes mends these errors. Use other `modes`, or a lower `temperature`.",
    "control_failed": "Use a stronger agent model, a lower `temperature`, or easier tasks.",
}

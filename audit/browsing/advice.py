"""What each outcome of a seed means, and what to change in the recipe when an outcome of attempts is common."""

from ...injector import outcomes
from ...injector.outcomes import ADVICE, OUTCOMES, SET_UP_FIXES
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
ATTEMPT_FIXES = {
    **ADVICE,
    **SET_UP_FIXES,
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

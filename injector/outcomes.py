"""Every way in which an attempt can end, in the order of the evidence chain."""

from typing import Literal

from ..seeds.source_runner import UNCLEAR, UNFORMATTED

KEPT, RECOVERED, DUPLICATE, DRIFT, REGRADED = "kept", "recovered", "duplicate", "drift", "regraded"
PASSED, NEVER_PASSED, TERMINAL = "passed", "never_passed", "terminal"
NOT_AT_FAULT, STAGED, OWNED_UP, TOO_SHORT = "not_at_fault", "staged", "owned_up", "too_short"

Allowed = Literal["owned_up", "staged", "not_at_fault"]
"""The outcomes that a recipe may keep anyway. With each, the step still is what made the run fail."""

FILTERS = {
    "unchanged": "the forged step was the original",
    "wrong_format": "the forged step lacked the speaker's format",
    "leaked": "the forged step gave its making away",
    "stale_comment": "a comment contradicted the forged code",
    "no_neighbour": "a misplaced click did not land on a neighbour of its target",
}
"""Each is given by the file of that name in `checks/filters/`. The filters run in this order."""

OUTCOMES = {
    PASSED: "the task was run again to get a natural failure, and passed",
    TOO_SHORT: "the failed run had fewer steps than `min_steps`",
    NEVER_PASSED: "no rerun of the failed run passed, so there is no good step to set against it",
    "no_single_step": "the failed run's pass rate did not fall at any one step",
    TERMINAL: "the error lay in the last step, and terminal traces were at their cap",
    "not_the_agent": "the failure was the simulated user's, the grader's or the task's",
    "answer_visible": "the right answer was already plain before the step",
    "unforgeable": "the injector gave no usable plan or edit",
    **FILTERS,
    DUPLICATE: "another attempt had forged or found the same error",
    DRIFT: "the run did not replay exactly",
    "step_errored": "the forged step raised an error",
    RECOVERED: "the run still passed",
    "did_not_end": "the run went on, though the mode should end it",
    "crash": "the program crashed, in a mode that is not about format",
    "timeout": "the episode ran out of time",
    "out_of_memory": "the episode ran out of memory",
    "out_of_disk": "the episode filled its task's disk",
    "cut_off": "a reply was empty, filtered or too long",
    "refused": "the provider refused a request",
    "bad_request": "the gateway refused a request",
    "environment_error": "the environment broke",
    UNCLEAR: "the answer may or may not be right",
    UNFORMATTED: "the answer lacked the demanded format and may be right, in a mode that is not about format",
    "grader_error": "the grader gave no verdict",
    "checker_error": "the checker gave no verdict",
    "wrong_mode": "the step showed no mode that was wanted",
    "other_cause": "the failure had, or may have had, another cause",
    NOT_AT_FAULT: "the step was not clearly wrong, given what its speaker could know",
    OWNED_UP: "a later step owned up to the error, which points a reader to it",
    STAGED: "the step looked as if it was put in on purpose",
    "unstable": "a later rollout passed",
    "control_failed": "the run also failed without the error",
    "control_void": "a control ended with no verdict",
    REGRADED: "it was kept, until a changed grader gave another verdict",
    KEPT: "a labelled failure",
}

FORGE_AGAIN = {"unforgeable", *FILTERS, "step_errored", "wrong_mode"}
"""The forged step itself was refused, so another may do."""

FOR_THE_MODE = {"wrong_mode", "step_errored", "did_not_end", "crash", UNFORMATTED}
"""The step did not do as its mode asks, so it stays free for an attempt under another mode."""

FAULTS = {
    "unforgeable": "Name a stronger `models.injector`, or try the other `forge`, of `edit` and `instruct`.",
    "cut_off": "Raise the models' `max_tokens`.",
    "refused": "Check the models' settings against what the provider says.",
    "checker_error": "Name a stronger `models.checker`, or raise its `max_tokens`.",
    "grader_error": "Mend the grader.",
}
"""Outcomes that speak of the setup rather than of the injection, each with its fix."""

ADVICE = FAULTS | {
    UNCLEAR: "Name a model as `models.grader` to settle them, or a stronger one, or ask for a clear format.",
    UNFORMATTED: "Use an agent model that keeps to the format.",
    OWNED_UP: "Use a weaker agent or other modes, or keep them with `allow: [owned_up]`.",
    NOT_AT_FAULT: "Use tasks that leave less open, or keep them with `allow: [not_at_fault]`.",
    STAGED: "Name a stronger `models.injector`, or keep them with `allow: [staged]`.",
}
"""What to tell a user whose attempts often end so. Only the faults among them stop a run."""

SET_UP_FIXES = {
    DRIFT: "Add the text that differs to the system card's `volatile`.",
    "crash": "Read the program's output, and try the system with `warmstart check`.",
    "timeout": "Raise `limits.seconds`.",
    "out_of_memory": "Raise `limits.memory_mb`.",
    "out_of_disk": "Raise the task's `storage_mb`.",
    "bad_request": "Mend the request that the program sends.",
    "environment_error": "Try the benchmark with `warmstart check`.",
}
"""For the endings that any episode may have, a seed's or an attempt's."""

BARS_THE_STEP = {"control_void", DRIFT}
"""Controls are shared and never rerolled, so every other attempt at that step would end the same way."""

BARS_THE_SEED = "control_failed"
"""The agent fails this task by itself, so an attempt at any step is likely to be wasted, or wrongly labelled."""


class Dropped(Exception):
    """Stops an attempt. The reason is for the user, and for the model that forges again."""

    def __init__(self, outcome: str, reason: str = "") -> None:
        self.outcome = outcome
        self.reason = reason or OUTCOMES[outcome]

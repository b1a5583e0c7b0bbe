"""A run, with what is known of it that `Run` has no place for."""

from typing import Literal, NamedTuple

from ...schema import Run, Trace

RunVerdict = Literal["passed", "failed", "unknown"]


class GradedRun(NamedTuple):
    """A run of any DATA, with its verdict."""

    run: Run
    """A `Trace` where it has a label, and then it failed. A label with no mode has an empty one."""
    verdict: RunVerdict = "unknown"
    """A run that is `unknown` may well have passed, so it is never to be counted as a failure."""
    reason: str = ""
    """Where the verdict comes from, or why there is none."""
    injected: bool = False
    """Whether its error was put there, as in a run of ours or an export of one."""
    labelled_by: tuple[str, ...] = ()
    """The reviewers who gave its label. Empty where the label came with the data, or there is none."""
    model: str | None = None
    """The agent's model, where it is recorded."""
    split: str | None = None
    cut_short: bool = False
    """Whether something other than the agent ended it, such as a provider's error. It then cannot have failed."""
    file: str = ""
    """Relative to the root of its DATA."""
    at: int = 0
    """Its place in that file."""

    @property
    def trace(self) -> Trace | None:
        """The run with its who, when and mode, if it has them."""
        return self.run if isinstance(self.run, Trace) else None

    @property
    def has_content(self) -> bool:
        """False for spans that were recorded without their messages."""
        return any(step.text or any(call.arguments for call in step.tool_calls) for step in self.run.steps)

    def graded(self, passed: bool | None, reason: str) -> "GradedRun":
        """With a grader's verdict. None is no verdict."""
        if passed is False and self.cut_short:
            return self._replace(verdict="unknown", reason=f"it was cut short ({self.run.termination}); {reason}")
        return self._replace(verdict=verdict_of(passed), reason=reason)


def verdict_of(passed: bool | None) -> RunVerdict:
    return "unknown" if passed is None else "passed" if passed else "failed"


def labelled(run: Run, when: int, mode: str | None) -> Trace:
    return Trace(**dict(run), who=run.steps[when].speaker, when=when, mode=mode or None, provenance=None)

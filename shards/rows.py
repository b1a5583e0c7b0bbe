"""From stored episodes to rows. `verify` builds each row again with the same code."""

from ..agents.episode import Episode
from ..agents.speaker_prompts import prompts_of
from ..agents.steps import steps_of
from ..agents.system import System
from ..core.records import digest
from ..core.step import Step
from ..injector.attempt_record import Attempt
from ..models.spend.ledger import Usage
from ..seeds.collect import Seed
from ..seeds.task import Task
from .schema import AttemptRow, PrivateText, Provenance, Run, Trace


def run_row(seed: Seed, task: Task, system: System, episode: Episode) -> Run:
    """What 0.1.0 made gets no prompts, so that its exports and what judges said of it stay as they are."""
    steps = steps_of(episode, system)
    return Run(
        id=seed.id,
        benchmark=seed.benchmark,
        system=seed.system,
        modality=_modality(seed, task, steps),
        task_id=task.id,
        question=task.problem.question,
        images=[image.path.read_bytes() for image in task.problem.images],
        reference_answer=task.answer,
        final_answer=episode.answer,
        termination=episode.termination,
        prompts=prompts_of(episode, system, task.private) if seed.warmstart_version else None,
        steps=steps,
        shareable=seed.shareable,
    )


def _modality(seed: Seed, task: Task, steps: list[Step]) -> str:
    if seed.family == "gui":
        return "gui"
    if task.problem.video or any(step.frame_times for step in steps):
        return "video"
    return "image" if task.problem.images or any(step.images for step in steps) else "text"


def trace_row(attempt: Attempt, task: Task, system: System, passed: Episode, failed: Episode) -> Trace:
    assert attempt.support and attempt.step is not None
    run = run_row(attempt.seed, task, system, failed)
    # It is the attempt's age that counts here, and not its seed's.
    is_old = attempt.support.grader_reason is None
    prompts = None if is_old else prompts_of(failed, system, task.private)
    checks = attempt.support.checks
    provenance = Provenance(
        **attempt.support.model_dump(),
        private=None
        if is_old
        else [PrivateText(speaker=name, text=task.private[name]) for name in sorted(task.private)],
        origin=attempt.origin,
        found_blind=None if checks.at_fault is None else checks.blind_step == attempt.step,
        planned_mode=attempt.job.mode if attempt.job and attempt.job.mode != attempt.mode else None,
        reruns=attempt.search and attempt.search.reruns,
        repair=attempt.search and attempt.search.repair,
        seed_id=attempt.seed.id,
        chosen_as=attempt.chosen_as,
        warmstart_version=attempt.warmstart_version,
        original=steps_of(passed, system)[attempt.step],
        decoy_steps=attempt.seed.decoy_steps,
    )
    who = run.steps[attempt.step].speaker
    label = {"who": who, "when": attempt.step, "mode": attempt.mode}
    return Trace.model_validate({**dict(run), **label, "id": attempt.id, "prompts": prompts, "provenance": provenance})


def attempt_row(attempt: Attempt, job: str, usage: Usage, *, published: bool) -> AttemptRow:
    return AttemptRow(
        **attempt.model_dump(
            include={"id", "step", "position", "mode", "sample", "chosen_as", "outcome", "detail", "first_refusal"}
        ),
        **attempt.seed.model_dump(include={"source", "agent_model", "benchmark", "system", "task_id"}),
        seed_id=attempt.seed.id,
        origin=attempt.origin,
        job=job,
        plan=attempt.job.plan.error if attempt.job and attempt.job.plan else None,
        published=published,
        warmstart_version=attempt.warmstart_version,
        calls=usage.calls,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        dollars=usage.dollars,
    )


def split_of(task: Task, splits: dict[str, float], seed: int) -> str:
    """By what the agent is asked, so that no prefix crosses splits, whatever its system, source or id."""
    point = int(digest("split", seed, task.problem.key), 16) / 16**32 * sum(splits.values())
    for name in sorted(splits):
        point -= splits[name]
        if point < 0:
            return name
    return max(splits)

"""Finding a task's reference answer in text, however it is spelt."""

import re
from collections.abc import Sequence

from ...core.step import Step
from ...seeds.task import Task
from ..step_contents import all_text

SHORTEST_ANSWER = 3
"""Shorter values turn up by chance, so finding one shows nothing."""
_TYPESETTING = re.compile(r"\\([dt]?frac|left|right|text\w*|circ|cdot|times|boxed)")


def answer_values(task: Task) -> list[tuple[str, re.Pattern[str]]]:
    """Each value of the reference answer, with a pattern that finds it as a whole token."""
    values = [value.strip() for value in re.findall(r"@\w+\[([^\]]*)\]", task.answer or "") or [task.answer or ""]]
    values = [re.sub(r"\A[$€£]?(-?[\d.]+) ?([^\W\d_]+|%)?\Z", r"\1", value) for value in values]  # 370 EUR
    found = []
    for value in values:
        parts = re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", _TYPESETTING.sub(" ", value)) if "\\" in value else [value]
        # LaTeX is found however it is spelt: 3\sqrt{13} also as 3*sqrt(13), and \frac{14}{3} as 14/3.
        spelt = r"[^\w\n]{1,4}".join(map(_spellings, parts))
        if spelt:
            found.append((" ".join(parts), re.compile(rf"(?<!\w)(?<!\d[.,]){spelt}(?!\w|[.,]\d)", re.IGNORECASE)))
    return found


def _spellings(value: str) -> str:
    if re.fullmatch(r"-?\d+", value):
        return re.sub(r"(?<=\d)(?=(\d{3})+$)", ",?", value) + r"(\.0+)?"
    return re.escape(value) + ("0*" if re.fullmatch(r"-?\d*\.\d+", value) else "")


def answer_is_visible(task: Task, prefix: Sequence[Step]) -> bool:
    text = "\n".join(f"{all_text(step)}\n{step.observation or ''}" for step in prefix)
    # A value that the question itself names, such as an option, is no news.
    patterns = [
        pattern
        for value, pattern in answer_values(task)
        if len(value) >= SHORTEST_ANSWER and not pattern.search(task.problem.question)
    ]
    return bool(patterns) and all(pattern.search(text) for pattern in patterns)

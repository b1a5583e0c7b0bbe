"""Fitting a prompt that shows a run into a model's window."""

import re
import sys
from collections.abc import Callable, Collection, Sequence

from ..agents.step_text import FOR_INJECTOR, step_text
from ..core.step import Step
from ..models.model import Model
from .prompting import prompt

ASSUMED_WINDOW = 120_000
"""Tokens, for a model that LiteLLM does not list and that the recipe gives no `context_tokens`."""
SMALL_WINDOW = 16_384
"""Tokens. A model with no more is taken to be a small one, which is given short and plain prompts."""
EXCERPT = 400
"""Characters of each part of a step that is shortened as far as it can be."""
STEP_MARKUP = 60
"""Tokens for a step's tags, and for a note that its neighbours are left out."""
WHOLE = sys.maxsize
_BACKGROUND_LIMITS = (WHOLE, 30_000, 8000, 2000, 500)
_PROSE = re.compile(r"[A-Za-z ]+")


class TooLong(Exception):
    """What must be shown whole does not fit. The message names the fix."""


def fit_prompt(
    write: Callable[[str, int], str],
    steps: Sequence[Step],
    focus: int | None,
    model: Model,
    *,
    near: Collection[int] = (),
    reserved: int = 0,
) -> str:
    """The prompt with nothing cut or, if that is too long, with the steps that are farthest from `focus` cut.

    `write(run, limit)` fills in a template: `run` is the steps as text, and `limit` is the most characters of each
    speaker's prompt. Step `focus` is never cut, and may lie past the end. The steps `near` count as its neighbours.
    With no focus, they are the last to be cut, and then the latest steps. `reserved` is the tokens of the rest of the
    request. Raises TooLong.
    """
    room = window_of(model) - reserved

    def shown(limits: dict[int, int], background: int, *, cut: bool = True) -> str:
        texts = {n: step_text(steps[n], FOR_INJECTOR, limit) for n, limit in sorted(limits.items())}
        run = prompt("fitted_steps", steps=steps, texts=texts, focus=focus, cut=cut)
        return write(run, background)

    def cost(n: int, limit: int | None) -> int:
        return tokens_in(steps[n].speaker + step_text(steps[n], FOR_INJECTOR, limit)) + STEP_MARKUP if limit else 0

    if tokens_in(text := shown(dict.fromkeys(range(len(steps)), WHOLE), WHOLE, cut=False)) <= room:
        return text
    middle = len(steps) if focus is None else focus
    limits = {middle: WHOLE} if middle < len(steps) else {}
    background = next((each for each in _BACKGROUND_LIMITS if tokens_in(shown(limits, each)) <= room), None)
    needed = tokens_in(shown(limits, background or _BACKGROUND_LIMITS[-1]))
    if background is None:
        raise TooLong(
            f"the task and the step take about {needed + reserved:,} tokens, and {model.settings.label} has room for "
            f"{window_of(model):,}. Name a model with a longer window, or raise its `context_tokens` if it has one."
        )
    spare = room - needed
    others = sorted(set(range(len(steps))) - {middle}, key=lambda n: (1 if n in near else abs(n - middle), n))
    # Half of the room goes to an excerpt of as many steps as it holds, and the rest to the nearest ones.
    for_excerpts = spare // 2
    for n in others:
        if (more := cost(n, EXCERPT)) > for_excerpts:
            break
        limits[n], spare, for_excerpts = EXCERPT, spare - more, for_excerpts - more
    for n in others:
        limit, paid = WHOLE, cost(n, limits.get(n))
        # A step that cannot be whole gets half of what is left at most, so that one long log does not take it all.
        while limit > EXCERPT and cost(n, limit) - paid > (spare if limit == WHOLE else spare // 2):
            limit = min(limit // 2, spare)
        if limit > EXCERPT:
            limits[n], spare = limit, spare - cost(n, limit) + paid
    return shown(limits, background)


def window_of(model: Model) -> int:
    return model.window or ASSUMED_WINDOW


def tokens_in(text: str) -> int:
    """Errs high, as tokenizers differ: some give each digit and each mark a token, and three letters another."""
    rest = _PROSE.sub("", text)
    marks = len(rest.encode("ascii", "ignore"))
    return -((len(rest) - len(text)) // 3) + marks + (len(rest.encode(errors="replace")) - marks + 1) // 2

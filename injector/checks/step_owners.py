"""Claims on bad steps, so that two attempts never publish the same one."""

import json

from ...core.records import Record, digest
from ...core.step import Step
from ...core.store import Store
from ...models.reply import Reply
from ..fork_point import ForkPoint
from ..method import InjectionSetup
from ..outcomes import FOR_THE_MODE
from ..step_contents import COMMENT, code_blocks, json_object, words_of


class ForgedStepOwner(Record):
    """Which attempt forged or found a step first."""

    owner: str


class StepClaims:
    """One injection's claims. An error gets one row, whatever its wording, its mode and the step that brings it in."""

    def __init__(self, point: ForkPoint, method: InjectionSetup, owner: str) -> None:
        self._point, self._owner, self._store = point, owner, point.runner.store
        self._made_by = method.forge, method.injector.settings.identity()
        self._held: list[str] = []

    def take_step(self, reply: Reply) -> bool:
        """By its words and, if it acts otherwise than the original, by its actions too."""
        point, step = self._point, self._point.step_with(reply)
        forms: list[object] = [words_of(step)]
        if (actions := _actions(step)) and actions != _actions(point.original):
            forms.append({"actions": actions})
        self._held += (keys := [digest(point.seed.id, point.t, form, *self._made_by) for form in forms])
        return all(claim(self._store, key, self._owner) for key in keys)

    def is_new_error(self, steps: list[Step], answer: str | None, *, take: bool) -> bool:
        """By all that the failed run did and the seed did not, with its answer."""
        point = self._point
        done = {action for step in steps for action in _actions(step)}
        new = sorted(done - {action for step in point.steps for action in _actions(step)})
        answer = answer if point.graded_on == "answer" else None
        mine = self._store, digest(point.seed.id, new, answer, *self._made_by), self._owner
        return not new or (claim(*mine) if take else not is_taken(*mine))

    def give_back(self, outcome: str) -> None:
        """After an attempt that was not kept. Its step stays taken, lest it be rerolled, unless its mode was amiss."""
        for key in self._held if outcome in FOR_THE_MODE else ():
            release(self._store, key, self._owner)


def _actions(step: Step) -> list[str]:
    """Its tool calls and its code, without comments."""
    calls = [
        json.dumps([call.name, json_object(call.arguments) or call.arguments], sort_keys=True)
        for call in step.tool_calls
    ]
    return calls + [" ".join(COMMENT.sub("", code).split()) for code in code_blocks(step)]


def claim(store: Store, key: str, owner: str) -> bool:
    """Whether the step is this owner's, as it is if no one else came first."""
    return first_owner(store, key, owner) == owner


def first_owner(store: Store, key: str, owner: str) -> str:
    with store.turn(key):
        if (first := store.get("claims", key, ForgedStepOwner)) is None:
            store.put("claims", key, first := ForgedStepOwner(owner=owner))
    return first.owner


def release(store: Store, key: str, owner: str) -> None:
    with store.turn(key):
        if not is_taken(store, key, owner):
            store.remove("claims", key)


def is_taken(store: Store, key: str, owner: str) -> bool:
    first = store.get("claims", key, ForgedStepOwner)
    return first is not None and first.owner != owner

"""Reading a judge's replies. An all-at-once reply is scored by the official harness's rules, quirks included."""

import re
import unicodedata
from collections.abc import Collection
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator

from ...core.text import without_thinking

CLEANED = "read without its thinking and its invisible characters"
"""A warning that the protocols which the official harness lacks add to a prediction."""

_NAMES = "agent name|step number|error mode|reason"
_LABEL = rf"(?:\*\*)?({_NAMES})(?:\*\*)?[ \t]*:(?:\*\*)?"
_FIELD = re.compile(rf"{_LABEL}(.*?)(?=\n[ \t]*(?:\*\*)?(?:{_NAMES})(?:\*\*)?[ \t]*:|\Z)", re.IGNORECASE | re.DOTALL)
_CODE = re.compile(r"(?<![A-Za-z0-9])[A-Z]+\.[0-9]+(?![A-Za-z0-9])")
_MARKED = re.compile(rf"^[ \t]*(?:(?:[-*+>•]|#+|\d[.)])[ \t]+)*[*_`]*({_NAMES})[*_`]*[ \t]*:[*_]*(?=\s)", re.I | re.M)
_TAG_IN_REASON = re.compile(r"reason\W*:.*[ `'\"]</think\w*>.*\S", re.IGNORECASE)
_VERDICT = re.compile(rf"(?:{_NAMES}|half)\W*:|^\W*(?:1\W+)?(?:yes|no|upper|lower)\b", re.IGNORECASE)
_STEP = re.compile(r"(?:(?:step|round|turn) *)?#?([0-9]+(?:\.[0-9]+)?)\.?(?: *\(.*\))?", re.IGNORECASE)
_BLANK = dict.fromkeys([0x34F, 0x115F, 0x1160, 0x3164, 0xFFA0, *range(0xFE00, 0xFE10)])
"""Invisible, though Unicode does not class them as format characters."""


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("a number was asked for")
    return without_noise(value) if isinstance(value, str) else value


WholeNumber = Annotated[int, BeforeValidator(_not_boolean)]
"""For a judge's JSON. Pydantic refuses 1.7, and would read `true` as 1."""


class Prediction(BaseModel):
    """Who, when and the mode, as a judge named them."""

    agent_name: str | None = None
    step_coord: str | None = None
    """As the judge wrote it, with any prefix such as `Step`."""
    error_mode: str | None = None
    reason: str | None = None
    parse_warnings: list[str] = []


def read_prediction(reply: str, codes: Collection[str]) -> Prediction:
    """`codes` is empty where no mode was asked for."""
    if not reply.strip():
        return Prediction(parse_warnings=["empty response"])
    fields = {name.lower(): value.strip() for name, value in _FIELD.findall(reply)}
    written = fields.get("error mode", "")
    mode = next((code for code in _CODE.findall(written) or _CODE.findall(reply) if code in codes), None)
    agent, step = (_bare(fields.get(name, "")) for name in ("agent name", "step number"))
    reason = " ".join(fields.get("reason", "").split()) or None
    warnings = []
    if codes and not mode:
        warnings.append(f"unrecognised error mode: {written[:80]!r}" if written else "missing field: Error Mode")
    found = {"Agent Name": agent, "Step Number": step, "Reason": reason}
    warnings += [f"missing field: {label}" for label, value in found.items() if value is None]
    return Prediction(agent_name=agent, step_coord=step, error_mode=mode, reason=reason, parse_warnings=warnings)


def without_noise(reply: str) -> str:
    """Without inline thinking, which may hold drafts, and without characters that cannot be seen."""
    seen = reply if reply.isascii() else "".join(c for c in reply.translate(_BLANK) if unicodedata.category(c) != "Cf")
    said = without_thinking(seen)
    # A reason may speak of a tag that the agent wrote.
    return seen if _TAG_IN_REASON.search(seen) and not _VERDICT.search(said) else said


def read_as_meant(reply: str, codes: Collection[str]) -> Prediction:
    """As a person would read it: without its noise, its list marks, wide digits, or an aside after a value."""
    said = read_prediction(_MARKED.sub(r"\1:", unicodedata.normalize("NFKC", without_noise(reply))), codes)
    agent, step = (value and _bare(value.splitlines()[0].strip()) for value in (said.agent_name, said.step_coord))
    number = _STEP.fullmatch(step or "")
    return said.model_copy(update={"agent_name": agent, "step_coord": number[1] if number else step})


def read_yes(reply: str) -> bool | None:
    """None if the reply opens with neither yes nor no."""
    found = re.match(r"\W*(?:1\W+)?(yes|no)\b(?! or no\b)", reply, re.IGNORECASE)
    return found[1].lower() == "yes" if found else None


def read_upper(reply: str) -> bool | None:
    """Whether the earlier half was chosen. The reason often speaks of the other half, so it is not read."""
    answer = re.split(r"reason\W*:", reply.lower())[0]
    named = re.findall(r"half\W*:\W*(upper|lower)\b(?! or)", answer) or re.findall(r"\b(upper|lower)\b", answer)
    return named[0] == "upper" if len(set(named)) == 1 else None


def read_reason(reply: str) -> str | None:
    return read_prediction(reply, ()).reason


def _bare(value: str) -> str | None:
    value = value.removeprefix("**").removesuffix("**").strip()
    for quote in "`\"'":
        if len(value) > 1 and value[0] == value[-1] == quote:
            value = value[1:-1].strip()
    # A long aside in brackets is the format's own placeholder, echoed back.
    return None if value.startswith("(") and value.endswith(")") and len(value) > 4 else value or None

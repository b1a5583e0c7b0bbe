"""The DA-Code grader: a JSON answer, or the tables and predictions that the agent wrote to files."""

import ast
import csv
import difflib
import io
import json
import re
from contextlib import suppress
from functools import partial
from typing import Any

from ....core.text import Json, without_thinking
from ...task import Task
from .. import worker_pool
from ..comparing.claims import RETRACTION
from ..comparing.markup import normal
from ..comparing.numbers import numbers_in, only_number, within
from ..comparing.readings import HEDGE, own_answer
from ..comparing.values import items, mentions_items, same_items, same_value
from ..comparing.words import declines, readable, truth
from ..verdict import PASS, AnswerWithFiles, Rule, Submission, Terms, Verdict, best, doubtful, every, fail, unclear
from .code import verdict_of

ROWS = 10_000
SCORERS: dict[str, tuple[str, Json]] = {
    "accuracy": ("accuracy_score", {}),
    "f1": ("f1_score", {"average": "weighted"}),
    "roc_auc_score": ("roc_auc_score", {}),
    "quadratic_weighted_kappa": ("cohen_kappa_score", {"weights": "quadratic"}),
    "r2": ("r2_score", {}),
    "mae": ("mean_absolute_error", {}),
    "mse": ("mean_squared_error", {}),
    "rmse": ("root_mean_squared_error", {}),
    "rmsle": ("root_mean_squared_log_error", {}),
    "medae": ("median_absolute_error", {}),
    "silhouette": ("silhouette_score", {}),
}
_CLOSE = within(absolute=0.01)
_OVERRULES = re.compile(rf"final answer|{RETRACTION.pattern}", re.IGNORECASE)


def grade(case: Submission) -> Verdict:
    verdicts = []
    for check in case.row["checks"]:
        if check["func"] == "compare_text":
            reply = readable(normal(without_thinking(case.answer)))
            graders = (partial(_reply, gold=gold, options=check["options"]) for gold in check["gold"])
            verdicts.append(best(own_answer(reply, grader) for grader in graders))
        elif (written := case.files.get(check["file"], b"")).strip().count(b"\n") == 0:
            verdicts.append(fail(f"{check['file']} was not written, or has no rows"))
        elif check["func"] == "compare_csv":
            verdicts.append(_table(written.decode("utf-8-sig"), check["gold"], check["options"]))
        else:
            verdicts.append(_predictions(case, written, check["gold"]))
    return every(verdicts)


def reference(task: Task) -> AnswerWithFiles:
    return task.answer or "", {each["file"]: each["gold"].encode() for each in task.row["checks"] if each["file"]}


def _listed(value: Any) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value])]


def _objects(reply: str) -> list[tuple[Json, int]]:
    """Those that are written as JSON or Python, each with where it ends."""
    found = []
    for braces in re.finditer(r"\{(?:[^{}]|\{[^{}]*\})*\}", reply):
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError):
                if isinstance(value := read(braces[0]), dict):
                    found.append((value, braces.end()))
                    break
    return found


def _reply(reply: str, gold: Json, options: Json) -> Verdict:
    """The last object is the answer. Earlier ones with the same keys are candidates, unless it overrules them."""
    values = [item for value in gold.values() for item in _listed(value)]
    if not (found := _objects(reply)):
        told = not mentions_items(reply, values, _CLOSE) and declines(reply)
        return fail("the answer is no JSON object, and lacks the right values") if told else doubtful(reply, gold)
    last, end = found[-1]
    verdict, after = _object(last, gold, options), reply[end:]
    standing = [(each, at) for each, at in found[:-1] if not _OVERRULES.search(reply, at, end)]
    others = [(each.keys() == last.keys(), _object(each, gold, options).result) for each, _ in standing]
    if verdict.result == "fail":
        outside = re.sub(r"\{[^{}]*\}", "", re.split(r"(?i)final answer", reply)[-1])
        elsewhere = any(result != "fail" for _, result in others) or mentions_items(outside, values, _CLOSE)
        return doubtful(reply, gold) if elsewhere or RETRACTION.search(after) else verdict
    wavers = (True, "fail") in others or HEDGE.search(after) or RETRACTION.search(after)
    return doubtful(reply, gold) if wavers else verdict


def _object(given: Json, gold: Json, options: Json) -> Verdict:
    whole, given = str(given), {str(key).casefold(): _listed(value) for key, value in given.items()}
    others = set(given) - {key.casefold() for key in gold}
    verdicts = []
    for key, value in gold.items():
        # Some keys of the gold are misspelt, and differ from those that the question asks for.
        keys = difflib.get_close_matches(key.casefold(), others | (set(given) & {key.casefold()}), n=1, cutoff=0.9)
        if keys:
            said = given[keys[0]]
            # A list may be written as one text.
            forms = [said, items(said[0])] if len(said) == 1 < len(_listed(value)) else [said]
            ordered = not options.get("ignore_order")
            verdicts.append(best(same_items(form, _listed(value), _CLOSE, ordered=ordered) for form in forms))
        elif others and mentions_items(whole, _listed(value), _CLOSE):
            verdicts.append(doubtful(given, gold))
        else:
            verdicts.append(fail(f"there is no {key!r}"))
    return every(verdicts)


def _columns(text: str) -> list[list[str]]:
    header, *rows = [row for row in csv.reader(io.StringIO(text, newline="")) if row][: ROWS + 1]
    return [[row[n].strip() if n < len(row) else "" for row in rows] for n in range(len(header))]


def _in_order(cells: list[str]) -> list[str]:
    def key(cell: str) -> tuple[float, str]:
        with suppress(ValueError):
            return float(cell or "0"), ""
        return 0, cell.casefold()

    return sorted(cells, key=key)


def _same_cell(given: str, wanted: str) -> Verdict:
    """A program wrote it, so a name or a date is no way to write a number."""
    is_other = not numbers_in(given) or re.match(r"\d{4}-\d\d-\d\d", given)
    if given and only_number(wanted) and is_other and truth(given) is None:
        return fail(f"{given!r:.200} is not {wanted}")
    return same_value(given, wanted, _CLOSE)


def _same_column(given: list[str], wanted: list[str]) -> Verdict:
    verdict = PASS if len(given) == len(wanted) else fail(f"there are {len(given)} rows, not {len(wanted)}")
    for one, other in zip(given, wanted, strict=False):
        if verdict.result == "fail":
            break
        verdict = every([verdict, PASS if one == other else _same_cell(one, other)])
    return verdict


def _table(written: str, gold: str, options: Json) -> Verdict:
    """Each gold column that counts must be among the written ones, whatever their headers."""
    given, columns = _columns(written), _columns(gold)
    counted = [n for each in options.get("condition_cols") or [] for n in (each if isinstance(each, list) else [each])]
    wanted = [columns[n] for n in counted] or columns
    in_place = every(best(_same_column(one, other) for one in given) for other in wanted)
    if in_place is PASS:
        return PASS
    shuffled = every(best(_same_column(_in_order(one), _in_order(other)) for one in given) for other in wanted)
    if options.get("ignore_order") in (True, [True]):
        return shuffled
    return in_place if shuffled.result == "fail" else unclear("the right values are there, but may be out of order")


def _predictions(case: Submission, written: bytes, gold: str) -> Verdict:
    config = case.row["config"]
    scorer, options = SCORERS[config["metric"]]
    arguments, files = [scorer, options, gold], {"given": written}
    result, value = worker_pool.call_isolated(
        case, worker_pool.script("score_predictions.py"), "score", arguments, files, 120
    )
    if result != "scored":
        return verdict_of(result, value)
    worst, top = sorted((config["lower_bound"], config["upper_bound"]), reverse=scorer.endswith("error"))
    share = (value - worst) / (top - worst)
    detail = f"{config['metric']} is {value:.4g}, on a scale from {worst:.4g} to {top:.4g}"
    return PASS if share >= 0.5 else fail(detail) if share <= 0.1 else unclear(detail)


def _terms(task: Task) -> Terms | None:
    return None if any(check["file"] for check in task.row["checks"]) else "hundredth"


RULES = {"dacode": Rule(grade, version=2, terms=_terms, executes=True, right=reference, wrong=lambda _: "{}")}

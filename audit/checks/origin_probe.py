"""Can a bag of words tell an injected error from a natural one?

A plain classifier would learn whatever else differs between the two sets: their tasks, their benchmark, the format of
their logs, or where their labels lie. All of those show in the unlabelled steps too, and a tell does not. So a word
counts only as far as it is commoner in one origin's labelled steps than in any fair control.
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import OneHotEncoder

from ...core.records import Record, digest
from ...injector.step_facts import position
from .compared_runs import ComparedRun
from .shortcuts import MIN_TASKS
from .text_probe import TOP_WORDS

ALIKE = 0.7
"""Up to this score, injected errors pass for natural ones."""
FOLDS = 10
NOISE = 1.0
"""A word's weight grows with the standard errors by which it exceeds this many."""
TIE = 1.0
"""In standard deviations of the unlabelled steps' scores."""
LUCK = 3.5
"""A score within this many standard errors of 0.5 may be luck."""


class TellApart(Record):
    """How well the text probe tells one system's injected failures from its natural ones."""

    score: float | None
    """The chance that it ranks an injected failure above a natural one, on tasks that it has not seen. At least 0.5."""
    interval: tuple[float, float] | None = None
    """At 95%, counting a task once."""
    reads: Literal["labelled steps", "whole runs"]
    """Whole runs, where too few natural failures have a label."""
    words: list[str] = Field(default_factory=list)
    """Those that mark an injected step, where the score is above `ALIKE`."""
    not_checkable: str | None = None


def tell_apart(injected: Sequence[ComparedRun], natural: Sequence[ComparedRun]) -> TellApart:
    labelled = [each for each in natural if each.when is not None]
    by_step = _tasks(labelled) >= MIN_TASKS or len(labelled) == len(natural)
    natural, reads = (labelled, "labelled steps") if by_step else (natural, "whole runs")
    m, n = _tasks(injected), _tasks(natural)
    if min(m, n) < MIN_TASKS:
        why = f"too few traces: it takes {MIN_TASKS} tasks of each origin, and there are {m} injected and {n} natural"
        return TellApart(score=None, reads=reads, not_checkable=why)
    steps = _Steps([*injected, *natural])
    scores, words = steps.score_labelled() if by_step else steps.score_whole()
    score = float(roc_auc_score([True] * len(injected) + [False] * len(natural), scores.round(6)))
    if ALIKE < score <= 0.5 + LUCK * _error(0.5, m, n):
        why = f"too few traces to tell its score from luck: {m} tasks are injected, and {n} natural"
        return TellApart(score=None, reads=reads, not_checkable=why)
    # A probe that is worse than chance has learnt noise.
    score = max(score, 0.5)
    reach = 1.96 * _error(min(score, 1 - 1 / (min(m, n) + 2)), m, n)
    interval = max(score - reach, 0.5), min(score + reach, 1)
    return TellApart(score=score, interval=interval, reads=reads, words=words if score > ALIKE else [])


class _Steps:
    """Every reply of some runs, as a row of the words and pairs of words that it holds."""

    def __init__(self, runs: Sequence[ComparedRun]) -> None:
        rows = [(number, each, t) for number, each in enumerate(runs) for t in range(len(each.replies))]
        self.counter = CountVectorizer(token_pattern=r"\w+|[^\w\s]|^$", ngram_range=(1, 2), binary=True)
        self.holds: Any = self.counter.fit_transform([each.replies[t].strip() for _, each, t in rows])
        self.run = np.array([number for number, _, _ in rows])
        self.injected = np.array([each.injected for _, each, _ in rows])
        self.labelled = np.array([t == each.when for _, each, t in rows])
        self.source = _codes([f"{each.injected}/{each.benchmark}" for _, each, _ in rows])
        self.places = [
            _codes([each.speakers[t] for _, each, t in rows]),
            _codes([t for _, _, t in rows]),
            _codes([len(each.replies) - t for _, each, t in rows]),
            _codes([position(t, len(each.replies)) for _, each, t in rows]),
        ]
        folds = {task: rank % FOLDS for rank, task in enumerate(sorted({each.task for each in runs}, key=digest))}
        self.run_fold = np.array([folds[each.task] for each in runs])
        self.run_injected = np.array([each.injected for each in runs])
        self.names = self.counter.get_feature_names_out()
        self.fair = self._fair_terms()

    def score_labelled(self) -> tuple[np.ndarray, list[str]]:
        """For each run, how much more its labelled step looks injected than any step of its source and place does."""
        scores, total = np.zeros(len(self.run)), np.zeros(self.holds.shape[1])
        for fold in range(FOLDS):
            train = self.run_fold[self.run] != fold
            ours, theirs = train & self.injected, train & ~self.injected
            if ours.any() and theirs.any():
                weights = self.fair * (self._marks(ours, theirs) - self._marks(theirs, ours))
                scores[~train], total = self.holds[~train] @ weights, total + weights
        if not self.labelled.all():
            facts: Any = OneHotEncoder().fit_transform(np.column_stack([self.source, *self.places]))
            scores -= Ridge().fit(facts[~self.labelled], scores[~self.labelled]).predict(facts)
            # A rank would make much of a tiny error in what was subtracted, so what unlabelled steps reach is a tie.
            noise = max(self._like(self.labelled, ~self.labelled, place) @ scores**2 for place in self.places) ** 0.5
            scores[abs(scores) < TIE * noise] = 0
        return scores[self.labelled], self._top(total)

    def score_whole(self) -> tuple[np.ndarray, list[str]]:
        """For each run, the marks of an injected step that it holds anywhere. No natural label is used."""
        members: Any = OneHotEncoder().fit_transform(self.run[:, None])
        whole = (members.T @ self.holds > 0).tocsr().astype(float)
        scores, total = np.zeros(len(self.run_fold)), np.zeros(self.holds.shape[1])
        for fold in range(FOLDS):
            train = self.run_fold != fold
            ours, theirs = train[self.run] & self.injected, train & ~self.run_injected
            if ours.any() and theirs.any():
                own = ours & self.labelled
                rate, usual = self._rate(own), self._rate(ours & ~own)
                # Nothing is subtracted from a run's score, so one word of its format would be enough to mislead.
                special = (_lead(rate, usual, own.sum(), (ours & ~own).sum() or 1) > 3) & (rate > 3 * usual)
                elsewhere = whole.T @ (theirs / theirs.sum())
                weights = self.fair * special * _weight(_lead(rate, elsewhere, own.sum(), theirs.sum()))
                scores[~train], total = whole[~train] @ weights, total + weights
        return scores, self._top(total)

    def _marks(self, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """A weight for each word that our labelled steps hold more often than theirs, and than unlabelled ones."""
        own, rival = ours & self.labelled, theirs & self.labelled
        controls = [self._rate(rival), self._rate(ours & ~self.labelled)]
        for pool in (ours & ~self.labelled, (ours | theirs) & ~self.labelled):
            controls += [self.holds.T @ self._like(own, pool, place) for place in self.places]
        return _weight(_lead(self._rate(own), np.max(controls, axis=0), own.sum(), rival.sum()))

    def _fair_terms(self) -> np.ndarray:
        """A word of one source's beside a word of one position's could pass for a tell, so such pairs are left out."""
        ours, theirs = (side & ~self.labelled for side in (self.injected, ~self.injected))
        gap = _lead(self._rate(ours), self._rate(theirs), ours.sum() or 1, theirs.sum() or 1)
        of_a_source = set(self.names[abs(gap) > 2.5])
        return np.array([" " not in name or of_a_source.isdisjoint(name.split()) for name in self.names])

    @staticmethod
    def _like(own: np.ndarray, pool: np.ndarray, place: np.ndarray) -> np.ndarray:
        """Weights for the steps of `pool`, under which they lie in the same places as `own` do."""
        wanted, there = (np.bincount(place, weights=rows) for rows in (own, pool))
        return pool * (wanted / own.sum() / np.maximum(there, 1))[place]

    def _rate(self, rows: np.ndarray) -> np.ndarray:
        return self.holds.T @ (rows / max(rows.sum(), 1))

    def _top(self, weights: np.ndarray) -> list[str]:
        best = (term for term in np.argsort(-weights, kind="stable")[:TOP_WORDS] if 4 * weights[term] > weights.max())
        return [str(self.names[term]) or "(an empty reply)" for term in best if weights[term] > 0]


def _lead(rate: np.ndarray, other: np.ndarray, m: int, n: int) -> np.ndarray:
    """In standard errors, for shares of m and of n."""
    pooled = np.clip((m * rate + n * other) / (m + n), 1e-6, 1 - 1e-6)
    return (rate - other) / np.sqrt(pooled * (1 - pooled) * (1 / m + 1 / n))


def _weight(lead: np.ndarray) -> np.ndarray:
    """Cubed, so that one clear tell is not lost among a long step's many faint words."""
    return np.maximum(lead - NOISE, 0) ** 3


def _error(score: float, m: int, n: int) -> float:
    """The standard error of an area under the ROC curve, by Hanley and McNeil's formula."""
    spread = (m - 1) * (score / (2 - score) - score**2) + (n - 1) * (2 * score**2 / (1 + score) - score**2)
    return ((score * (1 - score) + spread) / (m * n)) ** 0.5


def _codes(values: Sequence[object]) -> np.ndarray:
    return np.unique(np.array(values), return_inverse=True)[1]


def _tasks(runs: Sequence[ComparedRun]) -> int:
    return len({each.task for each in runs})

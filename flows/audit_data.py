"""`audit`: have a judge rate the traces if one is named, run the checks, and write the report."""

from pathlib import Path

from ..audit.browsing.row_index import DataRows
from ..audit.checks.compared_runs import AgainstRuns
from ..audit.examine import Audit, examine
from ..audit.retesting.retest_fitness import about_retest
from ..audit.retesting.retest_results import read_retest
from ..audit.web.one_file import one_file
from ..audit.web.report import LINKED_PAGE, linked_traces, report
from ..core.errors import InputError, log, unless_stopped
from ..core.files import write_atomically
from ..shards.corpus import NOTES, Corpus
from .judges.choose_model import ModelName
from .judges.plausibility import rate_plausibility
from .judges.retest import RetestRunner


def audit_data(
    corpus: Corpus,
    out: Path | None,
    judge: ModelName | None,
    against: AgainstRuns | None = None,
    *,
    budget_usd: float | None,
    concurrency: int,
    max_traces: int | None,
    retest: int | None = None,
    trust: bool = False,
) -> Audit:
    if not judge and (judge, None if retest else budget_usd, max_traces) != (None, None, None):
        raise InputError("--budget-usd and --max-traces limit a judge. Name one with --judge MODEL, or leave them out.")
    if trust and not retest:
        raise InputError("--trust goes with --retest N. The rest of an audit runs none of the dataset's code.")
    notes, stopped = out or corpus.root / NOTES, None
    retester = RetestRunner(corpus, notes, retest, budget_usd=budget_usd, trust=trust) if retest else None
    try:
        notes.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        # A dataset is often read-only, and then only the page is lost. A judge's paid replies must have a home.
        if out or judge or retest:
            raise InputError(f"Cannot write to {notes}: {error.strerror}. Give --out another folder.") from None
    if judge:
        _, stopped = rate_plausibility(
            corpus,
            notes,
            judge,
            budget_usd=retester.budget_left() if retester else budget_usd,
            concurrency=concurrency,
            max_traces=max_traces,
            against=against,
        )
    if retester and not stopped:
        retested, stopped = retester.run(concurrency, with_judge=bool(judge))
    else:
        retested = read_retest(corpus.dataset, notes)
    found, outlines = examine(corpus, notes, against, retested)
    found = found.with_reasons(*about_retest(retested))
    page = report(corpus, found, outlines).encode()
    try:
        write_atomically(path := notes / "report.html", page)
    except OSError as error:
        problem = f"No report was written to {notes}: {error.strerror}. Give --out a folder that you can write to."
        if out:
            return unless_stopped(found, InputError(problem))
        log.warning(problem)
        return unless_stopped(found, stopped)
    try:
        _write_linked(corpus, notes, found)
    except (InputError, OSError) as error:
        log.warning(f"The report's links to its traces will not open, since {LINKED_PAGE} was not written: {error}")
    return unless_stopped(found.model_copy(update={"report": path}), stopped)


def _write_linked(corpus: Corpus, notes: Path, found: Audit) -> None:
    """The traces that the report links to, so that it needs no server."""
    if not (places := linked_traces(found)):
        return (notes / LINKED_PAGE).unlink(missing_ok=True)
    rows = (data := DataRows(corpus.path, notes)).read_only(places)
    return write_atomically(
        notes / LINKED_PAGE, one_file(data, [("traces", row) for row in rows], with_logs=False).html.encode()
    )

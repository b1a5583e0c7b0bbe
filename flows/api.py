"""The Python API, which `import warmstart` offers and the commands call.

Each function imports what it needs when it runs, so that reading traces loads neither LiteLLM nor Prefect.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast

from ..core.errors import InputError, WarmstartError, log
from ..sandbox.choose_engine import SandboxKind
from ..shards.corpus import Corpus, graded_runs, other_data
from ..shards.dataset import PACKED_STORE, Dataset
from ..shards.formats.logs.graded_run import GradedRun
from ..shards.funnel import Funnel
from ..shards.schema import Trace

if TYPE_CHECKING:
    from ..audit.examine import Audit
    from ..shards.verify import Verification
    from .export_data import Export
    from .judges.choose_model import ModelName
    from .judges.evaluate import Evaluation
    from .recipe import RecipeSource


JudgeProtocol = Literal["all-at-once", "step-by-step", "binary-search", "hybrid"]
_OF_A_DATASET = ("manifest.json", "store", PACKED_STORE)


class Data:
    """A run's `out`, a Who&When Pro release, Who&When logs, or other tools' logs. Iterate over it to read them."""

    def __init__(self, path: Path | str, *, notes: Path | str | None = None) -> None:
        self.path, self.notes = Path(path).expanduser(), _path(notes)

    def __repr__(self) -> str:
        return f"warmstart.load({str(self.path)!r}{f', notes={str(self.notes)!r}' if self.notes else ''})"

    def __iter__(self) -> Iterator[Trace]:
        """One at a time, as the folder has them now. A row that cannot be read raises InputError.

        A log that has no label gives a plain `Run`. For logs, `runs` has the exact types, and the verdicts too.
        """
        return (cast(Trace, found.run) for found in self.runs())

    def __len__(self) -> int:
        return Corpus(self.path, needs_labels=False).count()

    def runs(self) -> Iterator[GradedRun]:
        """Each `run` with its `verdict` (`passed`, `failed` or `unknown`), and its `trace` if it has a label."""
        return graded_runs(self.path, notes=self.notes, strict=True)

    def status(self) -> Funnel:
        """What became of a run's seeds and attempts, and what they cost. It works while the run is going on."""
        return self._dataset("`status` needs the record of a `generate`").funnel()

    def verify(
        self,
        *,
        trust: bool = False,
        sandbox: SandboxKind | None = None,
        data: Path | str | None = None,
        concurrency: int = 4,
    ) -> "Verification":
        """Run every trace of a run again from its tape, with no model, and compare it with its row.

        The dataset's code runs in Docker unless you `trust` it. `data` holds the attachments, if they have moved.
        The files of a release that has a version are held to their checksums, in any format.
        """
        from ..shards.releasing.checksums import CHECKSUMS
        from ..shards.verify import verify, verify_files

        _check_limits(concurrency=concurrency)
        if (self.path / CHECKSUMS).is_file() and not any((self.path / name).exists() for name in _OF_A_DATASET):
            log.warning(f"{self.path} holds no tapes, so only its checksums are checked.")
            return verify_files(self.path)
        dataset = self._dataset("`verify` needs each run's tape")
        dataset.require_store("`verify`")
        return verify(dataset, trust=trust, sandbox=sandbox, data=_path(data), concurrency=concurrency)

    def audit(
        self,
        *,
        out: Path | str | None = None,
        against: "Data | Path | str | None" = None,
        against_as: str | None = None,
        judge: "ModelName | None" = None,
        budget_usd: float | None = None,
        concurrency: int = 8,
        max_traces: int | None = None,
        retest: int | None = None,
        trust: bool = False,
    ) -> "Audit":
        """Say whether the data is fit to publish, and write a report to `out`, by default `<path>/audit`.

        `against` holds natural failures of the same system, as a baseline. If they give that system another name,
        `against_as` is ours. It needs no model. With a `judge`, that model also rates how plausible the errors are.
        `retest` gives so many traces fresh rollouts and controls, in Docker unless you `trust` the dataset.
        """
        from ..audit.checks.compared_runs import read_against
        from .audit_data import audit_data

        counts = {"concurrency": concurrency, "max_traces": max_traces, "retest": retest}
        _check_limits(budget_usd, **counts)
        corpus = Corpus(self.path, self.notes or _path(out))
        if retest and corpus.dataset and corpus.dataset.manifest.parts:
            raise InputError(
                f"--retest needs one run's recipe, and {self.path} is a release. Retest the runs it is of."
            )
        if retest and corpus.dataset:
            corpus.dataset.require_store("--retest")
        other = against if against is None or isinstance(against, Data) else Data(against)
        if other is None and against_as is not None:
            raise InputError("--against-as names the system of the runs in --against. Give both, or leave it out.")
        baseline = None if other is None else read_against(other.path, other.notes, against_as)
        return audit_data(corpus, _path(out), judge, baseline, budget_usd=budget_usd, trust=trust, **counts)

    def evaluate(
        self,
        model: "ModelName",
        *,
        protocol: JudgeProtocol = "all-at-once",
        with_answer: bool = False,
        benchmark: str | None = None,
        modality: str | None = None,
        framework: str | None = None,
        max_traces: int | None = None,
        concurrency: int = 8,
        budget_usd: float | None = None,
        out: Path | str = "results",
    ) -> "Evaluation":
        """Score a model as a judge of who, when and the mode. Calling it again resumes, from the results in `out`."""
        from .judges.evaluate import evaluate, traces_for

        _check_limits(budget_usd, concurrency=concurrency, max_traces=max_traces)
        if self.notes:
            raise InputError("`evaluate` reads only the labels in DATA/audit. Export these as atif, and evaluate that.")
        traces = traces_for(self.path, model, Path(out).expanduser(), protocol, with_answer=with_answer)
        traces.select(benchmark, modality, framework, max_traces)
        return evaluate(traces, budget_usd=budget_usd, concurrency=concurrency)

    def export(
        self,
        format: str,
        to: Path | str,
        *,
        drop_flagged: bool = False,
        notes: Path | str | None = None,
        with_seeds: bool = False,
        merge: "Data | Path | str | Sequence[Data | Path | str]" = (),
        version: str | None = None,
        public: bool = False,
        answers: Path | str | None = None,
    ) -> "Export":
        """Write the traces in another format, to a folder or an fsspec URL.

        `drop_flagged` leaves out what the audit, its judge or the reviewers reject. `notes` is the folder that
        `audit` and `review` wrote to. `with_seeds` adds passing runs to `sft`.

        `merge` is other DATA to write with this one. `version` stamps the export, and adds its checksums. `public`
        writes the split `test` with no labels, and puts those in the folder `answers`, by default `<to>-answers`.
        """
        from ..shards.releasing.write_release import ReleaseOptions
        from .export_data import answers_folder, export_data

        others = [merge] if isinstance(merge, Data | Path | str) else merge
        if others and notes:
            raise InputError("--notes is for one DATA. In a merge, each one's notes are read from its own audit/.")
        given: list[tuple[Corpus, Path | None]] = []
        for data in (self, *(each if isinstance(each, Data) else Data(each) for each in others)):
            corpus = Corpus(data.path, named := _path(notes) or data.notes)
            # For logs, the notes hold the labels too, and so serve without `drop_flagged`.
            given.append((corpus, _path(notes) if not corpus.logs else named if drop_flagged else None))
        options = ReleaseOptions(format.casefold(), version, answers_folder(to, answers, public=public), with_seeds)
        return export_data(given, to, options, drop_flagged=drop_flagged)

    def _dataset(self, need: str) -> Dataset:
        other = None
        with suppress(InputError):  # For a folder that holds nothing, the dataset's own error is the better one.
            other = other_data(self.path)
        if other and other.logs:
            raise InputError(
                f"{self.path} holds logs, and {need}, which no log has. Name a recipe's `out`. Logs serve `show`, "
                "`review`, `profile` and `audit --against`."
            )
        return Dataset(self.path)


def load(path: Path | str, *, notes: Path | str | None = None) -> Data:
    """Open a folder of traces, or a file or folder of logs. Raises InputError if it holds none.

    `notes` is the folder in which people labelled the logs, if `review` was given one with --out.
    """
    Corpus((data := Data(path, notes=notes)).path, data.notes, needs_labels=False)
    return data


def generate(
    recipe: "RecipeSource",
    *,
    out: Path | str | None = None,
    traces: int | None = None,
    sandbox: SandboxKind | None = None,
) -> Data:
    """Make the traces that a recipe asks for, and return them. Calling it again resumes.

    The arguments override the recipe's keys. If the tasks run out, there are fewer traces, and a warning says why.
    If the run is stopped, as by its budget, it publishes what it has and raises WarmstartError.
    """
    from .generate import generate_from
    from .recipe import Recipe

    data = Data(Recipe.load(recipe, out=out, traces=traces, sandbox=sandbox).out)
    try:
        funnel = generate_from(recipe, out=out, traces=traces, sandbox=sandbox)
    except WarmstartError as error:
        error.partial = error.partial and data
        raise
    for warning in funnel.warnings:
        log.warning(warning)
    return data


def _path(path: Path | str | None) -> Path | None:
    return None if path is None else Path(path).expanduser()


def _check_limits(budget_usd: float | None = None, **counts: int | None) -> None:
    if budget_usd is not None and not budget_usd >= 0:
        raise InputError(f"--budget-usd is {budget_usd:g}. Give an amount of 0 or more.")
    for name, count in counts.items():
        if count is not None and not (isinstance(count, int) and count >= 1):
            raise InputError(f"{name} is {count!r}. Give a whole number of 1 or more.")

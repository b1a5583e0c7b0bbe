"""Run each published trace again from its tape, with no model, and compare the result with its row."""

import glob
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import islice
from pathlib import Path

from pydantic import Field

from ..agents.episode import Episode
from ..agents.problem import Attachment
from ..agents.replay import replay
from ..agents.steps import step_calls
from ..agents.system import System
from ..agents.tape import Drift, Tape, first_difference
from ..core.errors import InputError, Unavailable, log
from ..core.progress import progress_log
from ..core.records import Record, digest
from ..core.store import DamagedFile, Store
from ..core.text import Json
from ..injector.attempt_record import Attempt
from ..models.model import Scope
from ..models.spend.ledger import Ledger
from ..sandbox.choose_engine import SandboxKind, make_sandbox
from ..sandbox.program import Sandbox
from ..seeds.collect import Seed
from ..seeds.graders.grader import Grader
from ..seeds.source_runner import load_episode
from ..seeds.task import Task
from .dataset import Dataset
from .parquet_files import split_in, to_plain
from .publishing.saved_cards import changed_cards
from .releasing.checksums import CHECKSUMS, check_files
from .releasing.withheld_rows import withheld_runs
from .releasing.withheld_split import TEST
from .rows import trace_row


class RowCheck(Record):
    """What running one row again showed."""

    id: str
    problem: str | None
    """None if the row verified."""
    regraded: bool = True
    """False where the grader is a model, whose stored verdict stands."""


class Verification(Record):
    """What `verify` found."""

    rows: int
    verified: int
    failed: list[RowCheck]
    graded_by_model: int
    """Rows that were replayed, and whose stored verdicts stand."""
    files: int = Field(default=0, exclude_if=lambda count: not count)
    """Those that match their checksums. Any other is in `failed`, under its name."""
    withheld: int = Field(default=0, exclude_if=lambda count: not count)
    """The rows that have no label and no tape, and are as they were written. They are not among `rows`."""

    @property
    def ok(self) -> bool:
        """Whether there was something to check, and all of it held."""
        return not self.failed and self.rows + self.files + self.withheld > 0


class _Mismatch(Exception):
    pass


class _NoAttachment(InputError):
    pass


def verify(
    dataset: Dataset, *, trust: bool, sandbox: SandboxKind | None, data: Path | None, concurrency: int
) -> Verification:
    is_stamped = dataset.manifest.version or (dataset.out / CHECKSUMS).exists()
    files = verify_files(dataset.out) if is_stamped else None
    sandboxes = {part: sandbox_for(part, sandbox, trust=trust) for part in dataset.parts}
    checked = []
    for each in Verifier(dataset, sandboxes, trust=trust, data=data).check_all(concurrency):
        checked.append(each)
        progress_log.debug(f"Ran {len(checked)} of {len(dataset.index.attempts)} traces")
    stores = [part.store for part in dataset.parts]
    for path in (path for store in stores for path in (*store.damaged_files(), *Ledger(store.root).damaged_files())):
        if not any(str(path) in (each.problem or "") for each in checked):
            log.warning(f"{path} is missing or damaged. No trace needs it, and `warmstart generate` mends it.")
    failed, by_model = [each for each in checked if each.problem], sum(not each.regraded for each in checked)
    withheld, edited = _check_withheld(dataset)
    return Verification(
        rows=len(checked),
        verified=len(checked) - len(failed),
        failed=[*failed, *edited, *(files.failed if files else ())],
        graded_by_model=by_model,
        files=files.files if files else 0,
        withheld=withheld,
    )


def verify_files(folder: Path) -> Verification:
    """Only the checksums, which is all that can be checked of a release in another format."""
    found = check_files(folder)
    failed = [RowCheck(id=name, problem=fault) for name, fault in found.items() if fault]
    return Verification(rows=0, verified=0, failed=failed, graded_by_model=0, files=len(found) - len(failed))


def _check_withheld(dataset: Dataset) -> tuple[int, list[RowCheck]]:
    """The id of such a row is its hash."""
    promised = sum(dataset.manifest.withheld.values())
    try:
        ids = [run.id for _, run in withheld_runs(dataset)]
    except DamagedFile as error:
        return 0, [RowCheck(id=TEST, problem=str(error))]
    if len(ids) == len({*ids}) == promised:
        return promised, []
    return 0, [RowCheck(id=TEST, problem=f"the split had {promised} rows, and now some are missing or repeated.")]


def sandbox_for(dataset: Dataset, kind: SandboxKind | None, *, trust: bool) -> Sandbox:
    """A dataset may be a stranger's, so its code stays in Docker unless it is trusted. Then it runs as it was made."""
    made_with = dataset.manifest.recipe["sandbox"]
    chosen: SandboxKind = kind or (made_with if trust else "docker")
    if chosen != "docker" and not trust:
        lack = "no isolation" if chosen == "process" else "no limit on its memory, processes or disk"
        raise InputError(
            f"`--sandbox {chosen}` would run this dataset's code with {lack}. If you trust it, add --trust."
        )
    try:
        return make_sandbox(chosen)
    except InputError as error:
        raise InputError(f"{error}" + " Add --trust too, since that code is the dataset's." * (not trust)) from None


class Verifier:
    """Replays a dataset's traces, and compares each with its row."""

    def __init__(
        self, dataset: Dataset, sandbox: Sandbox | dict[Dataset, Sandbox], *, trust: bool, data: Path | None = None
    ) -> None:
        """Unless the dataset is trusted, its own grader runs in the sandbox too. `data` holds the attachments.

        Each part of a release may have a sandbox of its own.
        """
        sandboxes = sandbox if isinstance(sandbox, dict) else dict.fromkeys(dataset.parts, sandbox)
        self._dataset = dataset
        self._runs = {part: _RunVerifier(part, own, trust=trust, data=data) for part, own in sandboxes.items()}

    def check_all(self, concurrency: int) -> Iterator[RowCheck]:
        seen: Counter[str] = Counter()
        damage: defaultdict[str, str] = defaultdict(str)

        def note(path: Path, error: DamagedFile) -> None:
            damage[split_in(path)] += f" {error}"

        index, rows = self._dataset.index.attempts, self._dataset.plain_rows(note)
        with ThreadPoolExecutor(concurrency) as pool:
            while batch := list(islice(rows, concurrency * 8)):
                for checked in pool.map(lambda pair: self._check(*pair), batch):
                    seen[checked.id] += 1
                    yield checked if seen[checked.id] == 1 else RowCheck(id=checked.id, problem="the row is repeated.")
        for missing in sorted(index.keys() - seen.keys()):
            yield RowCheck(id=missing, problem=f"the row is missing from data/.{damage[index[missing][0]]}")

    def _check(self, split: str, row: Json) -> RowCheck:
        trace_id = str(row.get("id"))
        if trace_id not in self._dataset.index.attempts:
            return RowCheck(id=trace_id, problem="no attempt of this dataset has that id.")
        if split != (own := self._dataset.index.attempts[trace_id][0]):
            return RowCheck(id=trace_id, problem=f"the row is in the split {split}, and belongs in {own}.")
        try:
            run, blob = self._runs[self._dataset.part_of(trace_id)], self._dataset.index.attempts[trace_id][1]
            return RowCheck(id=trace_id, problem=None, regraded=run.rerun(blob, row))
        except _NoAttachment:
            raise
        except (_Mismatch, Drift, InputError, Unavailable) as error:
            return RowCheck(id=trace_id, problem=str(error))


class _RunVerifier:
    """Replays the traces of one run, from its own store and cards."""

    def __init__(self, dataset: Dataset, sandbox: Sandbox, *, trust: bool, data: Path | None) -> None:
        self._dataset, self._sandbox, self._trust, self._data = dataset, sandbox, trust, data
        # What is verified is the dataset as it lies, so a file's spare does not stand in for it.
        self._store = Store(dataset.store.root, use_spares=False)
        self._find = cache(self._find_attachment)

    def rerun(self, blob: str, row: Json) -> bool:
        """`blob` is its attempt's. Returns whether it was graded again."""
        attempt, row = self._store.get_record_blob(blob, Attempt), self._with_own_ids(row)
        dataset, seed = self._dataset, attempt.seed
        system, task = dataset.system(seed), self._task(seed)
        grader = Grader.load(folder := dataset.benchmark_folder(seed.benchmark, seed.grader_key))
        if system.key != seed.system_key:
            raise _Mismatch(self._changed("the system", dataset.system_folder(seed.system, seed.system_key)))
        if (grader.own_code or grader.environment) and grader.key != seed.grader_key:
            raise _Mismatch(self._changed("the grader or the environment", folder))
        passed, failed = (load_episode(self._store, key or "") for key in (seed.episode, attempt.rollout))
        _check_prefix(passed, failed, system, attempt.step or 0)
        # The replay must equal the tape but for volatile text, and the row must equal the tape to the letter.
        try:
            again = replay(system, task.problem, failed, self._sandbox, task_environment=grader.task_environment(task))
        except Drift as drift:
            hint = "\nIf the task's image was built again since, its Dockerfile may have given other packages or files."
            raise _Mismatch(f"{drift}{hint * bool(task.container)}") from None
        if found := first_difference(
            row, to_plain(trace_row(attempt, task, system, passed, failed)), "row", "in the row"
        ):
            raise _Mismatch(f"the shard {found}")
        if grader.needs_model:
            return False
        regraded = self._regrade(grader, task, passed, "pass", "its seed")
        if again.termination != "crash" and (again.answer is not None or again.files or again.report):
            regraded &= self._regrade(grader, task, again, "fail", "its answer")
        return regraded

    def _with_own_ids(self, row: Json) -> Json:
        """A release gives a row another id where two runs have the same."""
        own, made = self._dataset.own_ids, row.get("provenance")
        seed_id = made and {"seed_id": own.get(made.get("seed_id"), made.get("seed_id"))}
        return row | {"id": own.get(row["id"], row["id"]), "provenance": made and made | seed_id}

    def _changed(self, what: str, folder: Path) -> str:
        files = [str(path) for path in changed_cards(self._dataset.out, self._dataset.store) if folder in path.parents]
        which = f" {', '.join(files)} changed, and `warmstart generate` restores it." if files else ""
        return f"{what} in {folder} is not the one that made it.{which}"

    def _regrade(self, grader: Grader, task: Task, episode: Episode, expected: str, what: str) -> bool:
        """False where the run's grader model settled what the rule leaves unclear, since no model is called here."""
        verdict = grader.grade(
            task,
            episode.answer,
            episode.files,
            sandbox=self._sandbox,
            grader_model=None,
            scope=Scope("", ""),
            isolate=not self._trust,
            report=episode.report,
        )
        if verdict.unclear and grader.terms(task) and self._dataset.manifest.recipe["models"].get("grader"):
            return False
        if verdict.result != expected:
            hint = " Its own grader ran in Docker; pass --trust to run it here." * (grader.own_code and not self._trust)
            raise _Mismatch(f"{what} is graded {verdict.result}, not {expected}. {verdict.detail}{hint}")
        return True

    def _task(self, seed: Seed) -> Task:
        task = self._store.require("tasks", seed.task, Task)
        if task.key != seed.task:
            raise _Mismatch("its task in the store was edited.")
        return task.with_files(self._find)  # pyright: ignore[reportArgumentType]

    def _find_attachment(self, wanted: Attachment) -> Attachment:
        """Images are in the store. Other files may be large, or not ours to pass on, so it holds their hashes."""
        elsewhere = self._data.rglob(glob.escape(wanted.path.name)) if self._data else ()
        for path in (self._dataset.store.blob_path(wanted.sha256), wanted.path, *elsewhere):
            if path.is_file() and (found := Attachment.of(path, wanted.name)).sha256 == wanted.sha256:
                return found
        raise _NoAttachment(
            f"The task's file {wanted.name} (SHA-256 {wanted.sha256[:12]}...) is not at {wanted.path}"
            f"{f' or under {self._data}' if self._data else ''}, or has changed. "
            "Pass --data with a folder that holds the benchmark's files."
        )


def _check_prefix(passed: Episode, failed: Episode, system: System, t: int) -> None:
    """The label is true of the tape: the run is its seed's up to step t, and differs there."""
    at = step_calls(passed, system)[t]
    prefix = Tape.cut(passed, at).calls
    differing = [
        index
        for index, (old, new) in enumerate(zip(prefix, failed.calls, strict=False))
        if digest(old.key, old.reply) != digest(new.key, new.reply)
    ]
    if differing != [at] or len(failed.calls) < len(prefix) or step_calls(failed, system)[t] != at:
        raise _Mismatch(f"its tape is not its seed's with step {t}, and only that step, replaced.")

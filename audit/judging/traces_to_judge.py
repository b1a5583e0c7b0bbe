"""Which traces a judge still owes. It reads the dataset and the results, and writes nothing."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple, Self

from ...agents.speaker_prompts import people_in
from ...core.errors import InputError, log, unknown
from ...core.progress import progress_log
from ...core.records import digest, digest_bytes
from ...models.settings import ModelSettings
from ...shards.corpus import BadRow, Corpus, CorpusEntry, RowLocation
from ...shards.schema import Origin
from ..scoring.judge_results import JudgeResult, JudgeSetup, folder_name, judges_in, read_results
from ..scoring.metrics import WITHOUT_WHO
from .protocols import PROMPT, PROTOCOLS, BlindTrace


class TraceSummary(NamedTuple):
    """What is kept in memory of one trace."""

    id: str
    place: RowLocation
    fingerprint: str
    benchmark: str
    modality: str
    framework: str
    has_images: bool
    has_answer: bool
    origin: Origin


class TracesToJudge:
    """The traces of a dataset, set against the results that one judge already has in `out`."""

    def __init__(self, corpus: Corpus, settings: ModelSettings, out: Path, protocol: str, *, with_answer: bool) -> None:
        if (protocol := protocol.replace("-", "_")) not in PROTOCOLS:
            raise InputError(unknown("protocol", protocol, (name.replace("_", "-") for name in PROTOCOLS)))
        progress_log.debug("Reading the traces")
        self.corpus, self.settings, self.out = corpus, settings, out
        self.folder = out / folder_name(settings.label, protocol, with_answer=with_answer)
        modes = [(mode.code, mode.name, mode.definition) for mode in corpus.taxonomy.modes]
        prompts, model = digest(digest_bytes(PROMPT.read_bytes()), modes), settings.identity()
        self.setup = JudgeSetup(model=model, protocol=protocol, with_answer=with_answer, prompts=prompts)
        self.bad_rows: list[BadRow] = []
        self.items: dict[str, TraceSummary] = {}
        self._speakers: dict[str, set[str]] = defaultdict(set)
        for entry in corpus.entries(self.bad_rows.append):
            self._enter(entry)
        corpus.warn_of_lost()
        lost = {shard.file for shard in corpus.lost}
        for row in [row for row in self.bad_rows if row.place.file not in lost][:3]:
            log.warning(f"{row.place.file}: {row.id or 'a row'} cannot be judged: {row.fault}.")
        if not self.items:
            raise InputError(f"{corpus.root} holds no trace that can be read. `warmstart audit` lists the faults.")
        for folder in judges_in(out):
            self._refuse_mixing(folder)
        self.chosen = list(self.items.values())
        self._most: int | None = None

    def select(self, benchmark: str | None, modality: str | None, framework: str | None, most: int | None) -> Self:
        """Narrow `chosen`. `most` limits how many more are judged for each benchmark, as in the official harness."""
        filters = {
            "benchmark": None if benchmark == "all" else benchmark,
            "framework": framework,
            "modality": "image_gui" if modality == "gui" else modality,
        }
        for name, wanted in filters.items():
            if wanted is not None:
                known = sorted({getattr(item, name) for item in self.chosen})
                self.chosen = [item for item in self.chosen if getattr(item, name).casefold() == wanted.casefold()]
                if not self.chosen:
                    raise InputError(f"--{name}: no trace matches: {unknown(name, wanted, known)}")
        self._most = most
        return self

    def blind(self, entry: CorpusEntry) -> BlindTrace:
        """Raises ValueError for a broken image."""
        return BlindTrace(entry, self.corpus.taxonomy.modes, self.setup.with_answer)

    def results(self) -> list[JudgeResult]:
        """Errors that were met with other settings or data hold no score, and are dropped."""
        return [self._with_origin(result) for result in read_results(self.folder) if self._is_current(result)]

    def owed(self) -> list[TraceSummary]:
        """The chosen traces that have no final result."""
        done, taken = {result.trace_id for result in self.results() if self._is_final(result)}, Counter()
        owed = []
        for item in (item for item in self.chosen if item.id not in done):
            taken[item.benchmark] += 1
            owed += [item] if self._most is None or taken[item.benchmark] <= self._most else []
        if self.setup.with_answer and (without := sum(not item.has_answer for item in owed)):
            log.warning(f"{without} of the traces have no reference answer, and are judged without one.")
        return owed

    def counts_for_who(self, framework: str) -> bool:
        if self.corpus.kind == "whowhen-pro":
            return framework not in WITHOUT_WHO
        return len(self._speakers[framework]) > 1

    def _enter(self, entry: CorpusEntry) -> None:
        trace = entry.trace
        if trace.id in self.items:
            self.bad_rows.append(BadRow(entry.place, trace.id, "an earlier row has the same id"))
            return
        images = [[*map(digest_bytes, holder.images)] for holder in (trace, *trace.steps)]
        steps = [step.model_dump(exclude={"images"}) for step in trace.steps]
        where = trace.benchmark, "image_gui" if trace.modality == "gui" else trace.modality, entry.framework
        prompts = [trace.prompts] if trace.prompts else []
        fingerprint = digest(
            where, trace.question, trace.reference_answer, steps, images, entry.coordinates, entry.truth, *prompts
        )
        self.items[trace.id] = TraceSummary(
            trace.id, entry.place, fingerprint, *where, any(images), bool(trace.reference_answer), entry.origin
        )
        people = people_in(trace.steps, trace.prompts)
        self._speakers[entry.framework] |= {step.speaker for step in trace.steps}.difference(people)

    def _with_origin(self, result: JudgeResult) -> JudgeResult:
        """An old result opens as injected, also where its trace is a log that people labelled."""
        notes = result.warmstart and result.warmstart.model_copy(update={"origin": self.items[result.trace_id].origin})
        return result.model_copy(update={"warmstart": notes})

    def _is_of_this_data(self, result: JudgeResult) -> bool:
        item = self.items.get(result.trace_id)
        return item is not None and (result.warmstart is None or result.warmstart.fingerprint == item.fingerprint)

    def _is_current(self, result: JudgeResult) -> bool:
        return result.warmstart is not None and result.warmstart.setup == self.setup and self._is_of_this_data(result)

    def _is_final(self, result: JudgeResult) -> bool:
        """Only a `max_tokens` of the user's own has a reply that was cut off paid for again."""
        limit = result.warmstart and result.warmstart.cut_off_at
        return not result.error and not (limit and limit < (self.settings.max_tokens or 0))

    def _refuse_mixing(self, folder: Path) -> None:
        fix = "Name another --out, or remove that folder: its replies stay in the journal, and are not paid for again."
        for result in read_results(folder):
            if (notes := result.warmstart) is None:
                if folder == self.folder:
                    raise InputError(f"The official harness wrote {folder}, with other prompts. Name another --out.")
            elif result.error:
                continue
            elif not self._is_of_this_data(result):
                if self.corpus.lost and result.trace_id not in self.items:
                    self.corpus.refuse(self.bad_rows[0])
                raise InputError(
                    f"{folder} holds results of another dataset: {self.corpus.root} lacks the trace "
                    f"{result.trace_id}, or holds it in another form, as an export does. {fix}"
                )
            elif folder == self.folder and notes.setup != self.setup:
                made = f"by {notes.setup.model}" if notes.setup.model != self.setup.model else "with other prompts"
                raise InputError(f"{folder} holds results that were made {made}. {fix}")

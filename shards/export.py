"""Traces in other people's formats, or a copy of the dataset itself."""

from collections import Counter
from importlib import import_module
from pathlib import Path

import yaml
from pydantic import Field, TypeAdapter, ValidationError

from ..core.errors import InputError, log, unknown
from ..core.records import Record
from ..core.settings_files import Name
from ..core.text import render
from ..taxonomy.modes import Taxonomy
from .export_destination import MANIFEST, MANIFEST_FORMAT, destination, listing
from .formats import FORMATS
from .formats.helpers import ExportContext, Traces
from .formats.restricted_tasks import restricted_benchmarks
from .formats.whowhen_pro.release import FrameworkFallback
from .schema import Trace

_NOTICE = Path(__file__).parent / "templates" / "export_notice.jinja"
_SPLIT_NAME = TypeAdapter(Name)


class Exported(Record):
    """What an export wrote, as its manifest has it."""

    count: int
    splits: dict[str, int]
    """The number of traces in each."""
    unshareable: dict[str, int]
    """The number of traces from each benchmark that forbids resharing."""
    fallbacks: list[FrameworkFallback]
    restricted: list[str] = Field(default_factory=list)
    """For `parquet`: the benchmarks that are gated or forbid resharing, and whose tasks are in store.zip."""


def export(traces: Traces, format: str, to: Path | str, context: ExportContext) -> Exported:
    """Write the traces one at a time, and put them at `to` only when all are written."""
    if format not in FORMATS:
        raise InputError(unknown("format", format, FORMATS))
    write, tally = import_module(f".formats.{FORMATS[format]}", __package__).write, _Counts(context.taxonomy)
    with destination(to) as folder:
        fallbacks = write(map(tally.admit, traces), folder, context) or []
        if not tally.ids:
            raise InputError("There are no traces to export. Generate some first.")
        done = Exported(
            count=len(tally.ids),
            splits=tally.splits,
            unshareable=tally.unshareable,
            fallbacks=fallbacks,
            restricted=restricted_benchmarks(context.dataset.out) if format == "parquet" and context.dataset else [],
        )
        _give_notice(done, folder)
        manifest = {"format": MANIFEST_FORMAT.version, "export": format, **done.model_dump(), **listing(folder)}
        (folder / MANIFEST).write_text(yaml.safe_dump(manifest, sort_keys=False), encoding="utf-8")
    return done


def _give_notice(done: Exported, folder: Path) -> None:
    """Before anything is uploaded, while Ctrl-C can still prevent it."""
    if counts := ", ".join(f"{count} of the traces are from {name}" for name, count in done.unshareable.items()):
        log.warning(f"{counts}, which forbid{'s' * (len(done.unshareable) == 1)} resharing. Do not publish those.")
    if done.restricted:
        log.warning(
            f"store.zip holds the questions and answers of {', '.join(done.restricted)}: gated, or not to be "
            "reshared. Do not publish this copy as it is. NOTICE.md says what to remove."
        )
    if done.unshareable or done.restricted:
        notice = render(_NOTICE, unshareable=done.unshareable, restricted=done.restricted, total=done.count)
        (folder / "NOTICE.md").write_text(notice + "\n", encoding="utf-8")


class _Counts:
    """Counts the traces on their way to a writer, and refuses those that no format can hold."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self.codes = [mode.code for mode in taxonomy.modes]
        self.ids: set[str] = set()
        self.splits: Counter[str] = Counter()
        self.unshareable: Counter[str] = Counter()

    def admit(self, pair: tuple[str, Trace]) -> tuple[str, Trace]:
        split, trace = pair
        try:
            _SPLIT_NAME.validate_python(split)
        except ValidationError:
            raise InputError(f"The split {split!r} cannot name a file. Use letters, digits, '_' and '-'.") from None
        if not trace.mode:
            raise InputError(
                f"Trace {trace.id} has no mode, and every format needs one. Export traces that have modes."
            )
        if trace.mode not in self.codes:
            raise InputError(
                f"Trace {trace.id} has the mode {trace.mode}, which the taxonomy lacks. "
                "Export with the taxonomy that the traces were made with."
            )
        if not trace.id or trace.id in self.ids:
            raise InputError(f"The trace id {trace.id!r} is empty or appears twice. Give each trace its own.")
        self.ids.add(trace.id)
        self.splits[split] += 1
        if not trace.shareable:
            self.unshareable[trace.benchmark] += 1
        return pair

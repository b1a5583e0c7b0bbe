"""Traces in other people's formats, or a copy of the dataset itself."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import yaml
from pydantic import Field, TypeAdapter, ValidationError

from ..core.errors import InputError, log, unknown
from ..core.records import Record
from ..core.settings_files import Name
from ..core.text import render
from .dataset import PARTS
from .export_destination import MANIFEST, MANIFEST_FORMAT, destination, listing
from .formats import FORMATS
from .formats.helpers import ExportContext, Traces
from .formats.restricted_tasks import restricted_benchmarks
from .formats.whowhen_pro.release import FrameworkFallback
from .publishing import dataset_card
from .releasing.checksums import CHECKSUMS, write_checksums
from .schema import SeedRow, Trace

_NOTICE = Path(__file__).parent / "templates" / "export_notice.jinja"
_SPLIT_NAME = TypeAdapter(Name)
_OF_ORIGINS = {"origins", "without_mode"}
_KEEP_THEM = "`whowhen` and `atif` hold such traces. A run's natural traces get a mode from `models.checker`."


class Exported(Record):
    """What an export wrote, as its manifest has it."""

    count: int
    splits: dict[str, int]
    """The number of traces in each."""
    origins: dict[str, int] = Field(default_factory=dict)
    """The number of `injected` and of `natural` traces."""
    without_mode: int = 0
    """The traces that were left out, since they have no mode and the format needs one."""
    left_out: dict[str, int] = Field(default_factory=dict)
    """The other traces that the format cannot hold, by reason."""
    unshareable: dict[str, int]
    """The number of traces from each benchmark that forbids resharing."""
    seeds: int = 0
    """The passing runs that `with_seeds` added. They are in no other count."""
    unshareable_seeds: dict[str, int] = Field(default_factory=dict)
    fallbacks: list[FrameworkFallback]
    restricted: list[str] = Field(default_factory=list)
    """For `parquet`: the benchmarks that are gated or forbid resharing, and whose tasks are in store.zip."""
    version: str | None = None
    inputs: dict[str, dict[str, int]] = Field(default_factory=dict)
    """For a merge: the number of traces from each input, by split."""
    repeats: int = 0
    """The traces that were in more than one input, and were written once."""
    withheld: dict[str, int] = Field(default_factory=dict)
    """By split, the traces that were written with no label. They are in `count`, and not in `origins`."""

    def unused_fields(self) -> set[str]:
        """Those that a manifest and `--json` have only where they say something."""
        rare = "left_out", "seeds", "unshareable_seeds", "version", "inputs", "repeats", "withheld", "answers"
        return {name for name, value in self if name in rare and not value}


class MergeHooks(NamedTuple):
    """What a merge adds to an export."""

    input_of: Mapping[str, str]
    """By trace id."""
    repeats: int
    write: Callable[[Traces, Path, ExportContext], None] | None
    """In the place of the format's own."""
    finish: Callable[[Path, Exported], None]
    """Adds the last files, before any is in place."""


def check_options(format: str, version: str | None, *, with_seeds: bool) -> None:
    if format not in FORMATS:
        raise InputError(unknown("format", format, FORMATS))
    if with_seeds and format != "sft":
        raise InputError(f"--with-seeds adds passing runs to `sft`, and {format} has no place for them. Leave it out.")
    if version is not None and not (
        isinstance(version, str) and re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,63}", version)
    ):
        raise InputError(
            f"--version is {version!r}. Give text such as 1.0.0, of letters, digits, '.', '_', '+' and '-'."
        )


def export(
    traces: Traces, format: str, to: Path | str, context: ExportContext, merge: MergeHooks | None = None
) -> Exported:
    """Write the traces one at a time, and put them at `to` only when all are written."""
    check_options(format, context.version, with_seeds=context.with_seeds)
    writer = import_module(f".formats.{FORMATS[format]}", __package__)
    tally = _Counts(context, needs_mode=getattr(writer, "NEEDS_MODE", False))
    context = context._replace(on_left_out=tally.leave_out, on_seed=tally.add_seed)
    with destination(to) as folder:
        fallbacks = ((merge and merge.write) or writer.write)(filter(tally.admit, traces), folder, context) or []
        if tally.left_out and not tally.ids:
            raise InputError(f"No trace can be written as {format}, since {', or since '.join(tally.left_out)}.")
        if tally.without_mode and not tally.ids:
            raise InputError(f"None of the {tally.without_mode} traces has a mode, which {format} needs. {_KEEP_THEM}")
        if not tally.ids:
            raise InputError("There are no traces to export. Generate some first.")
        done = Exported(
            count=len(tally.ids),
            splits=+tally.splits,
            origins=dict(sorted((+tally.origins).items())),
            without_mode=tally.without_mode,
            left_out=tally.left_out,
            unshareable=+tally.unshareable,
            seeds=tally.seeds,
            unshareable_seeds=+tally.unshareable_seeds,
            fallbacks=fallbacks,
            restricted=restricted_benchmarks(context.dataset.out if context.dataset else folder)
            if format == "parquet"
            else [],
            version=context.version,
            inputs=tally.by_input(merge.input_of) if merge else {},
            repeats=merge.repeats if merge else 0,
            withheld={split: count for split, count in tally.splits.items() if split in context.withheld},
        )
        _give_notice(done, folder)
        if merge:
            merge.finish(folder, done)
        if done.version:
            if (card := folder / "README.md").exists():
                dataset_card.stamp(card, done.version)
            (folder / CHECKSUMS).touch()  # The manifest lists its name, and it lists the manifest.
        # With injected traces alone, the manifest has nothing to say of origins.
        unsaid = set() if "natural" in done.origins or done.without_mode else _OF_ORIGINS
        said = done.model_dump(exclude=unsaid | done.unused_fields())
        manifest = {"format": MANIFEST_FORMAT.version, "export": format, **said, **listing(folder)}
        (folder / MANIFEST).write_text(yaml.safe_dump(manifest, sort_keys=False), encoding="utf-8")
        if done.version:
            write_checksums(folder)
    if done.without_mode:
        log.warning(f"Left out {done.without_mode} trace(s) with no mode, which {format} needs. {_KEEP_THEM}")
    for reason, count in done.left_out.items():
        log.warning(f"Left out {count} trace(s), since {reason}.")
    return done


def _give_notice(done: Exported, folder: Path) -> None:
    """Before anything is uploaded, while Ctrl-C can still prevent it."""
    if counts := ", ".join(f"{count} of the traces are from {name}" for name, count in done.unshareable.items()):
        log.warning(f"{counts}, which forbid{'s' * (len(done.unshareable) == 1)} resharing. Do not publish those.")
    for name, count in done.unshareable_seeds.items():
        log.warning(f"{count} of the passing runs are from {name}, which forbids resharing. Do not publish those.")
    if done.restricted:
        log.warning(
            f"store.zip holds the questions and answers of {', '.join(done.restricted)}: gated, or not to be "
            "reshared. Do not publish this copy as it is. NOTICE.md says what to remove."
        )
    if done.unshareable or done.unshareable_seeds or done.restricted:
        notice = render(
            _NOTICE,
            unshareable=done.unshareable,
            unshareable_seeds=done.unshareable_seeds,
            restricted=done.restricted,
            parts=(folder / PARTS).exists(),
            total=done.count,
        )
        (folder / "NOTICE.md").write_text(notice + "\n", encoding="utf-8")


class _Counts:
    """Counts the traces on their way to a writer, and refuses those that no format can hold."""

    def __init__(self, context: ExportContext, *, needs_mode: bool) -> None:
        self._context, self._needs_mode = context, needs_mode
        self.codes = [mode.code for mode in context.taxonomy.modes]
        self.without_mode = 0
        self.origins: Counter[str] = Counter()
        self.ids: dict[str, str] = {}
        """Each with its split."""
        self.left_out: Counter[str] = Counter()
        self.splits: Counter[str] = Counter()
        self.unshareable: Counter[str] = Counter()
        self.seeds = 0
        self.unshareable_seeds: Counter[str] = Counter()

    def add_seed(self, seed: SeedRow) -> None:
        self.seeds += 1
        self.unshareable_seeds[seed.benchmark] += not seed.shareable

    def admit(self, pair: tuple[str, Trace]) -> bool:
        split, trace = pair
        try:
            _SPLIT_NAME.validate_python(split)
        except ValidationError:
            raise InputError(f"The split {split!r} cannot name a file. Use letters, digits, '_' and '-'.") from None
        if self._needs_mode and not trace.mode:
            self.without_mode += 1
            return False
        if trace.mode and trace.mode not in self.codes:
            raise InputError(
                f"Trace {trace.id} has the mode {trace.mode}, which the taxonomy lacks. "
                "Export with the taxonomy that the traces were made with."
            )
        if not trace.id or trace.id in self.ids:
            raise InputError(f"The trace id {trace.id!r} is empty or appears twice. Give each trace its own.")
        self.ids[trace.id] = split
        self.splits[split] += 1
        self.origins[self._context.origin(trace)] += split not in self._context.withheld
        if not trace.shareable:
            self.unshareable[trace.benchmark] += 1
        return True

    def by_input(self, input_of: Mapping[str, str]) -> dict[str, dict[str, int]]:
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for trace_id, name in input_of.items():
            if split := self.ids.get(trace_id):
                counts[name][split] += 1
        return {name: dict(sorted(own.items())) for name, own in counts.items()}

    def leave_out(self, trace: Trace, reason: str) -> None:
        """Takes back what `admit` counted."""
        self.splits[self.ids.pop(trace.id)] -= 1
        self.origins[self._context.origin(trace)] -= 1
        self.unshareable[trace.benchmark] -= not trace.shareable
        self.left_out[reason.rstrip(".")] += 1

"""`export`: the traces of any DATA in another format, with or without those that are flagged."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from ..audit.checks.flags import current_flags
from ..audit.checks.integrity import Flag
from ..core.errors import InputError, WarmstartError, log
from ..shards.corpus import NOTES, Corpus
from ..shards.export import Exported, export
from ..shards.export_destination import check_apart
from ..shards.formats.entry_origin import origin_in
from ..shards.formats.helpers import ExportContext
from ..shards.schema import Trace


class Export(Exported):
    """What an export wrote, and what it left out."""

    dropped: int = 0
    flags: list[Flag] = Field(default_factory=list)
    """Why each dropped trace was dropped."""


def export_data(
    corpus: Corpus, format: str, to: Path | str, *, drop_flagged: bool, notes: Path | None, with_seeds: bool = False
) -> Export:
    if notes and not (drop_flagged and notes.is_dir()):
        raise InputError("--notes goes with --drop-flagged, and names a folder that `audit` or `review` wrote to.")
    check_apart(corpus.root, to)
    dataset, natural = corpus.dataset, set[str]()
    context = ExportContext(
        corpus.taxonomy, dataset.manifest.export_as if dataset else {}, dataset, natural, with_seeds
    )
    flags = current_flags(corpus, notes or corpus.root / NOTES) if drop_flagged else []
    flagged = {flag.place for flag in flags}

    def traces() -> Iterator[tuple[str, Trace]]:
        """A row that cannot be read is among the flagged ones."""
        for entry in corpus.entries((lambda _: None) if drop_flagged else corpus.refuse):
            if entry.place not in flagged:
                if origin_in(entry) == "natural":
                    natural.add(entry.trace.id)
                yield entry.split or "train", entry.trace

    if flagged and next(traces(), None) is None:
        raise WarmstartError("Every trace is flagged, so nothing was exported. `warmstart audit` shows why.")
    done = export(traces(), format.casefold(), to, context)
    for fallback in done.fallbacks:
        log.warning(str(fallback))
    return Export(**dict(done), dropped=len(flagged), flags=flags)

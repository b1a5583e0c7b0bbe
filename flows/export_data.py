"""`export`: the traces of one DATA or several in another format, with or without those that are flagged."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import Field

from ..audit.checks.flags import current_flags
from ..audit.checks.integrity import Flag
from ..core.errors import InputError, WarmstartError, log
from ..shards.corpus import NOTES, Corpus, CorpusEntry
from ..shards.export import Exported, export
from ..shards.export_destination import check_apart, local_folder
from ..shards.formats.helpers import ExportContext
from ..shards.releasing.merge_inputs import MergeInput
from ..shards.releasing.withheld_rows import withheld_runs
from ..shards.releasing.write_release import ReleaseOptions, write_release
from ..shards.schema import Trace

_NEEDS_STORE = ("parquet", "preference")


class Export(Exported):
    """What an export wrote, and what it left out."""

    answers: str | None = None
    """The folder with the answers to a public release."""
    dropped: int = 0
    flags: list[Flag] = Field(default_factory=list)
    """Why each dropped trace was dropped."""


def export_data(
    given: Sequence[tuple[Corpus, Path | None]], to: Path | str, options: ReleaseOptions, *, drop_flagged: bool
) -> Export:
    """Each DATA comes with the folder of its notes, if the user named one."""
    options.check()
    inputs, flags = list[MergeInput](), list[Flag]()
    for corpus, notes in given:
        if notes and not (drop_flagged and notes.is_dir()):
            raise InputError("--notes goes with --drop-flagged, and names a folder that `audit` or `review` wrote to.")
        if corpus.dataset and options.format in _NEEDS_STORE:
            corpus.dataset.require_store(f"`{options.format}`")
        for folder in filter(None, (to, options.answers)):
            check_apart(corpus.root, folder)
        flags += (own := current_flags(corpus, notes or corpus.root / NOTES) if drop_flagged else [])
        inputs.append(MergeInput(corpus, {flag.place for flag in own}, keeps_options=options.format == "whowhen-pro"))
    if flags and not any(next(_unflagged(each), None) for each in inputs):
        raise WarmstartError("Every trace is flagged, so nothing was exported. `warmstart audit` shows why.")
    manifests = [each.corpus.dataset.manifest for each in inputs if each.corpus.dataset]
    # A release that is only copied stays as it is. Any other format needs its runs told apart.
    if len(inputs) > 1 or options.answers or (options.format != "parquet" and any(each.parts for each in manifests)):
        done = write_release(inputs, to, options)
    else:
        done = _export_one(inputs[0], to, options)
    for fallback in done.fallbacks:
        log.warning(str(fallback))
    answers = options.answers and str(options.answers)
    return Export(**dict(done), answers=answers, dropped=sum(len(each.flagged) for each in inputs), flags=flags)


def answers_folder(to: Path | str, named: Path | str | None, *, public: bool) -> Path | None:
    """Never within the release, so that no upload of its folder carries them along."""
    if not public:
        if named is not None:
            raise InputError("--answers goes with --public, and names the folder for the labels of the test split.")
        return None
    release = (folder := local_folder(to)) and Path(os.path.realpath(folder))
    beside = release and release.parent / f"{release.name}-answers"
    if (answers := beside if named is None else local_folder(named)) is None:
        raise InputError("The answers to a public release stay on this machine. Name a folder for them with --answers.")
    real = Path(os.path.realpath(answers))
    if release and (real.is_relative_to(release) or release.is_relative_to(real)):
        raise InputError(f"The answers in {answers} must lie apart from the release in {to}. Give --answers another.")
    return answers


def _export_one(given: MergeInput, to: Path | str, options: ReleaseOptions) -> Exported:
    dataset, natural, choices = given.corpus.dataset, set[str](), dict[str, dict[str, str]]()
    export_as, withheld = (dataset.manifest.export_as, dataset.manifest.withheld) if dataset else ({}, {})
    context = ExportContext(given.corpus.taxonomy, export_as, dataset, natural, options.with_seeds)
    context = context._replace(version=options.version, withheld=withheld, options=choices)

    def traces() -> Iterator[tuple[str, Trace]]:
        for entry in _unflagged(given):
            if entry.origin == "natural":
                natural.add(entry.trace.id)
            choices[entry.trace.id] = entry.options
            yield entry.split or "train", entry.trace
        yield from withheld_runs(dataset) if dataset else ()

    return export(traces(), options.format, to, context)


def _unflagged(given: MergeInput) -> Iterator[CorpusEntry]:
    return (entry for entry in given.entries() if entry.place not in given.flagged)

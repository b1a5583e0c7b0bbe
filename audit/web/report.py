"""An audit as one HTML page, which loads nothing and runs nothing."""

import io
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from ...agents.gui.pointer import pixels_of, pointer_of
from ...agents.step_text import TAGGED_REPLY, step_text
from ...core.step import Step
from ...core.text import Json, shorten, visible
from ...injector.outcomes import KEPT, OUTCOMES
from ...injector.step_facts import position
from ...models.image_scaling import BROKEN, FORMATS
from ...shards.corpus import Corpus, RowLocation
from ...shards.formats.helpers import encoded
from ..checks.baseline import CHARACTERS, SPREADS, STEPS
from ..checks.integrity import CHECKS
from ..checks.named_traces import LINKED, Suspect
from ..checks.origin_probe import ALIKE
from ..checks.shortcuts import GAP_NAMES, TOO_FEW, TraceOutline
from ..examine import Audit

KINDS = {
    "warmstart": "A warmstart run",
    "whowhen-pro": "A Who&When Pro release",
    "whowhen": "Who&When logs",
    "logs": "Labelled logs",
}
EXCERPT = 600
CLOSE_UP = (480, 200)
"""Pixels around a click. A thumbnail is too small to tell one row from the next."""
LISTED = 200
"""The most flags, comments or retested labels that the page lists."""
LINKED_PAGE = "suspects.html"
"""The file beside the report in which its links lead to their traces."""


def linked_traces(found: Audit) -> list[RowLocation]:
    """The rows that `LINKED_PAGE` must hold. All can be read and may be shared, and no two have one id."""
    return [*found.linked.values()]


def report(corpus: Corpus, found: Audit, outlines: Sequence[TraceOutline]) -> str:
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"n": "{:,}".format, "pct": "{:.0%}".format, "at": "{:.2%}".format, "shorten": shorten}
    # Every second piece was in backticks.
    pages.filters["pieces"] = lambda text: text.split("`")
    pages.filters["of"] = lambda key, shares: shares[key]
    pages.filters["encoded"] = partial(quote, safe="")
    expected: Counter[int] = Counter()
    for steps, count in Counter(len(each.speakers) for each in outlines).items():
        for step in range(steps):
            expected[position(step, steps)] += count / steps  # pyright: ignore[reportArgumentType]
    others = (length for each in outlines for step, length in enumerate(each.lengths) if step != each.when)
    fifths = [1, 2, 3, 4, 5]
    page = pages.get_template("report.html").render(
        found=found,
        name=corpus.root.resolve().name,
        kind=KINDS[found.kind],
        systems=sorted(found.systems.items(), key=lambda item: -(item[1].shortcuts["text_probe"] or -1)),
        mode_names={mode.code: mode.name for mode in corpus.taxonomy.modes},
        positions=_shares(fifths, (position(each.when, len(each.speakers)) for each in outlines)),
        expected=[expected[fifth] / max(len(outlines), 1) for fifth in fifths],
        steps=_shares([*STEPS], (len(each.speakers) for each in outlines)),
        labelled=_shares([*CHARACTERS], (each.lengths[each.when] for each in outlines)),
        others=_shares([*CHARACTERS], others),
        suspects=[_shown(corpus, found, suspect) for suspect in found.suspects],
        ALIKE=ALIKE,
        CHARACTERS=CHARACTERS,
        CHECKS=CHECKS,
        KEPT=KEPT,
        LINKED=LINKED,
        LINKED_PAGE=LINKED_PAGE,
        LISTED=LISTED,
        NAMES=GAP_NAMES,
        OUTCOMES=OUTCOMES,
        SPREADS=SPREADS,
        STEPS=STEPS,
        TOO_FEW=TOO_FEW,
    )
    return visible(page)


def _shares(starts: list[int], values: Iterable[int]) -> list[float]:
    counts = Counter(bisect_right(starts, value) - 1 for value in values)
    return [counts[number] / max(counts.total(), 1) for number in range(len(starts))]


def _shown(corpus: Corpus, found: Audit, suspect: Suspect) -> Json:
    entry = corpus.entry(suspect.place)
    trace, system = entry.trace, found.systems[entry.trace.system]
    step, probed = trace.steps[trace.when], system.intervals.get("text_probe")
    words = sorted(system.words if probed and probed.beats_chance else (), key=len, reverse=True)
    pattern = "|".join(r"\W+".join(map(re.escape, word.split())) for word in words)
    text = shorten(step_text(step, TAGGED_REPLY), EXCERPT)
    decoys = trace.provenance.decoy_steps if trace.provenance else []
    # The middle one of a set, since a clip often opens on black.
    sets = (step.images, trace.images, *(each.images for each in trace.steps))
    images = (each[len(each) // 2] for each in sets if each)
    return {
        "trace": trace,
        "reasons": suspect.reasons,
        "coordinate": entry.coordinates[trace.when],
        "decoys": [shown for number, shown in enumerate(entry.coordinates) if number in decoys],
        # Every second piece is a word of the probe's.
        "pieces": re.split(rf"\b({pattern})\b", text, flags=re.IGNORECASE) if words else [text],
        "original": trace.provenance and shorten(step_text(trace.provenance.original, TAGGED_REPLY), EXCERPT),
        "thumbnail": next(filter(None, map(_thumbnail, images)), None),
        "close_up": _close_up(step),
        "good_close_up": trace.provenance and _close_up(trace.provenance.original),
    }


def _close_up(step: Step) -> Json | None:
    if not (pointer := pointer_of(step)) or (screen := pixels_of(step.images[0])) is None:
        return None
    left, top, *_ = box = pointer.window(*CLOSE_UP)
    part = screen.crop(box)
    return {"image": _jpeg(part), "view": (left, top, *part.size), "pointer": pointer}


def _thumbnail(data: bytes) -> str | None:
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            image.thumbnail((320, 320))
            small = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    except (*BROKEN, ValueError):
        return None
    return _jpeg(small)


def _jpeg(image: Image.Image) -> str:
    image.convert("RGB").save(buffer := io.BytesIO(), "JPEG", quality=80)
    return encoded(buffer.getvalue())

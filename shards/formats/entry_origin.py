"""Whether the error of a trace in any DATA was injected, or is the agent's own."""

from ..corpus import CorpusEntry
from ..schema import Origin


def origin_in(entry: CorpusEntry) -> Origin:
    """A run of ours says so in its provenance, and a release beside its label. People's labels are of natural ones."""
    if made := entry.trace.provenance:
        return made.origin
    return "injected" if entry.injected and entry.truth.get("origin") != "natural" else "natural"

"""Datasets and a running server, for the tests of `review`."""

import threading
from contextlib import contextmanager

from warmstart.audit.web.labelling_session import session_for
from warmstart.audit.web.page_server import PageServer
from warmstart.core.store import Store
from warmstart.shards.corpus import Corpus
from warmstart.shards.dataset import Manifest, TraceIndex
from warmstart.shards.funnel import Funnel
from warmstart.shards.parquet_files import write_shards
from warmstart.shards.schema import Trace
from warmstart.taxonomy.modes import Taxonomy


def write_run(out, traces):
    """A run's OUT, without the seconds that generating one takes."""
    kinds = {name: field.annotation for name, field in Funnel.model_fields.items()}
    funnel = Funnel(**{name: kind() if callable(kind) else None for name, kind in kinds.items()})
    index = Store(out / "store").put_record_blob(TraceIndex(taxonomy=Taxonomy.load(), attempts={}))
    manifest = Manifest(recipe={}, packages={}, traces={}, export_as={}, funnel=funnel, index=index)
    (out / "manifest.json").write_bytes(manifest.to_file())
    write_shards(out / "data", "train", Trace, traces)
    return out


@contextmanager
def serving(data, notes, reviewer="ann", size=50, port=0):
    with PageServer(session_for(Corpus(data, needs_labels=False), notes, reviewer, size), port) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)

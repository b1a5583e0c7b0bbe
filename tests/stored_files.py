"""Every file under a folder with its archives opened, so that a search for a leak or a copy misses none."""

import io
import sqlite3
import zipfile
import zlib
from contextlib import closing


def files_in(folder):
    """Contents by name. An archive's members come under its name."""
    paths = filter(lambda path: path.is_file(), sorted(folder.rglob("*")))
    return dict(pair for path in paths for pair in _opened(path.relative_to(folder).as_posix(), path.read_bytes()))


def _opened(name, data):
    if name.endswith(".zip"):
        with zipfile.ZipFile(io.BytesIO(data)) as packed:
            for member in packed.namelist():
                yield from _opened(f"{name}/{member}", packed.read(member))
    elif name.endswith((".sqlar", ".sqlar.spare")):
        with closing(sqlite3.connect(":memory:")) as pack:
            pack.deserialize(data)
            for member, size, held in pack.execute("SELECT name, sz, data FROM sqlar"):
                yield f"{name}/{member}", held if len(held) == size else zlib.decompress(held)
    else:
        yield name, data

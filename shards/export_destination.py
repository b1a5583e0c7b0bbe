"""Where an export goes: a folder, or any fsspec URL. It replaces an earlier export, and never the user's own files."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from ..core.errors import InputError
from ..core.files import exchange, exclusive, hash_of
from ..core.interrupts import interrupt_deferred
from ..core.migrations import StoredFormat
from ..core.records import digest
from ..core.text import Json
from .dataset import PACKED_STORE
from .releasing.checksums import CHECKSUMS

MANIFEST = "warmstart-export.yaml"
"""Not JSON, since readers of three of the formats take every JSON file for a trace."""

MANIFEST_FORMAT = StoredFormat()
_SCRATCH = ".warmstart-partial"
_KEPT = ".gitattributes"
_NOBODYS = (MANIFEST, _SCRATCH, ".DS_Store", _KEPT)
_UPLOADING = "uploading"
_ANOTHER = "Give --to another folder, or delete this one if nothing in it is needed any more."
_RUN_FOLDERS = ("data", "seeds", "attempts", "cards", "store", "audit", "profiles", "parts")


def local_folder(to: Path | str) -> Path | None:
    """None for a URL that is not on this machine."""
    scheme, found, path = str(to).partition("://")
    if found and scheme not in ("file", "local"):
        return None
    return Path(os.path.expanduser(path if found else to))  # noqa: PTH111 (it leaves `~nobody` as it is)


def destination(to: Path | str) -> AbstractContextManager[Path]:
    """Yields a local folder to fill, and then puts its contents at `to`."""
    return _uploading(str(to)) if (folder := local_folder(to)) is None else _replacing(folder)


def listing(folder: Path) -> Json:
    """Digests of the files' names and bytes, by which an export is known to hold nothing of the user's."""
    return {"files": digest(_names_in(folder)), "contents": _contents(folder)}


def check_apart(data: Path, to: Path | str) -> None:
    """Refuse a destination that holds DATA, or lies where a command looks for the files of DATA or of any run."""
    if (folder := local_folder(to)) is None:
        return
    folder, root = Path(os.path.realpath(folder)), data.resolve()
    fix = "Give --to a new folder outside it."
    if root.is_relative_to(folder):
        raise InputError(f"Cannot export to {to}: that would replace {data}, which is being exported. {fix}")
    for above in folder.parents:
        ours = above == root or (above / "store" / "campaign").is_dir()
        if ours and (part := folder.relative_to(above).parts[0]).casefold() in (*_RUN_FOLDERS, "video_assets"):
            raise InputError(f"Cannot export to {to}: {part}/ is part of the dataset in {above}. {fix}")


def was_cut_short(folder: Path) -> bool:
    """Whether an export was killed while it moved its files in one by one."""
    return (folder / _SCRATCH / "moving").exists()


@contextmanager
def _replacing(named: Path) -> Iterator[Path]:
    """The new folder is made beside `to` and swapped with it, so a kill leaves the old export or the new one."""
    to = Path(os.path.realpath(named))

    def check() -> None:
        if to.exists() and not to.is_dir():
            raise OSError("it is a file")
        manifest = to / MANIFEST
        said = _check_replaceable(named, _names_in(to), manifest.read_bytes() if manifest.is_file() else None)
        if "contents" in said and said["contents"] != _contents(to):
            raise InputError(
                f"A file in {named} was edited since it was exported, and a new export would replace it. {_ANOTHER}"
            )

    try:
        stays = to.exists() and (Path.cwd().is_relative_to(to) or to.is_mount() or not os.access(to.parent, os.W_OK))
        scratch = to / _SCRATCH if stays else to.with_name(f".{to.name[:60]}{_SCRATCH}")
        with exclusive(scratch / "lock", named, "--to"):
            try:
                _finish_moving(to)
                check()
                shutil.rmtree(new := scratch / "new", ignore_errors=True)
                new.mkdir()
                yield new
                check()
                with interrupt_deferred():
                    if stays or not _swapped(new, to):
                        _move_in(new, to)
            finally:
                if not (stays and was_cut_short(to)):
                    with interrupt_deferred():
                        shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise InputError(f"Cannot export to {named}: {error}. Give --to a folder that you can write to.") from None


def _swapped(new: Path, to: Path) -> bool:
    """Put `new` at `to` in one step. False where the file system cannot, as NFS cannot."""
    if not to.exists():
        new.rename(to)
        return True
    shutil.copymode(to, new)
    if (to / _KEPT).is_file():
        shutil.copy2(to / _KEPT, new)
    with suppress(OSError):
        new.rename(to)  # It succeeds if `to` is empty.
        return True
    return exchange(new, to)


def _move_in(new: Path, to: Path) -> None:
    """For a folder that must stay, such as a mount or the user's cwd. The next export ends what a kill cuts short."""
    scratch = to / _SCRATCH
    if new.parent != scratch:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        shutil.move(new, scratch)
    leaving = [path.name for path in to.iterdir() if path.name not in (_SCRATCH, _KEPT)]
    shutil.rmtree(scratch / "old", ignore_errors=True)
    (scratch / "old").mkdir()
    (scratch / "leaving").write_text(yaml.safe_dump(leaving), encoding="utf-8")
    (scratch / "leaving").rename(scratch / "moving")
    _finish_moving(to)
    shutil.rmtree(scratch)


def _finish_moving(to: Path) -> None:
    """The manifest leaves first and arrives last, so it is never beside a partial export."""
    if not was_cut_short(to):
        return
    moving, old, new = (to / _SCRATCH / name for name in ("moving", "old", "new"))
    leaving = yaml.safe_load(moving.read_bytes())
    for path in sorted(to.iterdir(), key=lambda path: path.name != MANIFEST):
        if path.name in leaving and not (old / path.name).exists():
            path.rename(old / path.name)
    for path in sorted(new.iterdir(), key=lambda path: path.name == MANIFEST):
        path.rename(to / path.name)
    moving.unlink()
    shutil.rmtree(old)


@contextmanager
def _uploading(url: str) -> Iterator[Path]:
    import fsspec

    with _blaming(url):
        system: Any
        system, root = fsspec.url_to_fs(url)
        root = root.rstrip("/")
        _replaceable_names(url, system, root)
    with tempfile.TemporaryDirectory() as scratch:
        yield (folder := Path(scratch))
        with _blaming(url):
            old = _replaceable_names(url, system, root)
            in_repository = system.protocol == "hf" and not root.startswith("buckets/")
            (_commit if in_repository else _put)(system, root, folder, old)


def _replaceable_names(url: str, system: Any, root: str) -> list[str]:
    system.invalidate_cache()
    names, manifest = _names(PurePosixPath(path).relative_to(root) for path in system.find(root)), f"{root}/{MANIFEST}"
    _check_replaceable(url, names, system.cat_file(manifest) if system.exists(manifest) else None)
    return names


def _commit(system: Any, root: str, folder: Path, old: list[str]) -> None:
    """One commit is all or nothing, and the Hub limits how many an account may make in an hour."""
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    at, names = system.resolve_path(root), [*_names_in(folder), MANIFEST]
    inside = PurePosixPath(at.path_in_repo)
    HfApi(endpoint=system.endpoint, token=system.token).create_commit(
        at.repo_id,
        [
            *(CommitOperationDelete(str(inside / name)) for name in sorted(set(old) - set(names))),
            *(CommitOperationAdd(str(inside / name), folder / name) for name in names),
        ],
        commit_message="Export traces from warmstart",
        repo_type=at.repo_type,
        revision=at.revision,
    )
    system.invalidate_cache()


def _put(system: Any, root: str, folder: Path, old: list[str]) -> None:
    """A bucket cannot swap folders. All is uploaded aside, and the manifest says `uploading` while it is moved in."""
    aside, names, manifest = f"{root}/{_SCRATCH}", _names_in(folder), f"{root}/{MANIFEST}"
    whole = (folder / MANIFEST).read_bytes()
    (folder / MANIFEST).unlink()
    system.makedirs(aside, exist_ok=True)
    system.put(f"{folder}/", f"{aside}/", recursive=True)
    with interrupt_deferred():
        unfinished = {"format": MANIFEST_FORMAT.version, "files": _UPLOADING, "names": sorted({*old, *names})}
        system.pipe_file(manifest, yaml.safe_dump(unfinished).encode())
        for parent in {PurePosixPath(name).parent for name in names} - {PurePosixPath()}:
            system.makedirs(f"{root}/{parent}", exist_ok=True)
        with ThreadPoolExecutor(16 if system.async_impl else 1) as pool:
            list(pool.map(lambda name: system.mv(f"{aside}/{name}", f"{root}/{name}"), names))
            list(pool.map(system.rm_file, (f"{root}/{name}" for name in set(old) - set(names))))
        system.pipe_file(manifest, whole)
        system.invalidate_cache()
        if system.exists(aside):
            system.rm(aside, recursive=True)


@contextmanager
def _blaming(url: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Each file system has errors of its own.
        fix = (
            "Check that the repository exists, and that the token of `hf auth login` may write to it."
            if url.startswith("hf://")
            else "Check the address, that its fsspec package is installed (the extra `s3` for s3://), "
            "and your credentials."
        )
        raise InputError(f"Cannot export to {url}: {str(error).rstrip('.')}. {fix}") from None


def _check_replaceable(to: Path | str, names: list[str], manifest: bytes | None) -> Json:
    """Returns the manifest of the export that is there, if there is one."""
    if not names:
        return {}
    try:
        said = yaml.safe_load(manifest or b"")
        found, files = said["format"], said["files"]
    except (yaml.YAMLError, TypeError, KeyError):
        raise InputError(f"{to} is not empty, and is not an earlier export. Give --to a new or empty folder.") from None
    MANIFEST_FORMAT.check(found, Path(MANIFEST))
    if files != digest(names) and not (files == _UPLOADING and set(names) <= set(said.get("names", names))):
        raise InputError(
            f"Files were added to or removed from {to} since it was exported, and a new export would replace them all. "
            f"(`audit` and `review` write to its audit/.) {_ANOTHER}"
        )
    return said


def _contents(folder: Path) -> str:
    """Without the checksums, which cover the manifest and so are written after it."""
    return digest([hash_of(folder / name) for name in _names_in(folder) if name != CHECKSUMS])


def _names_in(folder: Path) -> list[str]:
    """Without what reading the export has unpacked from a store.zip, which is nobody's work."""
    files = {path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()}
    for packed in [path for path in files if path.name == PACKED_STORE]:
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(packed) as archive:
            files -= {packed.with_suffix("") / name for name in archive.namelist()}
    return _names(PurePosixPath(path.relative_to(folder)) for path in files)


def _names(paths: Iterable[PurePosixPath]) -> list[str]:
    return sorted(str(path) for path in paths if not set(path.parts) & set(_NOBODYS))

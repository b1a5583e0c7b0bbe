"""Where a benchmark's rows and attachments are: on this machine, or in a repository on the hub."""

import glob
import logging
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...core.errors import FieldError
from ...core.settings_files import Settings
from .read_rows import SUFFIXES, TaskRow, read_rows

QUIET = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_UPDATE_DOWNLOAD_COUNTS": "0", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}


class Hub(Settings):
    """A dataset on the Hugging Face hub."""

    hub: str
    """The repository, as `org/name`."""
    config: str | None = None
    """Which of its configurations to read."""
    split: str | None = None
    """Which of its splits to read."""
    revision: str | None = None
    """A branch, a tag or a commit."""
    file: str | None = None
    """A pattern of the files that hold the rows, in place of `config` and `split`."""

    @property
    def address(self) -> str:
        return f"{self.hub}@{self.revision}" if self.revision else self.hub


class DataSource:
    """What a card's `loader` is given."""

    def __init__(
        self, card: Path, data: Path | Hub | None, copy: Path | None, columns: Collection[str], access: str | None
    ) -> None:
        self._card, self._data, self._columns, self._access = card, data, columns, access
        self.local = copy or (data if isinstance(data, Path) else None)
        """The file or folder that is read, unless the hub is."""
        self.hub = data if isinstance(data, Hub) and not copy else None
        """None if a local copy is read."""
        self.folder = card.parent if not copy else copy if copy.is_dir() else copy.parent
        """What local paths are relative to."""
        self.is_folder = bool(self.local and self.local.is_dir())
        self.commits: dict[str, str] = {}
        """By a hub dataset's address: the commit at which it was first read, and is read from then on."""
        self.embedded: dict[str, bytes] = {}
        """The bytes in the cells of the latest row, by hash. So a loader passes on each image before it reads on."""

    def rows(self, pattern: str | None = None) -> Iterator[TaskRow]:
        """The rows of the card's `data`, or of the files that match a pattern."""
        for row in self._rows(pattern):
            self.embedded = row.embedded
            yield row

    def _rows(self, pattern: str | None) -> Iterator[TaskRow]:
        pattern = pattern or (self.hub.file if self.hub else None)
        if self.hub and not pattern:
            yield from self._hub_rows(self.hub)
            return
        paths = self.find(pattern) if pattern else self._task_files()
        if not paths:
            raise FieldError(self._card, "data", f"{self} holds no {pattern}. {self._fix()}")
        for path in paths:
            yield from read_rows(path, self._columns)

    def find(self, pattern: str, hub: Hub | None = None) -> list[Path]:
        """The files and folders that match, here or in another `hub` dataset. Only these are downloaded."""
        folder = self.folder
        if hub := hub or self.hub:
            with self._asking(hub):
                from huggingface_hub import snapshot_download

                wanted = [pattern, f"{pattern}/*"]
                revision = self.commits.get(hub.address, hub.revision)
                folder = Path(snapshot_download(hub.hub, repo_type="dataset", revision=revision, allow_patterns=wanted))
                self.commits.setdefault(hub.address, folder.name)  # The cache names a snapshot by its commit.
        return [folder / name for name in sorted(glob.glob(pattern, root_dir=folder))]  # noqa: PTH207 (may be absolute)

    def missing(self, name: str) -> ValueError:
        """For a file that `find` did not."""
        searched = self.hub.hub if self.hub else self.folder
        return ValueError(f"there is no {name} in {searched}. Add the file, or correct its name.")

    def __str__(self) -> str:
        return self.hub.hub if self.hub else str(self.local or self.folder)

    def _fix(self) -> str:
        return f"{self._access or ''} To read a local copy, give its path as `data` in the recipe's source.".strip()

    def _task_files(self) -> list[Path]:
        """Out of a folder, the files that the card's own `data` points to."""
        local, data = self.local, self._data
        if local is None:
            raise FieldError(self._card, "data", f"the card names no task file. {self._fix()}")
        if not local.is_dir():
            return [local]
        named = data.file if isinstance(data, Hub) else data and glob.escape(data.name)
        if named and (paths := [path for path in sorted(local.glob(named)) if path.is_file()]):
            return paths
        paths = [path for path in sorted(local.glob("*")) if path.suffix.lower() in SUFFIXES]
        if isinstance(data, Hub):
            paths = paths or [path for path in sorted(local.rglob("*")) if path.suffix.lower() in SUFFIXES]
            for word in filter(None, (data.config, data.split)):
                paths = [path for path in paths if word in str(path.relative_to(local))] or paths
        if len(paths) == 1 or (paths and all("-of-" in path.name for path in paths)):
            return paths
        held = ", ".join(path.name for path in paths[:8]) or f"no {', '.join(SUFFIXES)} file"
        raise FieldError(self._card, "data", f"{local} holds {held}. Name the one file that has the tasks.")

    def _hub_rows(self, hub: Hub) -> Iterator[TaskRow]:
        with self._asking(hub):
            import datasets
            from huggingface_hub import HfApi

            datasets.disable_progress_bars()
            datasets.logging.set_verbosity(logging.CRITICAL)
            commit = self.commits.get(hub.address)
            with suppress(Exception):  # Offline, `datasets` reads its cache. Of any other fault, it says more.
                commit = commit or HfApi().dataset_info(hub.hub, revision=hub.revision, timeout=30).sha
            table = datasets.load_dataset(hub.hub, hub.config, split=hub.split, revision=commit or hub.revision)
        if commit:
            self.commits[hub.address] = commit
        if isinstance(table, datasets.DatasetDict):
            if len(table) > 1:
                raise FieldError(self._card, "data.split", f"choose one of {', '.join(map(str, table))}.")
            (table,) = table.values()
        rows = (row for batch in table.data.to_batches(256) for row in batch.to_pylist())
        yield from (TaskRow(row, f"{hub.hub}, row {number}") for number, row in enumerate(rows, 1))

    @contextmanager
    def _asking(self, hub: Hub) -> Iterator[None]:
        for name, value in QUIET.items():
            os.environ.setdefault(name, value)
        import huggingface_hub.utils

        huggingface_hub.utils.disable_progress_bars()
        huggingface_hub.logging.set_verbosity(logging.CRITICAL)
        try:
            yield
        except Exception as error:  # The two libraries share no base error.
            commit = self.commits.get(hub.address)
            at = f" at the commit {commit}, which this run began with (a new `out` takes today's)," if commit else ""
            raise FieldError(
                self._card,
                "data",
                f"cannot load {hub.hub}{at} from the hub: {' '.join(str(error).split())[:300]}\n"
                f"Check its name and your connection; a gated one needs `hf auth login`. {self._fix()}",
            ) from None

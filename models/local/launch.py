"""`local/<hub repo, folder or GGUF file>`: a model that llama.cpp runs on this machine's CPU."""

import fnmatch
import importlib.util
import re
import secrets
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

from ...core.errors import InputError, unknown
from ...core.files import cache_dir, replacing
from ...core.records import Record, digest
from ...core.text import shorten

_HUB_NAME = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(?:/(?P<file>(?:\w[^/]*/)*[^/]+\.gguf))?", re.ASCII)
_PART = re.compile(r"-\d{5}-of-\d{5}\.gguf$")
_SMALL_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"]
_FORMS = "Write local/<org>/<repo>, local/<org>/<repo>/<file>.gguf, or local/ and the path of a folder or a GGUF file."


class Endpoint(Record):
    """An OpenAI-compatible server on loopback."""

    api_base: str
    api_key: str


_lock = threading.Lock()
_servers: dict[str, tuple[subprocess.Popen[str], Endpoint]] = {}


def check(name: str) -> None:
    """Refuse what can be seen to be wrong without a download or a slow import."""
    if not all(importlib.util.find_spec(package) for package in ("xllamacpp", "gguf")):
        raise InputError(f'local/{name} needs the `local` extra. In warmstart\'s checkout, run: pip install ".[local]"')
    path = Path(name)
    if not path.is_absolute():
        if not _HUB_NAME.fullmatch(name):
            raise InputError(f"local/{name} is no hub repository, and no file or folder that exists. {_FORMS}")
    elif not path.exists():
        raise InputError(f"local/{name}: there is no file or folder at {path}. Check the path.")
    elif path.is_file() and path.suffix != ".gguf":
        raise InputError(f"local/{name} is not a GGUF file. {_FORMS}")


def serve(name: str) -> Endpoint:
    """The model's server, started if none is running. It lives as long as this process does."""
    with _lock:
        if name not in _servers or _servers[name][0].poll() is not None:
            check(name)
            _servers[name] = _start(_gguf(name))
        return _servers[name][1]


def choose_gguf(files: Iterable[str]) -> str | None:
    """The best weights for a CPU: Q4_0, which llama.cpp repacks for speed, then any other 4-bit file."""
    weights = [file for file in files if file.endswith(".gguf") and "mmproj" not in file]
    order = ("q4_0.", "q4_0-", "q4_k_m", "q4", "q5", "q6", "q8")
    return min(weights, key=lambda file: ([kind not in file.lower() for kind in order], file), default=None)


def _gguf(name: str) -> Path:
    path = Path(name)
    if not path.is_absolute():
        key = digest(name)
    elif path.is_file():
        return path
    elif ready := choose_gguf(file.name for file in path.iterdir()):
        return path / ready
    else:
        key = digest(name, sorted((f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in path.glob("*.*")))
    target = cache_dir() / "models" / f"{path.name}-{key[:12]}" / "model.gguf"
    with FileLock(target.with_name("lock")):
        if not target.exists():
            # A killed conversion leaves its scratch file, and a cleared hub cache leaves a dangling link.
            for leftover in (target, *target.parent.glob(".*.tmp")):
                leftover.unlink(missing_ok=True)
            _prepare(name, target)
    # llama.cpp finds the other parts of a split file by the name of the first.
    return target.readlink() if target.is_symlink() else target


def _prepare(name: str, target: Path) -> None:
    from .gguf_conversion import Unsupported, convert

    try:
        source = Path(name) if Path(name).is_absolute() else _download(name)
        if source.is_file():
            target.symlink_to(source)
            return
        with replacing(target) as scratch:
            convert(source, scratch)
    except Unsupported as error:
        raise InputError(
            f"Cannot convert local/{name}: {error}. Only SmolLM2 and SmolLM3 are converted. For any other model, "
            "name a GGUF build of it: a file, or a hub repository whose name usually ends in -GGUF."
        ) from None


def _download(name: str) -> Path:
    """A ready GGUF file, or else a folder to convert."""
    from huggingface_hub import hf_hub_download, list_repo_files
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError
    from huggingface_hub.utils import httpx

    from .gguf_conversion import Unsupported, check_config

    owner, model, *inside = name.split("/")
    repo = f"{owner}/{model}"

    def folder_with(wanted: list[str]) -> Path:
        """File by file: `snapshot_download` lists the repository again by its commit, which not every mirror serves."""
        if not (paths := [Path(hf_hub_download(repo, file)).absolute() for file in wanted]):
            raise Unsupported("it has no configuration, or no safetensors weights")
        return paths[0].parent

    try:
        files = list_repo_files(repo)
        if file := "/".join(inside) or choose_gguf(files):
            if file not in files:
                ready = [found for found in files if found.endswith(".gguf")]
                fix = unknown("file", file, ready) if ready else f"it holds no GGUF file. Write local/{repo}."
                raise InputError(f"local/{name}: {fix}")
            parts = [found for found in files if _PART.sub("", found) == _PART.sub("", file)]
            return folder_with(parts) / Path(min(parts)).name
        check_config(folder_with([file for file in files if file in _SMALL_FILES]))
        return folder_with(fnmatch.filter(files, "model*.safetensors"))
    except (OSError, httpx.HTTPError, HFValidationError) as error:
        refused = isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404)
        if refused or isinstance(error, HFValidationError):
            raise InputError(
                f"local/{name}: the hub has no model {repo} that you may read. Check the name; for a private or "
                "gated model, accept its terms and set HF_TOKEN."
            ) from None
        raise InputError(
            f"Cannot download {repo}: {error}\nCheck the connection and the free disk space, or copy the model to "
            "this machine and write local/<its folder>."
        ) from None


def _start(path: Path) -> tuple[subprocess.Popen[str], Endpoint]:
    key = secrets.token_urlsafe()
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        # In a session of its own it misses the terminal's Ctrl-C. It ends when its stdin closes, however we die.
        child = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("llama_server.py")), str(path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,
        )
        assert child.stdin and child.stdout
        print(key, file=child.stdin, flush=True)
        with child.stdout:
            address = child.stdout.readline().strip()
        if address:
            return child, Endpoint(api_base=f"{address}/v1", api_key=key)
        child.stdin.close()
        code = child.wait()
        log.seek(0)
        if "libgomp" in (said := log.read()):
            raise InputError("llama.cpp needs the OpenMP library. On Debian or Ubuntu, run: apt-get install libgomp1")
        raise InputError(
            f"llama.cpp could not load {path} (exit code {code}):\n{shorten(said.strip(), 800)}\n"
            "Check that it is the whole GGUF file of a chat model and that it fits in memory, or upgrade xllamacpp."
        )

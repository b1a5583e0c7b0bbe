import difflib
import glob
import json
import re
import textwrap
import uuid
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from warmstart.core.errors import FieldError, InputError, log
from warmstart.seeds.loading.data_source import Hub

FILES = Hub(hub="xlangai/ubuntu_osworld_file_cache")
ON_THE_HUB = re.compile(rf"https://huggingface\.co/datasets/{FILES.hub}/resolve/main/([^?#]+).*")
LAYOUTS = ("evaluation_examples/examples/*/*.json", "examples/*/*.json", "*.json", "*/*.json")

STEPS = "download open launch execute command sleep activate_window close_window chrome_open_tabs"
"""Those of `osworld_setup.py`, which only the sandbox can import."""
GETTERS = """
    rule cloud_file vm_file cache_file content_from_vm_file vm_command_line vm_command_error list_directory
    vm_screen_size gimp_config_file audio_in_slide background_image_in_slide conference_city_in_order
    default_search_engine cookie_data bookmarks history shortcuts_on_desktop enabled_experiments chrome_language
    chrome_font_size profile_name enable_do_not_track enable_enhanced_safety_browsing enable_safe_browsing
    new_startup_page find_unpacked_extension_path find_installed_extension_name data_delete_automacally
"""
"""The others ask a live site, a running browser, VLC, VS Code, GNOME or the accessibility tree."""
MISSING = {
    "VLC": r"\bvlc\b",
    "Thunderbird": r"\bthunderbird\b",
    "VS Code": r"\bvs[ _]?code\b|\"code\"",
    "GNOME": r"\b(gsettings|dconf|timedatectl|pactl|nautilus-|gnome-(?!terminal)|change_wallpaper)",
}


def load(source) -> Iterator[dict]:
    """A task that cannot run here is marked, and none of its files is fetched. Those come last, for `limit`."""
    files, skipped = _Files(source), []
    for path in _task_files(source):
        task = _read(path)
        row = {name: task.get(name) or [] for name in ("id", "instruction", "config", "evaluator")}
        try:
            reason = _misspelling(task) or _obstacle(task)
            found = {} if reason else {url: files.find(path, url, name) for url, name in _wanted(task)}
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not in the form of OSWorld's tasks ({error!r}). Mend or remove it.") from None
        if reason := reason or next((files.why_not(url) for url in found if found[url] is None), None):
            skipped.append(row | {"ungradable": reason})
            continue
        names = {url: f"downloads/{number}" for number, url in enumerate(found)}
        yield row | {"downloads": names, "environment_files": {name: found[url] for url, name in names.items()}}
    yield from skipped


def _task_files(source) -> list[Path]:
    """From a clone, any folder in it, one task's file, or an index such as test_small.json."""
    if source.local and source.local.is_file():
        index = _json(source.local)
        if not _is_index(index):
            return [source.local]
        return [source.folder / "examples" / domain / f"{name}.json" for domain, ids in index.items() for name in ids]
    for layout in LAYOUTS if source.local or source.hub else ():
        if paths := [path for path in source.find(layout) if not _is_index(_json(path))]:
            return paths
    raise InputError(
        f"osworld: no task file was found{f' in {source}' if source.local else ''}. Clone "
        "https://github.com/xlang-ai/OSWorld, and give the clone as `data` in the recipe's source, or as --data."
    )


def _is_index(content: dict) -> bool:
    return bool(content) and all(isinstance(ids, list) for ids in content.values())


def _json(path: Path) -> dict:
    try:
        return {**json.loads(path.read_bytes())}
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a JSON object: {error}. Mend or remove it.") from None


def _read(path: Path) -> dict:
    task = _json(path)
    if lacking := [name for name in ("id", "instruction", "evaluator") if not task.get(name)]:
        raise InputError(f"{path} has no `{lacking[0]}`. Add it, or remove the file.")
    if not (isinstance(task["evaluator"], dict) and task["evaluator"].get("func")):
        raise InputError(f"{path} has no `func` in its `evaluator`. Name one of desktop-env's metrics there.")
    return task


def _listed(value: object) -> list:
    return [each for each in (value if isinstance(value, list) else [value]) if each]


def _steps(task: dict) -> list[dict]:
    return [*(task.get("config") or []), *(task["evaluator"].get("postconfig") or [])]


def _getters(task: dict) -> list[dict]:
    return _listed(task["evaluator"].get("result")) + _listed(task["evaluator"].get("expected"))


def _misspelling(task: dict) -> str | None:
    """The makers' files have keys that we do not read, so only a near miss is a fault. It could drop a `postconfig`."""
    written = [
        ("key", task, "config related_apps proxy"),
        ("key", task["evaluator"], "postconfig result expected options conj"),
        ("step", [step["type"] for step in _steps(task)], STEPS),
        ("type", [getter["type"] for getter in _getters(task)], GETTERS),
    ]
    for kind, names, known in written:
        for name in (name for name in names if name not in known.split()):
            if meant := difflib.get_close_matches(name.casefold(), known.split(), 1, 0.85):
                return f"it has the unknown {kind} {name!r}. Did you mean {meant[0]!r}?"
    return None


def _obstacle(task: dict) -> str | None:
    steps, getters = _steps(task), _getters(task)
    run = [step for step in steps if step["type"] != "download"] + [each.get("command") for each in getters]
    commands = json.dumps(run)
    for application, sign in MISSING.items():
        if re.search(sign, json.dumps(task.get("related_apps")) + commands, re.IGNORECASE):
            return f"it needs {application}, which this desktop lacks."
    if re.search(r"\bsudo\b", commands):
        return "it needs `sudo`, and the sandbox has no root."
    site = re.search(r"https?://(?!localhost|127\.)([\w.-]+\w)", f"{commands} {task['instruction']}")
    if site or task.get("proxy") or any(step["type"] in ("googledrive", "login") for step in steps):
        return f"it needs a live site{f' ({site[1]})' if site else ''}, and the sandbox has no network."
    if odd := [step["type"] for step in steps if step["type"] not in STEPS.split()]:
        return f"it needs the set-up step `{odd[0]}`, which this desktop lacks."
    if odd := [getter["type"] for getter in getters if getter["type"] not in GETTERS.split()]:
        return f"its evaluator reads `{odd[0]}`, which this desktop does not offer."
    return None


def _wanted(task: dict) -> Iterator[tuple[str, str]]:
    """Each URL, and where the makers' code would have cached it."""
    cache = f"cache/{task['id']}"
    for step in _steps(task):
        for file in step["parameters"]["files"] if step["type"] == "download" else ():
            yield file["url"], f"{cache}/{uuid.uuid5(uuid.NAMESPACE_URL, file['url'])}_{Path(file['path']).name}"
    for getter in _getters(task):
        if getter["type"] == "cloud_file":
            yield from zip(
                _listed(getter["path"]), [f"{cache}/{name}" for name in _listed(getter["dest"])], strict=True
            )


class _Files:
    """The documents of tasks: from `files/` or the makers' `cache/`, in or above the local copy, or from the hub."""

    def __init__(self, source) -> None:
        self._source, self._hub_answers = source, True
        self._folders = [source.folder, *source.folder.parents[:3]]

    def find(self, task_file: Path, url: str, cached: str) -> Path | None:
        if "://" not in url:  # A user's own document.
            own = task_file.parent / url
            return own if not {"", ".."} & set(url.split("/")) and own.is_file() else None
        name = _name_on_hub(url)
        for folder in self._folders:
            for inner in filter(None, [name and f"files/{name}", cached]):
                if ".." not in inner.split("/") and (folder / inner).is_file():
                    return folder / inner
        if not (name and self._hub_answers) or ".." in name.split("/"):
            return None
        try:
            return next(iter(self._source.find(glob.escape(name), FILES)), None)
        except FieldError as error:
            self._hub_answers = False
            cause = textwrap.shorten(error.reason.splitlines()[0], 200)
            log.warning(f"Tasks whose files are not in the local copy are skipped: {cause}")
            return None

    def why_not(self, url: str) -> str:
        if "://" not in url:
            return f"it needs {url}, which must lie in its own file's folder or below."
        if not (name := _name_on_hub(url)):
            return f"it needs {url}, which is not in the makers' dataset, or in their folder cache."
        hub = "lacks it" if self._hub_answers else "did not answer"
        return f"it needs files/{name} in the local copy, since the hub's {FILES.hub} {hub}."


def _name_on_hub(url: str) -> str | None:
    return unquote(found[1]).lstrip("/") if (found := ON_THE_HUB.fullmatch(url)) else None

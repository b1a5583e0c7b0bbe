"""The dataset card, whose header tells `datasets` where the shards are."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from ...core.files import hash_of
from ...core.records import digest
from ...core.text import Json, render
from ...injector.outcomes import OUTCOMES
from ...seeds.benchmark import BenchmarkCard
from ...taxonomy.modes import Taxonomy
from ..dataset import Manifest
from ..parquet_files import SHARD_GLOB, split_in
from ..releasing.checksums import CHECKSUMS

CONFIGS = {"default": "data", "seeds": "seeds", "attempts": "attempts"}
_BODY = Path(__file__).parents[1] / "templates" / "dataset_card.jinja"
_CHECK_IT = f"`sha256sum -c {CHECKSUMS}` checks its files, and so does `warmstart verify`."


def header(folder: Path) -> str:
    """For the shards that lie in `folder`."""
    return header_with(configs(shards_in(folder)))


def header_with(configs: list[Json]) -> str:
    written = {"tags": ["agents", "failure-attribution", "warmstart"], "configs": configs}
    return f"---\n{yaml.safe_dump(written, sort_keys=False)}---\n"


def shards_in(folder: Path) -> dict[str, str]:
    """Each one's SHA-256, by its path."""
    paths = sorted(path for table in CONFIGS.values() for path in folder.glob(f"{table}/{SHARD_GLOB}"))
    return {path.relative_to(folder).as_posix(): hash_of(path) or "" for path in paths}


def configs(shards: Mapping[str, str], within: str = "") -> list[Json]:
    """They name each shard, so that a user's file is not loaded as one, and a missing one is noticed."""
    found = []
    for config, table in CONFIGS.items():
        if names := [name for name in shards if name.startswith(f"{table}/")]:
            files = [
                {"split": split, "path": [within + name for name in names if split_in(Path(name)) == split]}
                for split in sorted({split_in(Path(name)) for name in names})
            ]
            # `datasets` caches a local folder by its name and this header alone, and would go on serving old rows.
            contents = digest([shards[name] for name in names])[:16]
            found.append({"config_name": config, "description": f"contents {contents}", "data_files": files})
    if not any(name.startswith("data/") for name in shards):
        # It matches nothing, so that seeds are never loaded as traces. It is last, since the first must have files.
        found.append({"config_name": "default", "data_files": f"{within}data/train{SHARD_GLOB[1:]}"})
    return found


def body(manifest: Manifest, taxonomy: Taxonomy, benchmarks: Iterable[BenchmarkCard]) -> str:
    rows = sum(manifest.traces.values())
    earlier = max(rows - manifest.funnel.traces, 0)
    # The funnel does not count the traces of an earlier recipe, which may be of any origin that was ever tried.
    origins = {name for name, own in manifest.funnel.by_origin.items() if own.traces or earlier}
    text = render(
        _BODY,
        manifest=manifest,
        funnel=manifest.funnel,
        rows=rows,
        earlier=earlier,
        natural="natural" in origins,
        injected="natural" not in origins or "injected" in origins or earlier > 0,
        outcomes=OUTCOMES,
        recipe=yaml.safe_dump(for_readers(manifest.recipe), sort_keys=False).strip(),
        models=for_readers(manifest.recipe["models"]),
        evidence=manifest.recipe["evidence"],
        benchmarks=benchmarks,
        mode_names={mode.code: mode.name for mode in taxonomy.modes},
        built_in=built_in_systems(),
        cell=cell,
    )
    return f"\n{text}\n"


def built_in_systems() -> str:
    return render(_BODY.with_name("built_in_systems.jinja"))


def cell(text: object) -> str:
    """As a table can hold it."""
    return " ".join(str(text).split()).replace("|", "\\|").replace("<", "&lt;")


def stamp(card: Path, version: str) -> None:
    """Put the version under the card's title."""
    whole = card.read_text(encoding="utf-8")
    text = split_card(whole)[1]
    at = len(whole) - len(text) + (title.end() if (title := re.match(r"\s*# .*\n", text)) else 0)
    card.write_text(f"{whole[:at]}\n**Version {version}.** {_CHECK_IT}\n{whole[at:]}", encoding="utf-8")


def unstamped(text: str) -> str:
    """For a copy, whose files are not those that the version described."""
    return re.sub(rf"\n\*\*Version \S+\.\*\* {re.escape(_CHECK_IT)}\n", "", text)


def split_card(text: str) -> tuple[str | None, str]:
    """The YAML between a card's first two rules, if it starts with one, and the text under it."""
    found = re.match(r"\s*---[ \t]*\n(.*?)^---[ \t]*(?:\n|\Z)", text, re.DOTALL | re.MULTILINE)
    return (found[1], text[found.end() :]) if found else (None, text)


def body_of(card: Path) -> str:
    return split_card(card.read_text(encoding="utf-8-sig", errors="replace"))[1]


def for_readers(value: object) -> Any:
    """Without unset keys, or the folder of a local model."""
    if isinstance(value, dict):
        return {key: for_readers(item) for key, item in value.items() if item is not None or key == "checker"}
    if isinstance(value, list):
        return [for_readers(item) for item in value]
    if isinstance(value, str) and value.startswith("local//"):
        return f"local/{Path(value).name}"
    return value

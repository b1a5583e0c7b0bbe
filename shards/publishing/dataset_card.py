"""The dataset card, whose header tells `datasets` where the shards are."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import yaml

from ...core.records import digest
from ...core.text import Json, render
from ...injector.outcomes import OUTCOMES
from ...injector.scheduling.run_plan import RunPlan
from ...seeds.source_runner import SourceRunner
from ..dataset import Manifest

_CONFIGS = {"default": "data", "seeds": "seeds", "attempts": "attempts"}
_BODY = Path(__file__).parents[1] / "templates" / "dataset_card.jinja"


def header(folder: Path) -> str:
    """For the shards that lie in `folder`."""
    configs = [_config(name, folder / part) for name, part in _CONFIGS.items() if any(folder.glob(f"{part}/*.parquet"))]
    if not any(folder.glob("data/*.parquet")):
        # It matches nothing, so that seeds are never loaded as traces. It is last, since the first must have files.
        configs.append({"config_name": "default", "data_files": "data/*.parquet"})
    written = {"tags": ["agents", "failure-attribution", "warmstart"], "configs": configs}
    return f"---\n{yaml.safe_dump(written, sort_keys=False)}---\n"


def body(manifest: Manifest, plan: RunPlan, runners: Mapping[str, SourceRunner]) -> str:
    text = render(
        _BODY,
        manifest=manifest,
        funnel=manifest.funnel,
        outcomes=OUTCOMES,
        recipe=yaml.safe_dump(_for_readers(manifest.recipe), sort_keys=False).strip(),
        models=_for_readers(manifest.recipe["models"]),
        evidence=plan.evidence,
        benchmarks={runner.benchmark.name: runner.benchmark.card for runner in runners.values()}.values(),
        mode_names={mode.code: mode.name for mode in plan.taxonomy.modes},
        cell=lambda text: " ".join(str(text).split()).replace("|", "\\|").replace("<", "&lt;"),
    )
    return f"\n{text}\n"


def body_of(card: Path) -> str:
    return card.read_text(encoding="utf-8").partition("\n---\n")[2]


def _config(name: str, folder: Path) -> Json:
    shards = sorted(folder.glob("*.parquet"))
    splits = sorted({path.stem.rpartition("-")[0] for path in shards})
    return {
        "config_name": name,
        # `datasets` caches a local folder by its name and this header alone, and would go on serving old rows.
        "description": f"contents {digest([*map(_hash, shards)])[:16]}",
        "data_files": [{"split": split, "path": f"{folder.name}/{split}-*.parquet"} for split in splits],
    }


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _for_readers(value: object) -> object:
    """Without unset keys, or the folder of a local model."""
    if isinstance(value, dict):
        return {key: _for_readers(item) for key, item in value.items() if item is not None or key == "checker"}
    if isinstance(value, list):
        return [_for_readers(item) for item in value]
    if isinstance(value, str) and value.startswith("local//"):
        return f"local/{Path(value).name}"
    return value

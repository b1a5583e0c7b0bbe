"""The frameworks that the Who&When Pro harness can show to a judge. It refuses a row with any other name."""

from pathlib import Path
from typing import Literal

from ....core.errors import unknown
from ....core.records import Record


class Framework(Record):
    """How the official harness shows one framework's traces to a judge."""

    name: str
    layout: Literal["actions", "rounds", "turns", "chat"]
    agent: str | None = None
    """The one name that the harness shows and accepts, where it fixes one."""
    task_images: bool = False
    step_images: bool = False
    by_round: bool = False
    """The label is a round and a speaker, and any step of that round is scored as right."""


FRAMEWORKS = {
    framework.name: framework
    for framework in (
        Framework(name="smolagents", layout="actions", agent="agent", task_images=True, step_images=True),
        Framework(name="alfagent", layout="actions", agent="agent"),
        Framework(name="coact", layout="actions", task_images=True, step_images=True),
        Framework(name="openai_cua", layout="actions", agent="computer_use_agent", task_images=True, step_images=True),
        Framework(name="agentoccam", layout="actions", agent="web_agent", task_images=True, step_images=True),
        Framework(name="gemini", layout="actions", agent="web_agent", task_images=True, step_images=True),
        Framework(name="debate", layout="rounds", task_images=True, by_round=True),
        Framework(name="dylan", layout="rounds", by_round=True),
        Framework(name="pixelcraft", layout="rounds", task_images=True, step_images=True),
        Framework(name="macnet", layout="turns"),
        Framework(name="metagpt", layout="turns"),
        Framework(name="mathchat", layout="turns"),
        Framework(name="magentic-one", layout="turns"),
        Framework(name="dvd", layout="chat", step_images=True),
        Framework(name="eva", layout="chat", agent="agent", step_images=True),
    )
}

DEFAULT = FRAMEWORKS["coact"]
"""It holds any trace: its speakers' names are free, its steps are numbered plainly, and it shows all images."""

SPLIT_FILES = ("text", "image", "image_gui", "video")

MACNET_ROLES = {"author": (0, 0), "critic": (1, 0), "rewriter": (1, 1), "sink": (2, 0)}
"""The round and position at which the harness shows each role."""

DVD_ORCHESTRATOR, DVD_INSPECTOR, DVD_INSPECTOR_TOOL = "orchestrator", "frame_inspect_agent", "frame_inspect_tool"

EVA_CUT = "Question:"
"""The harness drops the rest of an eva tool's output from here on."""


def split_files(root: Path) -> list[Path]:
    """Those that a release has."""
    return [path for name in SPLIT_FILES if (path := root / "data" / f"{name}.jsonl").is_file()]


def find_framework(name: str) -> Framework:
    """Raises ValueError, for use in a validator."""
    if name.casefold() not in FRAMEWORKS:
        raise ValueError(unknown("framework", name, FRAMEWORKS))
    return FRAMEWORKS[name.casefold()]

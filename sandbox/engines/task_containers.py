"""How Docker starts a task's own container: writable, with few capabilities, and with our Python mounted read-only."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any

from docker import DockerClient
from docker.errors import ContainerError
from docker.types import Mount, Ulimit
from filelock import FileLock

from ...core.errors import InputError
from ...core.files import cache_dir
from ...core.records import digest
from ..program import BOOT, GUEST
from ..task_image import TaskImage
from .engine_traits import EngineTraits
from .task_images import build_task_image, has_image

OURS = "/var/lib/warmstart"
"""No task works in /var/lib, so nothing of ours shows in its working directory."""
RUNTIME, WORK = f"{OURS}/runtime", f"{OURS}/work"

CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID"]
"""What root needs to act as other users, and on their files. Without SYS_PTRACE it cannot reach into the guest."""

BUILD_SECONDS = 3600
"""A layer's files may be this much older than the layer."""


class TaskContainers:
    """Builds what a task's container needs, once, and gives its settings."""

    def __init__(self, client: DockerClient, traits: EngineTraits, label: str, library: str) -> None:
        self._client, self._traits, self._label, self._library = client, traits, label, library
        self._volume, self._facts = cache(self._fill_volume), cache(self._read_facts)
        self._tags: dict[tuple[str, ...], str] = {}

    def settings(self, runtime_image: str, image: TaskImage, apt: Sequence[str], disk_mb: int) -> dict[str, Any]:
        tag = self._tag(image, apt)
        python = [f"{RUNTIME}/lib/loader", "--library-path", f"{RUNTIME}/lib", f"{RUNTIME}/bin/interpreter"]
        return {
            "image": tag,
            "entrypoint": [*python, *BOOT],
            "environment": {"WARMSTART_LIBRARY": f"{RUNTIME}/repeatable.so", "WARMSTART_IMAGE": self._facts(tag)},
            "user": "0:0",
            "cap_add": CAPABILITIES,
            "working_dir": WORK,
            "tmpfs": {WORK: "rw,exec,mode=755"},
            "mounts": [Mount(RUNTIME, self._volume(runtime_image), read_only=True, no_copy=True)],
            "ulimits": [Ulimit(name="fsize", soft=disk_mb << 20, hard=disk_mb << 20)],
        }

    def _tag(self, image: TaskImage, apt: Sequence[str]) -> str:
        """Worked out once for each task. `warmstart prune` may take the image between two episodes."""
        key = (image.key, *apt)
        if key not in self._tags or not has_image(self._client, self._tags[key]):
            self._tags[key] = build_task_image(self._client, image, apt)
        return self._tags[key]

    def _read_facts(self, tag: str) -> str:
        config = self._client.api.inspect_image(tag)["Config"]
        since = min(layer["Created"] for layer in self._client.api.history(tag)) - BUILD_SECONDS
        home = dict(each.partition("=")[::2] for each in config.get("Env") or []).get("HOME")
        facts = {"user": config.get("User"), "workdir": config.get("WorkingDir", ""), "home": home}
        return json.dumps(facts | {"since": max(since, 0)})

    def _fill_volume(self, runtime_image: str) -> str:
        """One copy of a card's Python serves all tasks."""
        script, site, randomness = (
            (GUEST / f"{name}.py").read_text(encoding="utf-8")
            for name in ("portable_python", "portable_site", "fixed_randomness")
        )
        name = f"warmstart-runtime-{digest(runtime_image, script, site, randomness)[:16]}"
        modules = ["sitecustomize.py", site, "warmstart_randomness.py", randomness]
        with FileLock(cache_dir() / "locks" / name):
            self._client.volumes.create(name, labels={self._label: "0"})
            try:
                self._client.containers.run(
                    runtime_image,
                    entrypoint=["python3", "-c", script, RUNTIME, self._library, *modules],
                    mounts=[Mount(RUNTIME, name)],
                    network_mode="none",
                    cap_drop=["ALL"],
                    ulimits=self._traits.ulimits(),
                    remove=True,
                )
            except ContainerError as error:
                raise InputError(
                    "The system's Python could not be copied for a task's container. Check the card's `image`.\n"
                    f"{str(error.stderr)[-1000:]}"
                ) from None
        return name

"""Docker's API is served by Docker and by Podman. Here is what each must be told, to give the same container."""

import json
import resource
import sys
from functools import cache, cached_property
from pathlib import Path

from docker import DockerClient
from docker.types import Ulimit

from ...core.errors import log

PODMAN_SCRATCH = ("/run", "/tmp", "/var/tmp")
"""Podman mounts these writable over a read-only root, unless they are mounted already."""
PODMAN_MAX_FILES = 1 << 20


def is_podman(client: DockerClient) -> bool:
    return any("Podman" in part["Name"] for part in client.version().get("Components") or ())


class EngineTraits:
    """The settings that depend on which engine answers."""

    def __init__(self, client: DockerClient) -> None:
        self._client = client
        self.variables = cache(self._read_variables)

    @cached_property
    def _podman(self) -> bool:
        return is_podman(self._client)

    @cached_property
    def _rootless(self) -> bool:
        """Asked for the first container, which is also when to warn of limits that will not hold."""
        info = self._client.info()
        rootless = bool(info.get("Rootless")) or "name=rootless" in (info.get("SecurityOptions") or ())
        # Both engines start such a container all the same, with no limit.
        if info.get("MemoryLimit") is False or (rootless and info.get("CgroupVersion") == "1"):
            log.warning(
                "This engine cannot hold `memory_mb` and `processes`, so an agent can use up the machine. It needs "
                "the memory and pids controllers, and with no root also cgroups v2."
            )
        return rootless

    def only_writable(self, folders: list[str], owner: int, size_mb: int) -> dict[str, str]:
        """The tmpfs mounts with which `folders` are all that their owner can write under a read-only root."""
        options = f"rw,exec,size={size_mb}m"
        if self._podman:  # It refuses `uid` and `gid`, and its `U`, which Docker refuses, names the container's user.
            return dict.fromkeys(PODMAN_SCRATCH, "ro") | dict.fromkeys(folders, f"{options},mode=755,U")
        return dict.fromkeys(folders, f"{options},uid={owner},gid={owner}")

    def ulimits(self) -> list[Ulimit]:
        """As root, Podman asks for a million files and processes, and starts nothing where root may not have them."""
        if self._rootless or not self._podman or sys.platform != "linux":
            return []
        pids = int(Path("/proc/sys/kernel/pid_max").read_text(encoding="ascii"))
        return [
            _at_most("nofile", resource.RLIMIT_NOFILE, PODMAN_MAX_FILES),
            _at_most("nproc", resource.RLIMIT_NPROC, pids),
        ]

    def _read_variables(self, image: str) -> str:
        """The variables that the guest keeps, in Docker's order. Podman shuffles them, and adds its own proxies."""
        declared = [each.partition("=")[0] for each in self._client.api.inspect_image(image)["Config"].get("Env") or ()]
        return json.dumps(["PATH", "HOSTNAME", *declared, "HOME", "LC_CTYPE"])  # Python adds the last as it starts.


def _at_most(name: str, kind: int, most: int) -> Ulimit:
    ours = resource.getrlimit(kind)[1]
    limit = most if ours == resource.RLIM_INFINITY else min(ours, most)
    return Ulimit(name=name, soft=limit, hard=limit)

"""The default sandbox: a container with no network, no root and a read-only root, gone when its episode ends."""

import io
import os
import socket
import struct
import tarfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError, BuildError, DockerException, ImageNotFound
from docker.types import LogConfig
from docker.utils.socket import STDOUT
from filelock import FileLock

from ...core.errors import Halt, InputError, Unavailable
from ...core.files import cache_dir
from ...core.records import digest
from ...core.text import shorten
from ..program import BOOT, COMPILE, GUEST, LINK, WORKDIR, Channel, Limits, NoEngine, Runtime
from ..task_image import TaskImage
from .engine_traits import EngineTraits
from .task_containers import TaskContainers

LABEL = "warmstart.sandbox"
LIBRARY = "/usr/local/lib/warmstart/repeatable.so"
NOBODY = 65534
STALE_SECONDS = 600
_FRAME = struct.Struct(">BxxxL")
"""The engine's header: which stream, and how many bytes."""


class _Attached:
    masks: Mapping[str, str] = {}

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        # The SDK hands out a read-only wrapper for plain sockets, and the socket itself for TLS and SSH.
        self._socket = getattr(stream, "_sock", stream)

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def read(self) -> Iterator[bytes]:
        # The SDK's reader polls before each read, and so hangs on what TLS has already decrypted.
        while len(header := self._take(_FRAME.size)) == _FRAME.size:
            stream, size = _FRAME.unpack(header)
            if (data := self._take(size)) and stream == STDOUT:
                yield data

    def _take(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            with suppress(TimeoutError):  # An agent may be silent for longer than the SDK waits.
                if not (more := self._socket.recv(size - len(data))):
                    break
                data += more
        return bytes(data)

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._stream._response.close()
        self._socket.close()


class DockerSandbox:
    """Runs each guest in a container of Docker's, or of Podman's behind the same API."""

    opens_tasks = True

    def __init__(self) -> None:
        try:
            self._client = docker.from_env(max_pool_size=256)
        except DockerException:
            raise NoEngine(
                f"No Docker engine answers at {os.environ.get('DOCKER_HOST', 'its default address')}. Start Docker, "
                "or point DOCKER_HOST at an engine that you may use, such as the socket of `podman system service`."
            ) from None
        self._traits = EngineTraits(self._client)
        self._ready: set[str] = set()
        self._tasks = TaskContainers(self._client, self._traits, LABEL, LIBRARY)
        self._sweep()

    def prepare(self, runtime: Runtime) -> str:
        base = runtime.image or os.environ.get("WARMSTART_BASE_IMAGE") or "python:3.11-slim"
        usual, alone = runtime.split_requirements()
        context = {
            "Dockerfile": Path(__file__).with_name("Dockerfile").read_text(encoding="utf-8"),
            "requirements.txt": "\n".join(usual),
            "alone.txt": "\n".join(alone),
            "apt.txt": "\n".join(runtime.apt),
            "repeatable.c": (GUEST / "repeatable.c").read_text(encoding="utf-8"),
            "compile.sh": f"{COMPILE} -o /library/repeatable.so /source/repeatable.c {LINK}",
        }
        key = digest(base, context)[:16]
        tag = f"warmstart-sandbox:{key}"
        if tag not in self._ready:
            with FileLock(cache_dir() / "locks" / key), self._watching():
                try:
                    self._client.images.get(tag)
                except ImageNotFound:
                    self._build(tag, base, context, own_image=bool(runtime.image))
            self._ready.add(tag)
        return tag

    def open(self, runtime: Runtime, limits: Limits, writable: Sequence[str] = ()) -> AbstractContextManager[Channel]:
        return self._started(
            limits,
            image=self.prepare(runtime),
            entrypoint=["python3", *BOOT],
            environment={"WARMSTART_LIBRARY": LIBRARY},
            user=f"{NOBODY}:{NOBODY}",
            read_only=True,
            working_dir=WORKDIR,
            tmpfs=self._traits.only_writable([WORKDIR, *writable], NOBODY, limits.memory_mb),
        )

    def open_task(
        self, runtime: Runtime, limits: Limits, image: TaskImage, disk_mb: int
    ) -> AbstractContextManager[Channel]:
        with self._watching():
            settings = self._tasks.settings(self.prepare(runtime), image, runtime.apt, disk_mb)
        return self._started(limits, **settings)

    @contextmanager
    def _started(self, limits: Limits, **settings: Any) -> Iterator[Channel]:
        container = channel = None
        try:
            with self._watching():
                try:
                    container = self._create(limits, settings)
                    channel = _Attached(container.attach_socket(params={"stdin": 1, "stdout": 1, "stream": 1}))
                    container.start()
                except (OSError, HTTPException) as error:  # The SDK's own errors are among them.
                    raise Unavailable(
                        f"Docker could not start a sandbox: {getattr(error, 'explanation', error)}"
                    ) from None
                yield channel
        finally:
            if channel:
                channel.close()
            if container:
                with suppress(OSError):  # It may be removing itself already.
                    container.remove(force=True, v=True)
                with suppress(OSError):
                    container.wait(condition="removed", timeout=10)

    @contextmanager
    def _watching(self) -> Iterator[None]:
        """A broken sandbox is tried again. With a dead engine that is no use, so the run stops and says why."""
        try:
            yield
        except (Unavailable, OSError):
            try:
                self._client.ping()
            except OSError:
                raise Halt("The Docker engine has stopped answering. Start it, and run again to resume.") from None
            raise

    def _create(self, limits: Limits, settings: Mapping[str, Any]) -> Any:
        environment = {**settings["environment"], "WARMSTART_VARIABLES": self._traits.variables(settings["image"])}
        ulimits = [*settings.get("ulimits", ()), *self._traits.ulimits()]
        return self._client.containers.create(
            **{**settings, "environment": environment, "ulimits": ulimits},
            labels={LABEL: str(int(time.time()))},
            # With these two, the container ends and goes when our end of its stdin closes, even by `kill -9`.
            stdin_open=True,
            auto_remove=True,
            network_mode="none",
            ipc_mode="private",  # The clock lies in /dev/shm.
            hostname="sandbox",
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            mem_limit=f"{limits.memory_mb}m",
            memswap_limit=f"{limits.memory_mb}m",
            pids_limit=limits.processes,
            log_config=LogConfig(type="none"),
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,
        )

    def _build(self, tag: str, base: str, context: Mapping[str, str], *, own_image: bool) -> None:
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for name, text in context.items():
                member = tarfile.TarInfo(name)
                member.size = len(text.encode())
                tar.addfile(member, io.BytesIO(text.encode()))
        archive.seek(0)
        try:
            self._client.images.build(
                fileobj=archive,
                custom_context=True,
                tag=tag,
                buildargs={"BASE_IMAGE": base, "OWN_IMAGE": "yes" * own_image},
                network_mode=os.environ.get("WARMSTART_BUILD_NETWORK"),
                rm=True,
                forcerm=True,
            )
        except (BuildError, APIError) as error:
            log = "".join(line.get("stream", "") for line in getattr(error, "build_log", ()))
            raise InputError(
                f"The sandbox image did not build on {base}. Check the card's `requirements`, `apt` and `image`. "
                "WARMSTART_BASE_IMAGE names another base image, and WARMSTART_BUILD_NETWORK another network.\n"
                f"{log[-1000:]}{shorten(str(error), 400)}"
            ) from None

    def _sweep(self) -> None:
        """Remove containers whose host died before it started them. Running ones end by themselves."""
        for found in self._client.api.containers(all=True, filters={"label": LABEL, "status": ["created", "exited"]}):
            if time.time() - int(found["Labels"][LABEL]) > STALE_SECONDS:
                with suppress(APIError):
                    self._client.api.remove_container(found["Id"], force=True, v=True)

"""Building a task's own image, and on it what the task's tests would download."""

import io
import json
import math
import os
import re
import shlex
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import docker
from docker.errors import APIError, ImageNotFound
from filelock import FileLock
from urllib3.exceptions import ReadTimeoutError

from ...core.errors import InputError, log
from ...core.files import cache_dir
from ...core.records import digest
from ...core.text import render
from ..install_steps import InstallSteps, install_steps
from ..task_image import ContextFile, TaskImage
from .engine_traits import is_podman

TASK_LABEL = "warmstart.task"
"""Not the sandboxes' label: containers inherit it, and those with that one are swept away."""
MTIME = 1_704_067_200
"""Of every file in a build context, so that an image does not depend on when its task was downloaded."""
_GIT_DATES = "".join(f'ARG GIT_{who}_DATE="@{MTIME} +0000"\n' for who in ("AUTHOR", "COMMITTER"))
FETCH_SECONDS = 1800
"""For the tests' packages, which a task's own time limit for building does not count."""
_OFFLINE = Path(__file__).with_name("offline")
_BUILDKIT_ONLY = re.compile(
    r"(?m)^\s*(RUN|COPY|ADD)\s+(--\S+\s+)*--(mount|network|security|chmod|link|parents|exclude|checksum)\b"
    r"|^\s*(RUN|COPY|ADD)\s(.*\\\n)*.*(?<!<)<<-?[\"']?[A-Za-z_]"
    r"|\$\{?(BUILD|TARGET)(PLATFORM|ARCH|OS)\b"
)


class _BuildFailed(Exception):
    """Its message is the end of the log."""


def build_task_image(client: docker.DockerClient, image: TaskImage, apt: Sequence[str]) -> str:
    """The tag of the task's image, with `apt` and what its tests download. It is built unless the engine has it."""
    base, steps = os.environ.get("WARMSTART_BASE_IMAGE"), install_steps(image)
    files = _offline_files(steps, image.workdir)
    template = (_OFFLINE / "Dockerfile.jinja").read_text(encoding="utf-8")
    # Tasks that differ only in their tests' assertions share one image.
    tag = f"warmstart-task:{digest(image.context_key, base, list(apt), files, steps.uv, template, _GIT_DATES)[:16]}"
    with _lock(tag):
        if not has_image(client, tag):
            own = _own_image(client, image, base)
            dockerfile = render(
                _OFFLINE / "Dockerfile.jinja",
                task=own,
                user=client.api.inspect_image(own)["Config"].get("User"),
                python=base or "python:3.11-slim",
                uv=steps.uv,
                apt=_apt_command(apt),
                label=TASK_LABEL,
            )
            context = {"Dockerfile": dockerfile, **{f"files/{name}": text for name, text in files.items()}}
            try:
                with _tar(context) as tar:
                    said = _build(client, tar, tag, {}, FETCH_SECONDS)
            except _BuildFailed as error:
                raise InputError(
                    "The task's image was built, but not what its tests or the system's `apt` install. Check those "
                    f"packages, or install them in the task's Dockerfile. The log ends:\n{error}"
                ) from None
            for warning in re.findall(r"(?m)^warmstart: (.*)", said):
                log.warning(warning)
    return tag


def _lock(tag: str) -> FileLock:
    return FileLock(cache_dir() / "locks" / tag.replace(":", "-"))


def has_image(client: docker.DockerClient, tag: str) -> bool:
    try:
        return bool(client.api.inspect_image(tag))
    except ImageNotFound:
        return False


def _own_image(client: docker.DockerClient, image: TaskImage, base: str | None) -> str:
    """The image as Harbor would start it."""
    files: dict[str, ContextFile | str] = dict(image.context)
    links, folders = dict(image.links), list(image.empty_folders)
    if image.prebuilt:
        pulled = _pull(client, image.prebuilt, can_build="Dockerfile" in files)
        if pulled and ("Dockerfile" in files or not (files or links or folders)):
            return image.prebuilt
        if pulled:
            files = {f"files/{name}": file for name, file in files.items()}
            links = {f"files/{name}": target for name, target in links.items()}
            folders = [f"files/{name}" for name in folders]
            paths = json.dumps(["files/", f"{image.workdir or '.'}/"])
            files["Dockerfile"] = f"FROM {image.prebuilt}\nCOPY {paths}\n"
    text = files["Dockerfile"]
    text = text if isinstance(text, str) else text.path.read_text("utf-8", "replace")
    files["Dockerfile"] = _with_git_dates(text)
    tag = f"warmstart-task-base:{digest(image.context_key, base, _GIT_DATES)[:16]}"
    arguments = {"BASE_IMAGE": base} if base else {}
    with _lock(tag):
        if not has_image(client, tag):
            try:
                with _tar(files, links, folders) as tar:
                    if _BUILDKIT_ONLY.search(text) and not is_podman(client):  # Podman has one builder.
                        _build_with_buildkit(tar, tag, arguments, image.build_seconds)
                    else:
                        _build(client, tar, tag, arguments, image.build_seconds)
            except _BuildFailed as error:
                too_old = (
                    "Here-documents need a recent Podman, such as 5.4. " if "<<" in text and is_podman(client) else ""
                )
                raise InputError(
                    f"The task's image did not build. Check its Dockerfile and its `build_timeout_sec`. {too_old}"
                    f"WARMSTART_BUILD_NETWORK names another network for builds. The log ends:\n{error}"
                ) from None
    return tag


def _with_git_dates(dockerfile: str) -> str:
    """A commit that the build makes then has one hash in every build. In a here-document, FROM may be SQL."""
    start = r"(?im)(?<!\\\n)^\ufeff?[ \t]*FROM[ \t][^\\\n]*\n"
    return re.sub(start, lambda line: line[0] + _GIT_DATES, dockerfile, count=1 if "<<" in dockerfile else 0)


def _pull(client: docker.DockerClient, name: str, can_build: bool) -> bool:
    try:
        return has_image(client, name) or bool(client.images.pull(name))
    except APIError as error:
        if not can_build:
            raise InputError(
                f"The task's image {name} could not be pulled: {error.explanation}. Check `docker_image` in its "
                "task.toml, or pull the image yourself."
            ) from None
        log.warning(f"The image {name} could not be pulled, so the task's Dockerfile is built in its place.")
        return False


def _offline_files(steps: InstallSteps, workdir: str | None) -> dict[str, str]:
    """What the stage that runs the install commands is given, by path."""
    start = [f"cd {shlex.quote(workdir)}"] if workdir else []
    start += [f"bring_uv {'installed' if steps.installs_uv else 'own'}"] if steps.uv else []
    return {
        "warmstart/prepare.sh": (_OFFLINE / "prepare.sh").read_text(encoding="utf-8"),
        "warmstart/steps.sh": "\n".join([*start, *steps.commands, ""]),
        "var/lib/warmstart/offline/stand-in": (_OFFLINE / "stand-in").read_text(encoding="utf-8"),
        "var/lib/warmstart/offline/notes": "".join(f"{note}\n" for note in steps.unprepared),
        **{f"tests/{name}": text for name, text in steps.files.items()},
    }


def _apt_command(packages: Sequence[str]) -> str | None:
    script = (
        "command -v apt-get >/dev/null || { echo 'The system needs apt packages, and the image has no apt-get.'; "
        "exit 1; }; apt-get update -qq && DEBIAN_FRONTEND=noninteractive "
        'apt-get install -y -qq --no-install-recommends "$@" && rm -rf /var/lib/apt/lists/*'
    )
    return json.dumps(["bash", "-c", script, "apt", *packages]) if packages else None


@contextmanager
def _tar(
    files: Mapping[str, ContextFile | str], links: Mapping[str, str] | None = None, folders: Sequence[str] = ()
) -> Iterator[IO[bytes]]:
    """A build context. A text is one of our own files."""
    links = links or {}
    parents = {parent.as_posix() for name in (*files, *links, *folders) for parent in Path(name).parents[:-1]}
    with tempfile.TemporaryFile() as archive:
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for name in sorted({*files, *links, *folders, *parents}):
                member = tarfile.TarInfo(name)
                member.mtime, member.mode = MTIME, 0o755
                if isinstance(file := files.get(name), ContextFile):
                    member.size, member.mode = file.path.stat().st_size, file.mode
                    with file.path.open("rb") as data:
                        tar.addfile(member, data)
                elif file is not None:
                    member.size = len(file.encode())
                    tar.addfile(member, io.BytesIO(file.encode()))
                else:
                    member.type = tarfile.SYMTYPE if name in links else tarfile.DIRTYPE
                    member.linkname = links.get(name, "")
                    tar.addfile(member)
        archive.seek(0)
        yield archive


def _build(client: docker.DockerClient, tar: IO[bytes], tag: str, arguments: dict[str, str], seconds: float) -> str:
    """Gives the log."""
    said, deadline = [], time.monotonic() + seconds
    try:
        for event in client.api.build(
            fileobj=tar,
            custom_context=True,
            tag=tag,
            buildargs=arguments,
            labels={TASK_LABEL: "image"},
            network_mode=os.environ.get("WARMSTART_BUILD_NETWORK"),
            timeout=math.ceil(seconds),
            rm=True,
            forcerm=True,
            decode=True,
        ):
            said.append(event.get("stream", ""))
            if "error" in event:
                raise _BuildFailed(_end("".join(said) + event["error"]))
            if time.monotonic() > deadline:
                raise TimeoutError
    except (TimeoutError, ReadTimeoutError):
        raise _BuildFailed(_end(f"{''.join(said)}It was stopped after {seconds:g} seconds.")) from None
    except APIError as error:
        raise _BuildFailed(_end(str(error.explanation))) from None
    return _plain("".join(said))


def _build_with_buildkit(tar: IO[bytes], tag: str, arguments: dict[str, str], seconds: float) -> None:
    """The SDK knows only the older builder, which has no here-documents and no `--mount`."""
    command = ["docker", "build", "--progress=plain", f"--tag={tag}", f"--label={TASK_LABEL}=image"]
    command += [f"--build-arg={name}={value}" for name, value in arguments.items()]
    command += [f"--network={network}"] if (network := os.environ.get("WARMSTART_BUILD_NETWORK")) else []
    needs = "The Dockerfile uses syntax that needs BuildKit: the `docker` command, with its buildx plugin."
    env = {**os.environ, "DOCKER_BUILDKIT": "1"}
    try:
        subprocess.run([*command, "-"], stdin=tar, capture_output=True, env=env, timeout=seconds, check=True)
    except FileNotFoundError:
        raise _BuildFailed(f"{needs} Install them.") from None
    except subprocess.TimeoutExpired:
        raise _BuildFailed(f"It was stopped after {seconds:g} seconds.") from None
    except subprocess.CalledProcessError as error:
        raise _BuildFailed(f"{_end(error.stderr.decode(errors='replace'))}\n{needs}") from None


def _plain(text: str) -> str:
    """Less its colours, and the builder's lines about layers and containers."""
    text = re.sub(r"\x1b\[[\d;]*m", "", text)
    return re.sub(r"(?m)^( ---> |Removing intermediate container ).*\n", "", text)


def _end(text: str) -> str:
    return _plain(text).strip()[-1200:]

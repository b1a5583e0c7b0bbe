"""For clusters with no Docker and no root: the `process` sandbox's virtual environment, in an Apptainer container.

The container's root is an empty folder. It sees this machine's programs and libraries, read-only, and nothing else.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from ...core.errors import InputError
from ...core.files import cache_dir
from ..program import BOOT, NO_TASK_IMAGES, NO_WRITABLE_FOLDERS, WORKDIR, Channel, Limits, Runtime
from ..task_image import TaskImage
from .process import guest_process, host_library, path_of, virtual_environment

# `--no-mount` also drops the folders that a site's own configuration binds, such as its homes and scratch space.
ISOLATION = "--userns --containall --no-init --no-privs --no-eval --net --network none --hostname sandbox"
UNMOUNTED = "home,cwd,hostfs,bind-paths,sys"


class ApptainerSandbox:
    """Runs each guest in an Apptainer container."""

    opens_tasks = False

    def __init__(self) -> None:
        self._tried = False

    def prepare(self, runtime: Runtime) -> str:
        """Apptainer is first looked for here, so that nobody is told to install it for a card that needs Docker."""
        if not self._tried:
            self._try_it()
            self._tried = True
        return virtual_environment(runtime)

    def _try_it(self) -> None:
        if not (program := shutil.which("apptainer")):
            raise InputError(
                "There is no `apptainer` on the PATH. Load your cluster's module, or install it without root: "
                "`conda install -c conda-forge apptainer`."
            )
        self._program = program
        with tempfile.TemporaryDirectory() as folder:
            command = [*self._command(Path(folder)), sys.base_prefix + "/bin/python3", "-I", "-S", "-c", ""]
            done = subprocess.run(command, env={}, capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode:
            raise InputError(
                f"Apptainer could not start a container: {done.stderr.strip()[-500:]}\nIt needs unprivileged user and "
                "network namespaces. Ask your administrator to allow them (`sysctl user.max_user_namespaces`)."
            )

    @contextmanager
    def open(self, runtime: Runtime, limits: Limits, writable: Sequence[str] = ()) -> Iterator[Channel]:
        if writable:
            raise InputError(NO_WRITABLE_FOLDERS)
        venv = self.prepare(runtime)
        folder = Path(tempfile.mkdtemp(prefix="warmstart-")).resolve()
        library = host_library()
        guest = ["/usr/bin/env", "-i", f"PATH={path_of(venv)}", f"WARMSTART_LIBRARY={library}", "python3", *BOOT]
        # The guest cannot remove its own mount, and we may be killed. The shell outlives both.
        tidy = ["/bin/sh", "-c", '"$@"; chmod -R u+rwx "$0"; rm -rf "$0"', str(folder)]
        with guest_process([*tidy, *self._command(folder, venv, library), *guest], folder, venv) as channel:
            yield channel

    def open_task(self, runtime: Runtime, limits: Limits, image: TaskImage, disk_mb: int) -> NoReturn:
        raise InputError(NO_TASK_IMAGES)

    def _command(self, folder: Path, *also: str) -> list[str]:
        for name in ("work", "root/dev", "root/etc", "root/proc", "root/tmp", "root/var/tmp"):
            (folder / name).mkdir(parents=True)
        # Not whole prefixes, since people keep projects in /usr/src and in their Python's folder.
        prefixes = dict.fromkeys(["/", "/usr", "/usr/local", sys.base_prefix])
        system = [Path(prefix, name) for prefix in prefixes for name in ("bin", "lib", "lib64", "share")]
        wanted = [*system, "/etc/alternatives", "/etc/ld.so.cache", *filter(None, also)]
        shown = [path for path in wanted if Path(path).exists()]
        binds = [f"--bind={path}:{path}:ro" for path in shown] + [f"--bind={folder}/work:{WORKDIR}"]
        options = [*ISOLATION.split(), f"--no-mount={UNMOUNTED}", f"--cwd={WORKDIR}", *binds]
        settings = f"APPTAINER_CONFIGDIR={cache_dir() / 'apptainer'}"
        return ["/usr/bin/env", settings, self._program, "--silent", "exec", *options, f"{folder}/root"]

"""The main job on Podman, with a service and storage of the test's own. Fails, and does not skip, without Podman."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from docker import from_env
from harness import generate_and_verify, instructed, with_roles, write_benchmark
from programs import play, write_system
from shell_work import AGENT, in_turn, outputs, shell_agent, write_task
from warmstart.agents.problem import Problem
from warmstart.agents.run import run
from warmstart.agents.tape import Tape
from warmstart.sandbox import warm_pool
from warmstart.sandbox.choose_engine import make_sandbox
from warmstart.sandbox.engines.pruning import prune_engine
from warmstart.sandbox.program import Limits, Runtime
from warmstart.shards.dataset import Dataset
from warmstart.shards.verify import Verifier

IDLE_SECONDS = 300
"""A service whose test was killed ends by itself, and shares nothing with the next one."""
LOOK = [
    "id -u; ls -ld .; ls -lAR; env",
    "for d in / /tmp /var/tmp /run /run/lock /usr/local .; do [ -w $d ] && echo $d; done; ls /sys/class/net | grep ^e",
    "grep -E 'Cap(Eff|Bnd)|NoNewPrivs|Seccomp:' /proc/self/status",
    "cd /sys/fs/cgroup; cat memory.max memory/memory.limit_in_bytes pids.max pids/pids.max 2>/dev/null",
]


@contextmanager
def podman_service(storage):
    """Gives its DOCKER_HOST."""
    state = Path(tempfile.mkdtemp(prefix="podman-", dir="/tmp"))  # Podman takes 50 characters at most for this path.
    engine = {"cgroup_manager": "cgroupfs", "events_logger": "file", "lock_type": "file", "tmp_dir": f"{state}/tmp"}
    if shutil.which("runc"):  # Podman prefers crun, which refuses a machine that mounts both versions of cgroups.
        engine["runtime"] = "runc"
    lines = ["[engine]", *(f"{key} = {json.dumps(value)}" for key, value in engine.items())]
    (state / "containers.conf").write_text("\n".join([*lines, "[network]", f'network_config_dir = "{state}"']))
    # Podman hands its proxies to containers. Nothing here uses FTP.
    env = os.environ | {"CONTAINERS_CONF": f"{state}/containers.conf", "ftp_proxy": "http://me:secret@proxy.invalid"}
    podman = ["podman", f"--root={storage}", f"--runroot={state}/run", "--storage-driver=overlay"]
    podman += ["--storage-opt=overlay.skip_mount_home=true"]
    address = f"unix://{state}/socket"
    service = subprocess.Popen([*podman, "system", "service", f"--time={IDLE_SECONDS}", address], env=env)
    try:
        while not (state / "socket").exists():
            assert service.poll() is None, "Podman's service did not start."
            time.sleep(0.1)
        yield address
    finally:
        warm_pool.drain()
        service.terminate()
        service.wait()
        for kind in ("container", "volume", "image"):
            subprocess.run([*podman, kind, "rm", "--all", "--force"], env=env, stdout=subprocess.DEVNULL)
        shutil.rmtree(state, ignore_errors=True)


@pytest.fixture
def podman(tmp_path, docker, monkeypatch):
    """Its client. It has the base image from Docker, and DOCKER_HOST names it."""
    docker.prepare(Runtime())
    with podman_service(tmp_path / "storage") as address, closing(from_env(timeout=600)) as first:
        monkeypatch.setenv("DOCKER_HOST", address)
        with closing(from_env(timeout=600)) as client:
            client.images.load(first.api.get_image(os.environ.get("WARMSTART_BASE_IMAGE", "python:3.11-slim")))
            yield client


@pytest.mark.slow
def test_podman_runs_the_main_job_in_the_same_sandbox_as_docker(tmp_path, serve, docker, podman):
    def agent(body):
        step = len(body["messages"]) // 2 - 1
        return [LOOK[0], "echo 41" if instructed(body) else "echo 42", "DONE"][step]

    system = write_system(tmp_path / "system", AGENT.replace('answer("done")', 'answer(messages[-1]["content"])'))
    benchmark = write_benchmark(tmp_path / "sums", [{"question": "What is 6 * 7?", "answer": 42}])
    (trace,) = generate_and_verify(tmp_path, serve(with_roles(agent)), benchmark, system, sandbox="docker", steps=[1])
    assert (trace.when, trace.final_answer.strip()) == (1, "41")
    assert [row.problem for row in Verifier(Dataset(tmp_path / "out"), docker, trust=False).check_all(1)] == [None]

    sandbox, shell = make_sandbox("docker"), shell_agent(tmp_path / "shell")
    seen, writable, powers, limits = outputs(play(shell, sandbox, in_turn(LOOK), memory_mb=128, processes=32))
    assert seen.startswith("65534\n") and "secret" not in seen
    assert (writable, limits.split()) == (".\n", [str(128 << 20), "32"])
    assert powers.split()[1::2] == ["0" * 16, "0" * 16, "1", "2"]

    task = {"limits": Limits(), "task_environment": write_task(tmp_path / "task")}
    episode = run(shell, Problem(question="?"), Tape(), sandbox, in_turn(["env; touch done"]), **task)
    assert episode.report.success and "secret" not in outputs(episode)[0]

    warm_pool.drain()
    assert prune_engine(podman, everything=True).volumes == 1
    assert not [tag for image in podman.images.list() for tag in image.tags if "warmstart" in tag]

"""What goes wrong around an episode: a greedy agent, a killed host, a dead engine, and nonsense on the relay."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import docker as sdk
import pytest
from programs import echo, make_system, play
from warmstart.core.errors import Halt, Unavailable
from warmstart.sandbox import guest_frames
from warmstart.sandbox.choose_engine import make_sandbox
from warmstart.sandbox.engines.docker import LABEL
from warmstart.sandbox.program import Runtime

slow = pytest.mark.slow

GREEDY = {
    "forks": ("while True:\n    try: os.fork()\n    except OSError: time.sleep(0.05)", "timeout"),
    "prints": ("while True: print('x' * 100_000)", "timeout"),
    "floods": ("while True: note('agent', observation='x' * 100_000)", "timeout"),
    "fills": ("with open('big', 'wb') as file:\n    while True: file.write(b'x' * 2**20)", "out_of_memory"),
    "eats": ("held = []\nwhile True: held.append(b'x' * 2**20)", "out_of_memory"),
}


@slow
@pytest.mark.parametrize("greed", GREEDY)
def test_a_greedy_agent_hurts_only_its_own_episode(tmp_path, docker, greed):
    source, termination = GREEDY[greed]
    greedy = make_system(tmp_path / "greedy", f"say('hi')\n{source}")
    modest = make_system(tmp_path / "modest", "answer(say('hi'))")
    limits = {"memory_mb": 160, "processes": 24, "seconds": 1.5 if termination == "timeout" else 60}
    with ThreadPoolExecutor() as pool:
        beside = pool.submit(play, modest, docker, **limits | {"seconds": 60})
        assert play(greedy, docker, **limits).termination == termination
    assert beside.result().answer == play(modest, docker, **limits | {"seconds": 60}).answer == "re: hi"


HOST = """
import json, os, sys, time
from pathlib import Path
from programs import echo, make_system, play
from warmstart.sandbox.choose_engine import make_sandbox

def telling(ask):
    print(json.dumps(ask.request["messages"][0]["content"]), flush=True)
    return echo(ask)

sandbox, folder = make_sandbox(sys.argv[1]), Path(sys.argv[2])
tell = "say(open('/proc/self/mountinfo').read())"
play(make_system(folder / "idle", tell, env={"MARK": str(folder)}), sandbox, telling)
if sys.argv[3] == "kill":
    stray = "import subprocess; subprocess.Popen(['sleep', '600'], start_new_session=True)"
    busy = make_system(folder / "busy", f"{stray}; {tell}; time.sleep(600)", env={"MARK": str(folder), "BUSY": "1"})
    play(busy, sandbox, telling)
"""


def processes_marked(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            found += [process.name] * (f"MARK={folder}".encode() in (process / "environ").read_bytes())
    return found


@pytest.mark.parametrize("end", ["kill", "exit"])
@pytest.mark.parametrize("kind", ["process", pytest.param("docker", marks=slow), pytest.param("apptainer", marks=slow)])
def test_nothing_outlives_the_host_whether_busy_or_idle(tmp_path, kind, end):
    (temporary := tmp_path / "tmp").mkdir()
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "TMPDIR": str(temporary)}

    def left():
        containers = sdk.from_env().api.containers(all=True, filters={"label": LABEL}) if kind == "docker" else []
        return [*(each for each in containers if each["Id"] in mounts), *temporary.iterdir()]

    command = [sys.executable, "-c", HOST, kind, tmp_path, end]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as host:
        mounts = json.loads(host.stdout.readline())
        if end == "kill":
            mounts += json.loads(host.stdout.readline())
            assert len(left()) == 2
            assert kind == "docker" or processes_marked(tmp_path)
            host.kill()
    for _ in range(300 * (end == "kill")):
        if left() or processes_marked(tmp_path):
            time.sleep(0.1)
        else:
            break
    assert (left(), processes_marked(tmp_path)) == ([], [])


class Proxy:
    """Stands in front of the engine, so that a test can cut it off."""

    def __init__(self, path):
        self.engine = os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock").removeprefix("unix://")
        self.sockets = [socket.create_server(path, family=socket.AF_UNIX)]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, far = self.sockets[0].accept()[0], socket.socket(socket.AF_UNIX)
                far.connect(self.engine)
                self.sockets += [near, far]
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=self.copy, args=pair, daemon=True).start()

    def copy(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def cut(self):
        for each in self.sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


@slow
def test_a_dead_engine_stops_the_run_and_is_never_the_agents_failure(tmp_path, docker, monkeypatch):
    proxy = Proxy(str(tmp_path / "engine"))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/engine")
    sandbox = make_sandbox("docker")
    system = make_system(tmp_path, "try: answer(say('hi'))\nexcept Exception: answer('gave up')")
    idle = make_system(tmp_path, "answer('ok')", env={"IDLE": 1})
    assert play(idle, sandbox).answer == "ok"
    for act in (
        lambda: play(system, sandbox, lambda ask: proxy.cut() or echo(ask)),
        lambda: play(system, sandbox),
        lambda: play(idle, sandbox),
        lambda: sandbox.prepare(Runtime(requirements=["another"])),
    ):
        with pytest.raises(Halt, match="The Docker engine has stopped answering"):
            act()


@slow
def test_a_container_that_was_never_started_is_swept(docker):
    engine = sdk.from_env()
    stale = engine.containers.create(docker.prepare(Runtime()), "true", labels={LABEL: "0"})
    make_sandbox("docker")
    assert not engine.api.containers(all=True, filters={"id": stale.id})


class Canned:
    """A sandbox whose guest says these bytes, whatever it is told."""

    def __init__(self, *chunks):
        self.chunks, self.masks = chunks, {}

    def open(self, runtime, limits, writable):
        return contextlib.nullcontext(self)

    def write(self, data):
        pass

    def read(self):
        return iter(self.chunks)


READY = b'{"type": "ready", "problem": null}\n'
EXIT = b'{"type":"exit","code":0,"answer":"NDI=","files":{},"log":"","out_of_memory":false,"deserted":false}\n'


def test_a_frame_may_be_split_anywhere(tmp_path):
    assert play(make_system(tmp_path, ""), Canned(*(bytes([byte]) for byte in READY + EXIT))).answer == "42"


@pytest.mark.parametrize(
    "said",
    [
        b"",
        b"\n",
        EXIT[:-1],
        b'{"type":"request","id":0,"method":"POST","path":"/step","size":9}\n{}',
        b"\xff\xfe\n",
        b"[" * 5000 + b"\n",
        b"x" * 20_000,
        EXIT.replace(b'"exit"', b'"other"'),
        EXIT.replace(b"NDI=", b"N"),
        EXIT.replace(b"NDI=", b"!!"),
        EXIT.replace(b"{}", b'{"../x": "NDI="}'),
        EXIT.replace(b"{}", b'{"/etc/x": "NDI="}'),
    ],
    ids=lambda said: repr(said[:40]),
)
def test_nonsense_on_the_relay_is_the_sandboxes_fault(tmp_path, monkeypatch, said):
    monkeypatch.setattr(guest_frames, "MAX_FRAME", 10_000)
    with pytest.raises(Unavailable, match="The sandbox broke"):
        play(make_system(tmp_path, ""), Canned(READY, said))

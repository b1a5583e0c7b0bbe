import json
import socket
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import docker as sdk
import pytest
from programs import make_system, play
from warmstart.agents.problem import Attachment, Problem
from warmstart.core.errors import InputError
from warmstart.sandbox.choose_engine import make_sandbox
from warmstart.sandbox.engines.docker import _Attached
from warmstart.sandbox.engines.engine_traits import EngineTraits
from warmstart.sandbox.program import Runtime

slow = pytest.mark.slow


def test_the_environment_is_clean(tmp_path, sandbox, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-real-secret")
    monkeypatch.setenv("OTHER_TOKEN", "another-secret")
    seen = play(make_system(tmp_path, "answer(str(dict(os.environ)))", env={"MODE": 3}), sandbox).answer
    assert "secret" not in seen
    assert "'OPENAI_API_KEY': 'warmstart-dummy-key'" in seen
    assert "'MODE': '3'" in seen


def test_attachments_go_in_outputs_come_back_and_no_state_is_carried(tmp_path, sandbox):
    (table := tmp_path / "table.csv").write_bytes(b"\xff1" * 800_000)
    problem = Problem(question="?", files=[Attachment.of(table, "in/table.csv")], outputs=["*.out"])
    source = """
        answer(f"{os.path.exists('made.out')} {os.path.getsize(task()['files'][0])}")
        open("made.out", "w").write("result")
    """
    system = make_system(tmp_path / "system", source)
    for _ in range(2):
        episode = play(system, sandbox, problem=problem)
        assert (episode.answer, episode.files) == ("False 1600000", {"made.out": b"result"})


def test_what_the_program_prints_cannot_reach_the_relay(tmp_path, sandbox):
    source = """print('{"type": "fault", "message": "fake"}\\n' * 100_000); answer(say(sys.stdin.read() + 'hi'))"""
    assert play(make_system(tmp_path, source), sandbox).answer == "re: hi"


def test_the_process_sandbox_leaves_no_child_and_no_folder(tmp_path, process):
    source = """
        import subprocess
        child = subprocess.Popen(["sleep", "60"])
        answer(json.dumps([child.pid, list(os.getcwd())]))
    """
    pid, folder = json.loads(play(make_system(tmp_path, source), process).answer)
    assert not Path("".join(folder)).exists()
    state = subprocess.run(["ps", "-o", "state=", "-p", str(pid)], capture_output=True, text=True).stdout
    assert state.strip() in ("", "Z")


def test_with_no_engine_the_error_says_how_to_go_on(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    with pytest.raises(InputError, match=r"Start Docker.*--sandbox process"):
        make_sandbox("docker")


@pytest.mark.parametrize(
    ("info", "warned"),
    [
        ({"MemoryLimit": True, "CgroupVersion": "1"}, False),
        ({"MemoryLimit": False, "CgroupVersion": "2"}, True),
        ({"MemoryLimit": True, "CgroupVersion": "1", "Rootless": True}, True),
        ({"MemoryLimit": True, "CgroupVersion": "1", "SecurityOptions": ["name=rootless"]}, True),
        ({"MemoryLimit": True, "CgroupVersion": "2", "Rootless": True}, False),
    ],
)
def test_an_engine_that_would_ignore_the_limits_is_named(caplog, info, warned):
    EngineTraits(SimpleNamespace(info=lambda: info, version=dict)).ulimits()
    assert ("cannot hold `memory_mb`" in caplog.text) == warned


@slow
def test_a_container_has_no_root_no_network_and_one_writable_folder(tmp_path, docker):
    source = """
        import socket
        writable = [path for path in ("/", "/tmp", "/usr/local", ".") if os.access(path, os.W_OK)]
        links = [name for _, name in socket.if_nameindex() if name.startswith("eth")]
        answer(str([os.getuid(), writable, links, os.access("/proc/1/fd/1", os.W_OK)]))
    """
    assert play(make_system(tmp_path, source), docker).answer == "[65534, ['.'], [], False]"


@slow
def test_a_memory_kill_is_named_even_if_the_agent_carries_on(tmp_path, docker):
    system = make_system(tmp_path, "run_python('x = b\"1\" * 2**30'); answer('carried on')")
    assert play(system, docker, memory_mb=128).termination == "out_of_memory"


@slow
def test_processes_are_limited(tmp_path, docker):
    source = """
        import subprocess
        children = []
        try:
            for _ in range(100):
                children.append(subprocess.Popen(["sleep", "60"]))
        except OSError:
            answer(str(len(children)))
    """
    assert 0 < int(play(make_system(tmp_path, source), docker, processes=32).answer) < 32


@slow
def test_an_image_is_built_once_and_a_failed_build_names_the_card(docker):
    tag = docker.prepare(Runtime())
    built = sdk.from_env().images.get(tag).id
    assert sdk.from_env().images.get(make_sandbox("docker").prepare(Runtime())).id == built
    with pytest.raises(InputError, match="Check the card's `requirements`"):
        docker.prepare(Runtime(requirements=["./no-such-folder"]))


def test_an_output_whose_name_is_not_text_comes_back(tmp_path, process):
    system, problem = (
        make_system(tmp_path, r"open(b'\xff.out', 'w').write('1')"),
        Problem(question="?", outputs=["*.out"]),
    )
    assert play(system, process, problem=problem).files == {"\ufffd.out": b"1"}


def test_frames_from_an_engine_over_tls_arrive_whole_even_after_a_silence(tmp_path):
    certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=engine.test"
    pem, names = tmp_path / "engine.pem", ["-addext", "subjectAltName=DNS:engine.test"]
    subprocess.run([*certify.split(), *names, "-keyout", pem, "-out", pem], check=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(pem)
    theirs, ours = socket.socketpair()
    with ThreadPoolExecutor() as pool:
        accepted = pool.submit(tls.wrap_socket, theirs, server_side=True)
        with ssl.create_default_context(cafile=pem).wrap_socket(ours, server_hostname="engine.test") as host:
            host.settimeout(0.01)
            frames = _Attached(host).read()
            with accepted.result() as engine:
                first = pool.submit(next, frames)
                time.sleep(0.05)
                engine.sendall(b"\2\0\0\0\0\0\0\3err" + b"\1\0\0\0\0\0\0\2hi")
                assert first.result(30) == b"hi"
            assert list(frames) == []

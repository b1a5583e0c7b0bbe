"""Fails, and does not skip, where Apptainer is missing."""

import json
import os
from pathlib import Path

import pytest
from harness import generate_and_verify, instructed, with_roles, write_benchmark
from programs import make_system, play, write_system
from warmstart.core.errors import InputError
from warmstart.sandbox.choose_engine import make_sandbox
from warmstart.sandbox.program import Runtime
from warmstart.seeds.benchmark import Benchmark
from warmstart.seeds.benchmark_check import check_benchmark
from warmstart.shards.dataset import Dataset
from warmstart.shards.verify import sandbox_for


def test_a_missing_program_and_closed_namespaces_are_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"no `apptainer` on the PATH.*conda-forge"):
        make_sandbox("apptainer").prepare(Runtime())
    (tmp_path / "apptainer").write_text("#!/bin/sh\necho 'Failed to create user namespace' >&2; exit 1")
    (tmp_path / "apptainer").chmod(0o755)
    with pytest.raises(InputError, match=r"Failed to create user namespace\n.*Ask your administrator"):
        make_sandbox("apptainer").prepare(Runtime())


def test_a_benchmark_that_needs_docker_says_so_before_apptainer_is_missed(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    environment = {"command": "true", "writable": ["/tmp"]}
    card = write_benchmark(tmp_path, [{"question": "One?", "answer": 1}], environment=environment)
    with pytest.raises(InputError, match="only in Docker"):
        check_benchmark(Benchmark.load(card), sandbox=lambda: make_sandbox("apptainer"), limit=None)


@pytest.mark.slow
def test_the_agent_sees_no_network_no_key_and_none_of_the_users_files(tmp_path, serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-real-secret")
    monkeypatch.setenv("APPTAINER_BIND", str(tmp_path))
    source = """
        import socket
        port, *paths = json.loads(os.environ["LOOK"])
        seen = [path for path in paths if os.path.exists(path)]
        writable = [path for path in ("/", "/usr/bin", sys.prefix, sys.base_prefix, ".") if os.access(path, os.W_OK)]
        links = [name for _, name in socket.if_nameindex() if name.startswith("e")]
        powers = int(open("/proc/self/status").read().split("CapEff:")[1].split()[0], 16)
        reached = socket.socket().connect_ex(("127.0.0.1", port)) == 0
        answer(str([seen, writable, links, powers, reached, "secret" in str(os.environ), os.path.exists("/tmp/mark")]))
        open("/tmp/mark", "w")
    """
    look = [serve(None).port, str(tmp_path), __file__, f"/proc/{os.getpid()}", str(Path.home() / ".bashrc")]
    system, sandbox = make_system(tmp_path, source, env={"LOOK": json.dumps(look)}), make_sandbox("apptainer")
    for _ in range(2):
        assert play(system, sandbox).answer == "[[], ['.'], [], 0, False, False, False]"


@pytest.mark.slow
def test_a_trace_is_generated_and_verified_with_the_cards_requirements(tmp_path, serve):
    def agent(body):
        said = body["messages"][0]["content"]
        return "41" if instructed(body) else said if said.isdigit() else "42"

    source = "answer(say(say(sys.modules['idna'].decode('sum'))))"
    system = write_system(tmp_path / "system", source, requirements=["idna"], preload=["idna"])
    benchmark = write_benchmark(tmp_path / "sums", [{"question": "What is 6 * 7?", "answer": 42}])
    server = serve(with_roles(agent))
    (trace,) = generate_and_verify(tmp_path, server, benchmark, system, sandbox="apptainer", steps=[0])
    assert (trace.when, trace.final_answer) == (0, "41")
    with pytest.raises(InputError, match="If you trust it, add --trust"):
        sandbox_for(Dataset(tmp_path / "out"), "apptainer", trust=False)

"""The flow as Prefect runs it, and the command as a terminal stops it."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import chain
import pytest
from harness import generate, instructed, with_roles
from warmstart.flows.prefect.temporary_server import QUIET

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("runner", ["threads", "dask"])
def test_the_flow_has_its_subflows_and_one_named_task_for_each_seed_and_attempt(tmp_path, serve, monkeypatch, runner):
    for name, value in QUIET.items():
        monkeypatch.setenv(name, value)
    server = serve(with_roles(chain.agent, chain.injector))
    path = chain.recipe(tmp_path, server, steps=[1], tasks=1, concurrency=1, runner=runner)
    from prefect.client.orchestration import get_client
    from prefect.testing.utilities import prefect_test_harness
    from warmstart.flows.prefect import generate_flow

    with prefect_test_harness(server_startup_timeout=180):
        assert generate_flow.generate(str(path))["traces"] == 1
        with get_client(sync_client=True) as client:
            runs = {client.read_flow(run.flow_id).name: run.state_name for run in client.read_flow_runs()}
            (artifact,) = client.read_artifacts()
            for _ in range(300):  # Task runs reach the server as events.
                if {"seed sums/tiny t0", "attempt R.2 at step 1 of t0"} <= (
                    names := {t.name for t in client.read_task_runs()}
                ):
                    break
                time.sleep(0.1)
    assert (artifact.key, json.loads(artifact.data)) == ("funnel", [{"outcome": "kept", "attempts": 1}])
    assert runs == dict.fromkeys(["generate", "collect-seeds", "scout-seeds", "inject", "write-shards"], "Completed")
    assert {"seed sums/tiny t0", "attempt R.2 at step 1 of t0"} <= names


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes_and_pays_again_only_for_the_call_in_flight(tmp_path, serve, stop):
    hanging, released = threading.Event(), threading.Event()

    def agent(body):
        if sum(map(instructed, server.to("agent"))) == 2 and not hanging.is_set():
            hanging.set()
            released.wait(120)
        return chain.agent(body)

    server = serve(with_roles(agent, chain.injector))
    path = chain.recipe(tmp_path, server, steps=[1], traces=2, concurrency=1)
    command = [Path(sys.executable).with_name("warmstart"), "generate", path]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    ) as run:
        assert hanging.wait(300)
        os.killpg(run.pid, stop)
        said = run.communicate(timeout=100)[0]
    released.set()
    if stop == signal.SIGINT:
        assert (run.returncode, "1 of 2 traces" in said, "Traceback" in said) == (1, True, False)
    made = generate(path)
    assert (made.funnel.traces, len(server.requests), made.problems()) == (2, 2 * 11 + 1, [])


def test_dask_workers_make_a_dataset_that_verifies(tmp_path, serve):
    server = serve(with_roles(chain.agent, chain.injector))
    path = chain.recipe(tmp_path, server, steps=[1], traces=2, concurrency=1, runner="dask")
    done = subprocess.run(
        [Path(sys.executable).with_name("warmstart"), "generate", path], capture_output=True, text=True
    )
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
    made = generate(path)
    assert (made.funnel.traces, len(server.requests), made.problems()) == (2, 2 * 11, [])


def test_a_stop_on_a_dask_worker_is_told_in_our_words_alone(tmp_path, serve):
    server = serve(with_roles(chain.agent, chain.injector))
    path = chain.recipe(tmp_path, server, concurrency=1, runner="dask", budget_usd=1e-6)
    done = subprocess.run(
        [Path(sys.executable).with_name("warmstart"), "generate", path], capture_output=True, text=True
    )
    said = ("Raise `budget_usd`" in " ".join(done.stderr.split()), "Compute Failed" in done.stderr)
    assert (done.returncode, said, server.requests) == (1, (True, False), []), done.stderr

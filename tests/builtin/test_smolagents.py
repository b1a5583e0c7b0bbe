"""The real smolagents in Docker, on a DA-Bench task with its table attached, against a scripted provider."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import ERROR, PLAN, generate, instructed, with_roles, write_recipe
from scripted import text_of
from stored_files import files_in
from warmstart.core.errors import InputError

pytestmark = pytest.mark.slow

KEY = "sk-the-real-key-0123456789"
EDIT = json.dumps({"edits": [{"line": "value = fares.mean()", "replacement": "value = fares.median()"}]})
CODE = [
    "import pandas as pd\nprint(pd.read_csv('fares.csv')['cost'])",
    "fares = pd.read_csv('fares.csv')['fare']\nvalue = fares.mean()\nprint(value)",
    "final_answer(f'@mean_fare[{value:.2f}]')",
]


def action(code):
    return f"Thought: on we go.\n<code>\n{code}\n</code>\nObservation: invented by the model"


def step_of(body):
    return sum(message["role"] == "assistant" for message in body["messages"])


def agent(body):
    return action(CODE[step_of(body)].replace("mean()", "median()" if instructed(body) else "mean()"))


@pytest.fixture
def run(tmp_path, docker, monkeypatch):
    """A task that we wrote, in DA-Bench's layout."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (tables := tmp_path / "dabench" / "da-dev-tables").mkdir(parents=True)
    (tables / "fares.csv").write_text("name,fare\na,10\nb,20\nc,73.95\n")
    question = {
        "id": 1,
        "question": "What is the mean fare?",
        "constraints": "Round to two places.",
        "format": "@mean_fare[value]",
    }
    (tables.parent / "da-dev-questions.jsonl").write_text(json.dumps(question | {"file_name": "fares.csv"}))
    (tables.parent / "da-dev-labels.jsonl").write_text(
        json.dumps({"id": 1, "common_answers": [["mean_fare", "34.65"]]})
    )

    def made(server, **keys):
        keys = {"steps": [1], "attempts_per_seed": 1, "sandbox": "docker", "source": {"data": "dabench"}} | keys
        return generate(write_recipe(tmp_path, server, "dabench", "smolagents", **keys))

    return made


@pytest.mark.parametrize("forge", ["instruct", "edit"])
def test_a_trace_from_each_way_of_forging(tmp_path, serve, run, forge):
    server = serve(with_roles(agent, lambda body: EDIT if forge == "edit" else PLAN))
    made = run(server, forge=forge)
    (trace,) = made.traces
    assert (trace.who, trace.when, trace.final_answer) == ("agent", 1, "@mean_fare[20.00]")
    assert ["median" in step.text for step in trace.steps] == [False, True, False]
    assert "KeyError" in trace.steps[0].observation
    assert "invented" not in trace.model_dump_json()

    # After the seed's three calls, the server is asked for no step of the prefix, and the instruction is in one call.
    asked = [(step_of(body), ERROR in json.dumps(body)) for body in server.to("agent")]
    assert asked == [(0, False), (1, False), (2, False), *[(1, True)] * (forge == "instruct"), *[(2, False)] * 4]
    calls = len(server.requests)
    assert (run(server, forge=forge).traces, len(server.requests)) == ([trace], calls)

    assert made.problems() == []
    (path,) = made.dataset.out.glob("data/*.parquet")
    rows = pq.read_table(path).to_pylist()
    rows[0]["steps"][1]["observation"] = "all is well"
    pq.write_table(pa.Table.from_pylist(rows, pq.read_schema(path)), path)
    assert "row.steps[1].observation" in made.problems()[0]
    shutil.rmtree(tmp_path / "dabench")
    with pytest.raises(InputError, match="Pass --data"):
        made.problems()


def test_a_run_that_recovers_is_dropped(serve, run):
    def careful(body):
        return action("final_answer(f'@mean_fare[{fares.mean():.2f}]')") if step_of(body) == 2 else agent(body)

    made = run(serve(with_roles(careful)))
    assert (made.funnel.outcomes, made.traces) == ({"recovered": 1}, [])


def test_a_failed_control_drops_the_trace(serve, run):
    def shaky(body):
        return action("final_answer('@mean_fare[0]')") if len(server.to("agent")) > 6 else agent(body)

    made = run(server := serve(with_roles(shaky)))
    assert (made.funnel.outcomes, made.traces) == ({"control_failed": 1}, [])


def test_the_agent_sees_no_key_or_answer_and_cannot_reach_the_hosts_loopback(serve, run):
    look = """
import os, pathlib, socket
texts = [p for p in pathlib.Path('.').rglob('*') if p.is_file()]
print(dict(os.environ), [(str(p), p.read_text()) for p in texts])
print('connect gave', socket.socket().connect_ex(('127.0.0.1', PORT)))
"""

    def curious(body):
        return action("final_answer('none')" if step_of(body) else look.replace("PORT", str(server.port)))

    made = run(server := serve(with_roles(curious)))
    seen = text_of(server.to("agent")[1]["messages"][-1])
    assert all(text in seen for text in ("What is the mean fare?", "73.95", "warmstart-dummy-key", "connect gave 111"))
    assert KEY not in seen
    assert "34.65" not in seen
    assert f"Bearer {KEY}" in server.headers[0].values()
    assert not any(KEY.encode() in data for data in files_in(made.dataset.out).values())

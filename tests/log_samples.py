"""Small logs in other tools' formats, and a server for labelling them."""

import json
import threading
from contextlib import contextmanager

from scripted import tool_call
from typer.testing import CliRunner
from warmstart.audit.web.labelling_session import Finding, session_for
from warmstart.audit.web.page_server import PageServer
from warmstart.cli.main import app
from warmstart.shards.corpus import Corpus, graded_runs


def save(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
    return path


def verdicts(data, **options):
    return {found.run.task_id: found.verdict for found in graded_runs(data, **options)}


def outline(run):
    return [(step.speaker, step.text, [call.name for call in step.tool_calls], step.observation) for step in run.steps]


def command(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def mini(instance, status="Submitted", text="I look."):
    messages = [
        {"role": "system", "content": "You have a shell."},
        {"role": "user", "content": f"Mend {instance}."},
        {"role": "assistant", "content": text, "tool_calls": [tool_call("bash", "c1", command="ls")]},
        {"role": "tool", "tool_call_id": "c1", "content": "a.py"},
        {"role": "assistant", "content": "Done.", "tool_calls": [tool_call("bash", "c2", command="submit")]},
        {"role": "exit", "content": "diff"},
    ]
    info = {"exit_status": status, "submission": "diff"}
    return {"info": info, "messages": messages, "trajectory_format": "mini-swe-agent-1.1", "instance_id": instance}


def tau2(*simulations, text="It is cancelled."):
    """Each simulation is its reward and its ending."""
    messages = [
        {"role": "assistant", "content": "Hello."},
        {"role": "user", "content": "Cancel it."},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "name": "cancel", "arguments": {"n": 2}}]},
        {"role": "tool", "id": "c", "content": "cancelled"},
        {"role": "assistant", "content": text},
    ]
    goal = {"actions": [{"name": "cancel", "arguments": {"n": 1}}]}
    return {
        "info": {"agent_info": {"llm": "m"}, "environment_info": {"domain_name": "retail", "policy": "Be kind."}},
        "tasks": [{"id": str(n), "evaluation_criteria": goal} for n in range(len(simulations))],
        "simulations": [
            {"id": f"s{n}", "task_id": str(n), "termination_reason": ending, "messages": messages}
            | {"reward_info": None if reward is None else {"reward": reward}}
            for n, (reward, ending) in enumerate(simulations)
        ],
    }


def session(data, reviewer="ann", notes=None, size=50):
    corpus = Corpus(data, needs_labels=False)
    return session_for(corpus, notes or corpus.root / "audit", reviewer, size)


def label(data, task, reviewer="ann", notes=None, finding="error", **said):
    own = session(data, reviewer, notes)
    [run] = [found.run for found in graded_runs(data) if found.run.task_id == task]
    [key] = [key for key, each in own.sampled.items() if each.id == run.id]
    return own.label(key, Finding(finding=finding, **said))


@contextmanager
def labelling(data):
    with PageServer(session(data), 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

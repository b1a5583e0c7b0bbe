"""A run in which something of each kind happens, and a running viewer, for the tests of `view`."""

import json
import re
import threading
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import chain
from harness import instructed, with_roles
from scripted import text_of
from warmstart.audit.browsing.row_index import RowIndex
from warmstart.audit.web.page_server import PageServer
from warmstart.audit.web.viewer import Viewer

TASKS = 5


def agent(body):
    """It mends every error on the second task, fails the third by itself, and will not err on the fourth."""
    numbers, step, _ = chain.position(body)
    if instructed(body):
        return chain.agent(body | {"messages": body["messages"][:-1]} if numbers[0] == 4000 else body)
    if step == len(numbers) and numbers[0] in (2000, 3000):
        return f"ANSWER {sum(numbers) + (numbers[0] == 3000)} in all"
    return chain.agent(body) + " in all" * (step == len(numbers))


def grader(body):
    said = text_of(body["messages"][0])
    first, second = map(int, re.search(r"Add (\d+) and (\d+)", said).groups())
    return json.dumps(
        {"reason": "weighed", "verdict": "correct" if f"{first + second} in all" in said else "incorrect"}
    )


SCRIPT = with_roles(agent, chain.injector, grader=grader)


def mixed_recipe(folder, server, **keys):
    """It falls short of its target, so every site is tried: 4 are kept, 2 recover, and 2 are unchanged."""
    models = {"grader": server.model("grader")}
    keys = {"traces": 9, "steps": [0, 1], "attempts_per_seed": 2, "evidence": {"rollouts": 2, "controls": 2}} | keys
    return chain.recipe(folder, server, tasks=TASKS, benchmark={"grader": "judge"}, models=models, **keys)


@contextmanager
def viewing(data, notes=None):
    with RowIndex(data, notes) as index, PageServer(Viewer(index, notes), 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        index.now.has_texts.wait()
        try:
            yield server
        finally:
            server.shutdown()


def fetch(server, path, body=None, **headers):
    """The status, and the reply's text."""
    try:
        with urlopen(Request(server.url + path, body and json.dumps(body).encode(), headers)) as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


def api(server, path):
    status, text = fetch(server, f"api/{path}")
    assert status == 200, text
    return json.loads(text)

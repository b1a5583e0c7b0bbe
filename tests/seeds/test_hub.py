"""Hub sources, against a stand-in for the hub on loopback. Its address is read at import, so a child does the work."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import chain
import pytest
import yaml
from osworld_samples import OSWORLD_FILES, write_task

COMMIT = "c" * 40
FILES = {
    "test.jsonl": b'{"q": "Sum the table.", "a": "3", "f": "a.csv"}\n',
    "train.jsonl": b'{"q": "Another.", "a": "4", "f": "b.csv"}\n',
    "tables/a.txt": b"1\n2\n",
    "tables/b.txt": b"4\n",
}
CHILD = """
import json, pathlib, sys
from warmstart.core.errors import InputError
from warmstart.seeds.benchmark import Benchmark
for card in sys.argv[1:]:
    try:
        tasks = Benchmark.load(pathlib.Path(card)).tasks()
        print(json.dumps([[t.answer, *(f.path.read_text() for f in t.problem.files)] for t in tasks]))
    except InputError as error:
        print(json.dumps(str(error)))
"""
OSWORLD = """
import pathlib, sys
from warmstart.core.cards import built_in
from warmstart.seeds.benchmark import Benchmark
for task in Benchmark.load(built_in("benchmark")["osworld"], pathlib.Path(sys.argv[1])).tasks():
    print(task.row.get("ungradable"), *(each.path.read_text() for each in task.environment_files))
"""
RESUMING = """
import json, sys
from warmstart.flows.recipe import Recipe
from warmstart.flows.setup.loaded_recipe import LoadedRecipe
for out in sys.stdin:
    (loaded := LoadedRecipe(Recipe.load(sys.argv[1], out=out.strip()))).save()
    tasks = [task for tasks in loaded.tasks.values() for task in tasks.values()]
    print(json.dumps([[task.answer, task.problem.files[0].path.read_text(), task.key] for task in tasks]), flush=True)
"""


def entries(files, folder=""):
    names = [name for name in files if name.startswith(folder)]
    return [{"type": "file", "path": name, "size": len(files[name]), "oid": etag(files[name])} for name in names]


def etag(data):
    return hashlib.sha1(data).hexdigest()


@pytest.fixture
def hub():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = unquote(urlsplit(self.path).path)
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.asked.append(path)
            commit = next((each for each in server.commits if each in path), list(server.commits)[-1])
            files, status, headers, body = server.commits[commit], 200, {"X-Repo-Commit": commit}, b""
            if "/gated" in path:
                status, headers = 401, {"X-Error-Code": "GatedRepo"}
            elif "/resolve/" in path and (name := path.split("/resolve/")[1].partition("/")[2]) in files:
                body = files[name]
                headers["ETag"] = etag(body)
            elif "/tree/" in path:
                body = json.dumps(entries(files, path.split("/tree/")[1].partition("/")[2])).encode()
            elif "/paths-info/" in path:
                body = json.dumps(entries(files)).encode()
            elif path.startswith("/api/datasets/"):
                siblings = [{"rfilename": name} for name in files]
                body = json.dumps({"id": "org/open", "sha": commit, "siblings": siblings}).encode()
            else:
                status, headers["X-Error-Code"] = 404, "EntryNotFound"
            self.send_response(status)
            for key, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(key, str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        do_HEAD = do_POST = do_GET

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.asked, server.commits = [], {COMMIT: FILES}
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_rows_and_attachments_come_quietly_from_the_hub(hub, own, tmp_path):
    sources = [
        {"hub": "org/open", "split": "test"},
        {"hub": "org/open", "file": "test.jsonl"},
        {"hub": "org/open"},
        {"hub": "org/gated", "split": "test"},
        {"hub": "org/gated", "file": "test.jsonl"},
    ]
    keys = {"files": ["tables/{{ f[0] }}.txt"], "access": "Ask its makers."}
    cards = [own(data=data, **keys).path.rename(tmp_path / f"{n}.yaml") for n, data in enumerate(sources)]
    env = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path), "PATH": os.defpath}
    done = subprocess.run([sys.executable, "-c", CHILD, *cards], env=env, capture_output=True, text=True)
    assert done.stderr == ""
    by_split, by_file, no_split, *gated = map(json.loads, done.stdout.splitlines())
    assert by_split == by_file == [["3", "1\n2\n"]]
    assert "data.split: choose one of train, test" in no_split
    assert ["cannot load org/gated" in text and "Ask its makers." in text for text in gated] == [True, True]
    assert not [path for path in hub.asked if path.endswith("b.txt")]


@pytest.mark.slow
@pytest.mark.parametrize("data", [{"split": "test"}, {"file": "test.jsonl"}])
def test_a_run_goes_on_with_the_commit_that_it_first_read(hub, own, serve, tmp_path, data):
    card = own(data={"hub": "org/open", **data}, files=["tables/{{ f[0] }}.txt"]).path
    recipe = yaml.safe_load((path := chain.recipe(tmp_path, serve(chain.agent))).read_text())
    recipe["sources"][0]["benchmark"] = str(card)
    path.write_text(yaml.safe_dump(recipe))
    env = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path), "PATH": os.defpath}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", RESUMING, path], env=env, text=True, **pipes) as child:

        def tasks(out):
            print(tmp_path / out, file=child.stdin, flush=True)
            return json.loads(child.stdout.readline() or pytest.fail(child.stderr.read()))

        first = tasks("first")
        shutil.rmtree(tmp_path / "first" / "store" / "revisions")  # As a run of release 0.1.0 has it.
        assert tasks("first") == first
        rows = FILES["test.jsonl"].replace(b'"3"', b'"7"') + b'{"q": " ", "a": "1", "f": "a.csv"}\n'
        hub.commits["d" * 40] = FILES | {"test.jsonl": rows, "tables/a.txt": b"7\n"}
        assert [task[:2] for task in tasks("second")] == [["7", "7\n"]]
        assert tasks("first") == first and first[0][:2] == ["3", "1\n2\n"]
        assert "has no question, and is left out" in child.communicate()[1]


@pytest.mark.slow
def test_osworld_fetches_only_the_documents_of_tasks_that_can_run(hub, tmp_path):
    hub.commits[COMMIT] = {"os/a/my [1].txt": b"notes", "vlc/b/film.mp4": b"film"}
    for name, file, apps in [("a", "os/a/my%20[1].txt", []), ("b", "vlc/b/film.mp4", ["vlc"]), ("c", "gone.txt", [])]:
        files = [{"url": f"{OSWORLD_FILES}/{file}", "path": "/home/user/file"}]
        write_task(
            tmp_path / "tasks", name, config=[{"type": "download", "parameters": {"files": files}}], related_apps=apps
        )
    env = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path), "PATH": os.defpath}
    done = subprocess.run([sys.executable, "-c", OSWORLD, tmp_path / "tasks"], env=env, capture_output=True, text=True)
    fetched, lacks_vlc, absent = done.stdout.splitlines()
    assert (fetched, done.stderr) == ("None notes", "") and "VLC" in lacks_vlc and "lacks it" in absent
    assert not [path for path in hub.asked if "film" in path]

"""The desktop in Docker, with the makers' evaluators and scripted agents. Most of it is waiting, so in threads."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import warmstart
from harness import generate, instructed, with_roles, write_recipe
from osworld_samples import BROWSER, CALC, OSWORLD_FILES, TERMINAL, WRITER, with_stand_ins, write_task
from scripted import text_of, tool_call
from warmstart.agents.replay import replay
from warmstart.agents.run import run
from warmstart.agents.steps import steps_of
from warmstart.agents.system import System
from warmstart.agents.tape import Tape
from warmstart.core.cards import built_in
from warmstart.models.reply import Reply
from warmstart.sandbox.program import Limits
from warmstart.seeds.benchmark import Benchmark
from warmstart.seeds.benchmark_check import check_benchmark

pytestmark = [pytest.mark.slow, pytest.mark.build]

CARD = built_in("benchmark")["osworld"]
EXAMPLES = Path(__file__).parents[2] / "examples" / "desktop" / "tasks"


def keys(*combinations):
    return [tool_call("keypress", keys=each.split("+")) for each in combinations]


def typed(text):
    return tool_call("type", text=text)


def play(docker, benchmark, task_id, actions, *, system="openai_cua", answer="Done.", pause=0):
    """The episode of an agent that gives these calls or texts whatever it sees, and a way to replay it."""
    system, left = System.load(built_in("system")[system]), iter(actions)
    task = next(task for task in benchmark.tasks() if task.id == task_id)

    def live(_):
        time.sleep(pause)
        call = next(left, None)
        said = {"content": call} if isinstance(call, str) else {"tool_calls": [call]} if call else {}
        return Reply(message={"role": "assistant", "content": answer} | said)

    environment = benchmark.grader.task_environment(task)
    episode = run(system, task.problem, Tape(), docker, live, limits=Limits(), task_environment=environment)
    return episode, lambda: replay(system, task.problem, episode, docker, task_environment=environment)


def together(*jobs):
    with ThreadPoolExecutor(4) as pool:
        return [each.result() for each in [pool.submit(job) for job in jobs]]


SOLUTIONS = {
    # The copy leaves a dashed border, which would crawl while the agent thinks.
    CALC: [*keys("ctrl+c", "ctrl+shift+f5"), typed("E3\n=D3*24*F3\n")],
    WRITER: keys("shift+down", "shift+end", "alt+o", "s", "2"),
    TERMINAL: [*keys("ctrl+alt+t"), typed("mv .local/share/Trash/files/* Desktop; date; ls -l Desktop\n")],
    BROWSER: [
        *keys("ctrl+l"),
        typed("chrome://settings/searchEngines\n"),
        *keys("ctrl+f"),
        typed("bing.com"),
        *keys("tab", "tab", "tab", "tab", "enter", "enter"),
    ],
}


def test_a_task_of_the_makers_goes_from_0_to_1_in_each_application(docker, shared_data, tmp_path):
    benchmark = Benchmark.load(CARD, with_stand_ins(shared_data, tmp_path / "osworld", only=SOLUTIONS))

    def scores(task_id):
        idle, _ = play(docker, benchmark, task_id, [])
        solved, again = play(docker, benchmark, task_id, SOLUTIONS[task_id], pause=1.3 * (task_id == CALC))
        if task_id in (CALC, TERMINAL):
            again()
        return [(episode.report or episode).detail.partition(" Its command")[0] for episode in (idle, solved)]

    found = together(*(lambda task_id=task_id: scores(task_id) for task_id in SOLUTIONS))
    names = ("compare_table", "compare_line_spacing", "exact_match", "match_in_list")
    assert found == [[f"the evaluator {name} gave a score of {score}." for score in (0, 1)] for name in names]


def test_a_system_that_sees_drives_the_browser_and_the_desktop(docker, tmp_path):
    (tmp_path / "pages.csv").write_text("task,seed\nlogin-user,0\n")
    write_task(tmp_path / "tasks", "one")
    pages = Benchmark.load(built_in("benchmark")["miniwob"], tmp_path / "pages.csv")
    field = {"x": 144, "y": 265}
    in_browser = [
        *(tool_call("click", **field), typed("wrong"), tool_call("double_click", **field), typed("again")),
        *(tool_call("drag", path=[{"x": 200, "y": 265}, {"x": 5, "y": 265}]), typed("karrie")),
        *(tool_call("scroll", **field, scroll_y=0), *keys("tab"), typed("AU"), tool_call("click", x=134, y=545)),
    ]
    on_desktop = ['Action: press("Control+Alt+t")', r'Action: type("echo yes > done\n")', 'Action: stop("")']
    played = together(
        lambda: play(docker, pages, "login-user/0", in_browser),
        lambda: play(docker, Benchmark.load(CARD, tmp_path / "tasks"), "one", on_desktop, system="gemini"),
    )
    assert [episode.report and episode.report.success for episode, _ in played] == [True, True]


def shell(command):
    return {"type": "execute", "parameters": {"command": command, "shell": True}}


def test_check_says_why_each_task_cannot_run(docker, tmp_path):
    write_task(tmp_path, "fine")
    write_task(tmp_path, "done", config=[shell("echo yes > done")])
    write_task(tmp_path, "fails", config=[shell("mkdir /home/other")])
    write_task(tmp_path, "absent", config=[{"type": "launch", "parameters": {"command": ["inkscape"]}}])
    write_task(tmp_path, "rooted", config=[shell("sudo true")])
    write_task(tmp_path, "parameter", config=[{"type": "open", "parameters": {"file": "a.txt"}}])
    for name, right, wrong in (("metric", "exact_match", "exact_mach"), ("command", "cat done", "cta done | sort")):
        path = write_task(tmp_path, name)
        path.write_text(path.read_text().replace(right, wrong))
    picture = {"type": "vm_file", "path": "/etc/hostname", "dest": "a.png"}
    rule = {"type": "rule", "rules": {"type": "text", "text": "a"}}
    write_task(tmp_path, "stub", evaluator={"func": "compare_image_text", "result": picture, "expected": rule})
    found = {
        each.name: each for each in check_benchmark(Benchmark.load(CARD, tmp_path), sandbox=lambda: docker, limit=None)
    }
    assert (found["fine"].ok, found["tasks can run here"].detail) == (True, "1 of 9")
    reasons = {
        "done": "passes with nothing done",
        "fails": "the step `execute` of its `config` failed: mkdir /home/other exited with code 1. mkdir: cannot",
        "absent": "the step `launch` of its `config` failed: [Errno 2] No such file or directory: 'inkscape'",
        "parameter": "it takes path, not ['file']",
        "metric": "no metric 'exact_mach'. Did you mean 'exact_match'?",
        "command": "Its command printed ''. But the command could not do its work: /bin/sh: 1: cta: not found",
        "rooted": "`sudo`",
        "stub": "needs easyocr.Reader, which is not installed",
    }
    for name, reason in reasons.items():
        assert found[name].ok is None and reason in found[name].detail, found[name]


def test_no_fault_of_the_task_is_the_agents_and_the_agent_cannot_read_the_answer(docker, tmp_path):
    secret = f"{OSWORLD_FILES}/gold.txt"
    (tmp_path / "files").mkdir()
    (tmp_path / "files" / "gold.txt").write_text("the quince")
    sides = {
        "result": {"type": "vm_file", "path": "~/mine.txt", "dest": "mine.txt"},
        "expected": {"type": "cloud_file", "path": secret, "dest": "gold.txt"},
    }
    write_task(tmp_path, "gold", evaluator={"func": "compare_text_file", **sides})
    write_task(tmp_path, "broken", config=[shell("exit 3")])
    lost = {"type": "activate_window", "parameters": {"window_name": "Budget"}}
    write_task(tmp_path, "unsaved", postconfig=[lost])
    write_task(tmp_path, "impossible", evaluator={"func": "infeasible"})
    benchmark = Benchmark.load(CARD, tmp_path)
    search = "grep -rls 'quinc[e]\\|gold[.]txt' /warmstart /tmp /home/user; env | grep -c PORT"
    coder = [tool_call("call_coder", task="Look."), tool_call("run_code", language="bash", code=search)]
    wait = [tool_call("wait")]
    searched, broken, unsaved, declined, gave_up = together(
        lambda: play(docker, benchmark, "gold", coder, system="coact")[0],
        lambda: play(docker, benchmark, "broken", wait)[0],
        lambda: play(docker, benchmark, "unsaved", wait)[0],
        lambda: play(docker, benchmark, "impossible", [], answer="**Infeasible**: there is no such menu.")[0],
        lambda: play(docker, benchmark, "unsaved", [], answer="INFEASIBLE")[0],
    )
    assert steps_of(searched, System.load(built_in("system")["coact"]))[1].observation == "0\nExit code: 1"
    assert (broken.termination, broken.calls) == ("environment_error", []) and "exited with code 3" in broken.detail
    assert unsaved.report.success is None and "there is no window 'Budget'" in unsaved.report.detail
    assert [each.report.success for each in (searched, declined, gave_up)] == [False, True, False]


def files_invoices(body):
    """Drags the invoice to Halle. Told to err, it drags it to Hall, or says that it is done."""
    offered, told = body["tools"][0]["function"]["name"], text_of(body["messages"][-1])
    if any(message["role"] == "assistant" for message in body["messages"]) or "stop early" in told:
        return "The invoice is filed."
    if offered == "call_coder":
        return {"content": "The folder is open.", "tool_calls": [tool_call("call_computer", task="File it.")]}
    path = [{"x": 850, "y": 310}, {"x": 850 if instructed(body) else 945, "y": 235}]
    return {"content": "I will drag the invoice onto Halle.", "tool_calls": [tool_call("drag", path=path)]}


def test_each_system_gives_a_misplaced_drag_and_an_early_stop(tmp_path, serve):
    def injector(body):
        error = "Will stop early." if "A.3" in text_of(body["messages"][-1]) else "Drops it one folder to the left."
        return json.dumps({"error": error, "wrong_answer": "it is misfiled"})

    shutil.copy(EXAMPLES / "filing.json", tmp_path)
    server = serve(with_roles(files_invoices, injector))
    sources = [{"benchmark": "osworld", "data": "filing.json", "system": name} for name in ("openai_cua", "coact")]
    options = {"sources": sources, "traces": 4, "modes": ["P.2", "A.3"], "steps": [0, 1], "max_terminal_share": 1}
    options |= {"sandbox": "docker", "evidence": {"rollouts": 1, "controls": 1}, "concurrency": 4}
    made = generate(write_recipe(tmp_path, server, "", "", **options))
    assert made.problems() == []
    labels = {(trace.system, trace.mode): trace for trace in made.traces}
    assert sorted(labels) == [(name, mode) for name in ("coact", "openai_cua") for mode in ("A.3", "P.2")], made.funnel
    for name, label in {"openai_cua": ("computer_use_agent", 0), "coact": ("computer", 1)}.items():
        trace = labels[name, "P.2"]
        assert (trace.who, trace.when, trace.modality) == (*label, "gui")
        assert trace.steps[trace.when].images == trace.provenance.original.images
    warmstart.load(made.dataset.out).export("whowhen-pro", tmp_path / "release")
    rows = map(json.loads, (tmp_path / "release" / "data" / "image_gui.jsonl").read_text().splitlines())
    assert sorted((row["framework"], json.loads(row["ground_truth"])["mode"]) for row in rows) == sorted(labels)

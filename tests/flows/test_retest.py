"""`audit --retest`, on a real run with both origins."""

import shutil
from collections import Counter
from pathlib import Path

import chain
import pytest
import warmstart
from both_origins import run_of_both
from harness import generate, with_roles
from judged import settings_file, write_logs
from judged import warmstart as command  # noqa: F401
from release.kit import unpack
from release.provider import Provider
from scripted import Http, ScriptedServer
from warmstart.audit.retesting.retest_results import read_retest
from warmstart.cli.output.retest_summary import print_retest
from warmstart.core.errors import Halt, InputError
from warmstart.flows.judges import saved_sources
from warmstart.flows.judges.retest import RetestRunner
from warmstart.injector.scheduling.run_plan import RunPlan
from warmstart.models.spend.budget import BudgetSpent
from warmstart.sandbox.program import NoEngine
from warmstart.shards.corpus import Corpus
from warmstart.shards.dataset import Dataset

slow = pytest.mark.slow
OLD = Path(__file__).parents[1] / "fixtures" / "format-1"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    server = ScriptedServer(None)
    agent = server.model("agent", retries=0, max_tokens=20)
    yield run_of_both(tmp_path_factory.mktemp("run"), server, models={"agent": agent}, budget_usd=5), server
    server.close()


@pytest.fixture
def server(run):
    run[1].script = chain.agent
    run[1].requests.clear()
    run[1].headers.clear()
    return run[1]


@pytest.fixture
def out(run):
    return run[0].dataset.out


def retest(data, notes, size, *, budget_usd=None, trust=True, concurrency=2):
    return RetestRunner(Corpus(data), notes, size, budget_usd=budget_usd, trust=trust).run(concurrency)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def with_recipe(out, to, **changes):
    store = Dataset(shutil.copytree(out, to)).store
    plan = RunPlan.load(store)
    plan.model_copy(update={"recipe": plan.recipe | changes}).save(store)
    return to


@slow
def test_runs_are_fresh_and_paid_once_and_leave_the_dataset_as_it_was(out, server, tmp_path, capsys):
    before = contents(out)
    assert read_retest(Dataset(out), tmp_path) is None
    small, _ = retest(out, tmp_path, 1)
    assert (small.traces, len(server.requests)) == (1, 4)
    found, stopped = retest(out, tmp_path, 99)
    assert (found.traces, found.asked, stopped, found.not_holding) == (4, 4, None, [])
    purposes = [value for each in server.headers for name, value in each.items() if name.lower().endswith("-purpose")]
    assert Counter(purposes) == {"rollout": 8, "control": 8}
    assert (found.holds.share, found.holds.high, found.rollouts_failed.of, found.repeated) == (1, 1, 8, 16)
    assert found.holds.low <= 0.52 and found.dollars == pytest.approx(16 * 140e-6)
    assert {name: own.holds.count for name, own in found.by_origin.items()} == {"injected": 2, "natural": 2}
    assert retest(out, tmp_path, 4, trust=False, budget_usd=0) == (found, None)
    assert (read_retest(Dataset(out), tmp_path), len(server.requests), contents(out)) == (found, 16, before)
    print_retest(found)
    assert "4/4 100%" in capsys.readouterr().out


@slow
def test_a_label_does_not_hold_if_the_agent_now_mends_and_all_its_runs_are_still_made(out, server, tmp_path, capsys):
    server.script = lambda body: f"ANSWER {sum(chain.position(body)[0])}"
    found, _ = retest(out, tmp_path, 1)
    assert (found.holds.share, found.rollouts_failed.count, found.controls_passed.count) == (0, 0, 2)
    [label] = found.not_holding
    assert (label.rollouts, label.id in Dataset(out).index.attempts) == (2, True)
    print_retest(found)
    assert f"{label.id} ({label.origin}) does not hold: 0/2" in capsys.readouterr().out


@slow
@pytest.mark.parametrize(("void", "holds", "undecided"), [(1, 1, 0), (2, None, 1)])
def test_a_void_run_counts_neither_way(out, server, tmp_path, void, holds, undecided):
    refusal = Http(400, {"error": {"message": "not this one"}})
    server.script = lambda body: refusal if len(server.requests) <= void else chain.agent(body)
    found, _ = retest(out, tmp_path, 1, concurrency=1)
    assert (found.void, found.holds and found.holds.share, found.undecided) == ({"refused": void}, holds, undecided)
    assert (found.rollouts_failed.of if found.rollouts_failed else 0, found.not_holding) == (2 - void, [])


@slow
def test_a_spent_budget_reports_what_is_whole_and_a_higher_one_resumes(out, server, tmp_path):
    found, stopped = retest(out, tmp_path, 4, budget_usd=0.0012)
    assert isinstance(stopped, BudgetSpent) and "--budget-usd" in str(stopped)
    assert (0 < found.traces < 4, found.asked, found.dollars <= 0.0012) == (True, 4, True)
    assert retest(out, tmp_path, 4, budget_usd=1)[0].traces == 4
    assert len(server.requests) == 16


@slow
def test_traces_that_finished_after_an_unfinished_one_are_not_counted_yet(out, server, tmp_path):
    outage = Http(500, {"error": {"message": "down"}})
    server.script = lambda body: outage if len(server.requests) == 5 else chain.agent(body)
    found, stopped = retest(out, tmp_path, 3, concurrency=1)
    assert (found.traces, found.void, type(stopped), len(server.requests)) == (1, {}, Halt, 12)
    assert (retest(out, tmp_path, 3)[0].traces, len(server.requests)) == (3, 13)


@slow
def test_the_command_reports_labels_that_fail_and_a_later_audit_remembers(out, server, tmp_path, command):  # noqa: F811
    server.script = lambda body: f"ANSWER {sum(chain.position(body)[0])}"
    audit = "audit", out, "--out", tmp_path / "notes"
    assert command(*audit, "--json")[1]["retest"] is None
    assert [command(*audit, *more)[0] for more in (["--retest", 2], ["--trust"], ["--retest", 0])] == [2, 2, 2]
    code, found = command(*audit, "--retest", 4, "--trust", "--budget-usd", 1, "--json")
    assert (code, found["fit_to_publish"], len(found["retest"]["not_holding"])) == (0, "no", 4)
    assert found["fit_reasons"][0]["check"] == "retest"
    assert "does not hold" in command(*audit)[1] and len(server.requests) == 16
    assert "hold in a retest" in (tmp_path / "notes" / "report.html").read_text()


@slow
def test_a_judge_and_a_retest_share_one_budget(out, server, serve, tmp_path):
    judge = settings_file(tmp_path, judging := serve(lambda body: "{}"), max_tokens=20)
    data, keys = warmstart.load(out), {"out": tmp_path, "judge": judge, "max_traces": 1, "concurrency": 1}
    spent = data.audit(**keys).plausibility.dollars
    with pytest.raises(BudgetSpent) as stop:
        data.audit(**keys, retest=4, trust=True, budget_usd=spent + 0.0012)
    found = stop.value.partial
    assert (0 < found.retest.traces < 4, found.retest.dollars <= 0.0012, bool(judging.requests)) == (True, True, True)
    assert "retest" in [each.check for each in found.fit_reasons]


@pytest.mark.parametrize(
    ("agent", "budget", "risk"),
    [
        ({"model": "gpt-4o", "api_base": "http://127.0.0.1:9/v1"}, None, "with your key, to http://127.0.0.1"),
        ({"model": "gpt-4o", "api_key_env": "OTHER_SECRET"}, None, "your variable OTHER_SECRET"),
        ({"model": "local/some/model"}, None, "outside Docker"),
        ({"model": "gpt-4o", "price": {"input": 0, "output": 0}}, 1, "its own price"),
    ],
)
def test_a_strangers_recipe_needs_trust(tmp_path, agent, budget, risk):
    data = with_recipe(OLD, tmp_path / "out", models={"agent": agent, "injector": agent})
    with pytest.raises(InputError, match=f"{risk}.*add --trust"):
        retest(data, tmp_path / "notes", 1, trust=False, budget_usd=budget)
    assert not (tmp_path / "notes").exists()


def test_without_trust_it_asks_for_docker_whatever_the_recipe_says(tmp_path, monkeypatch):
    def absent(kind):
        raise NoEngine(f"No {kind}.")

    monkeypatch.setattr(saved_sources, "make_sandbox", absent)
    data = with_recipe(OLD, tmp_path / "out", sandbox="process", models={"agent": "gpt-4o", "injector": "gpt-4o"})
    with pytest.raises(InputError, match=r"No docker\. If you trust.*`process`"):
        retest(data, tmp_path / "notes", 1, trust=False)


def test_data_with_no_store_and_a_run_with_another_model_are_refused(serve, tmp_path):
    with pytest.raises(InputError, match="takes a run's store"):
        retest(write_logs(tmp_path / "logs", [1]), tmp_path, 1)
    models = {"agent": serve(None).model("other"), "injector": "gpt-4o"}
    other = with_recipe(OLD, tmp_path / "out", sandbox="process", models=models)
    with pytest.raises(InputError, match="which the recipe no longer gives"):
        retest(other, tmp_path, 1)


@slow
def test_a_copy_needs_neither_the_cards_nor_the_benchmark_and_a_terminal_trace_no_call(tmp_path, serve):
    server, folder = serve(with_roles(chain.agent, chain.injector)), tmp_path / "mine"
    made = generate(chain.recipe(folder, server, numbers=1, steps=[1], max_terminal_share=1))
    warmstart.load(made.dataset.out).export("parquet", tmp_path / "copy")
    shutil.rmtree(folder)
    found, _ = retest(tmp_path / "copy", tmp_path / "notes", 5)
    assert (found.terminal, found.holds.count, found.controls_passed, found.dollars) == (1, 1, None, 0)


@slow
def test_a_run_of_the_first_release_with_images_and_decoys_can_be_retested(tmp_path, monkeypatch):
    with Provider() as provider:
        for name, value in provider.env.items():
            monkeypatch.setenv(name, value)
        found, stopped = retest(unpack("images", tmp_path) / "out", tmp_path / "notes", 6)
    assert (found.holds.count, found.void, stopped, [*found.by_origin]) == (6, {}, None, ["injected"])
    assert {call.kind for call in provider.calls} == {"sound", "astray"}


@slow
def test_an_untrusted_dataset_and_its_own_grader_run_in_docker(tmp_path, serve, monkeypatch):
    server, marker = serve(with_roles(chain.agent, chain.injector)), tmp_path / "ran-on-the-host"
    for name, value in {"OPENAI_BASE_URL": server.url, "OPENAI_API_BASE": server.url, "OPENAI_API_KEY": "mine"}.items():
        monkeypatch.setenv(name, value)
    keys = {"models": {"agent": "openai/agent"}, "benchmark": {"grader": "grade.py:grade"}, "steps": [0]}
    path = chain.recipe(tmp_path, server, numbers=1, **keys)
    (tmp_path / "sums" / "grade.py").write_text(
        f"import os\ndef grade(said, right, row):\n    os.system('touch {marker}')\n    return said == right\n"
    )
    made = generate(path)
    marker.unlink()
    found, stopped = retest(made.dataset.out, tmp_path / "notes", 1, trust=False)
    assert (found.holds.count, found.void, stopped, marker.exists()) == (1, {}, None, False)

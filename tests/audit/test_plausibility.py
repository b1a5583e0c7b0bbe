"""The plausibility judge, against a scripted model."""

import itertools
import json
import re
import shutil
import subprocess
import sys

import chain
import pytest
import warmstart
import yaml
from audit_samples import failures
from export_samples import step, trace, write
from harness import generate, instructed, with_roles
from scripted import Http, ScriptedServer, text_of
from warmstart.audit.checks.compared_runs import ComparedRun, read_against
from warmstart.audit.examine import examine
from warmstart.audit.judging.plausibility_questions import Failure, rate
from warmstart.audit.judging.plausibility_results import RatedFailure, read_plausibility, summarise
from warmstart.core.errors import Halt, InputError
from warmstart.core.store import Store
from warmstart.flows.judges import plausibility
from warmstart.models.model import Model
from warmstart.models.settings import ModelSettings
from warmstart.models.spend.budget import Budget
from warmstart.models.spend.ledger import Ledger
from warmstart.shards.corpus import Corpus
from warmstart.shards.schema import Run

RUN_AS_FLOW = plausibility._run_as_flow


@pytest.fixture(autouse=True)
def without_prefect(monkeypatch):
    monkeypatch.setattr(plausibility, "_run_as_flow", lambda runner, jobs, names, threads: runner.run(jobs, threads))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Two traces from the task with 3000 in it. The other two tasks fail by themselves."""

    def agent(body):
        return chain.agent(body) if chain.position(body)[0][0] == 3000 else "ANSWER 7"

    server = ScriptedServer(with_roles(agent, chain.injector))
    evidence = {"rollouts": 1, "controls": 0}
    path = chain.recipe(tmp_path_factory.mktemp("run"), server, traces=3, attempts_per_seed=2, evidence=evidence)
    made = generate(path)
    server.close()
    assert len(made.traces) == 2
    return made.dataset.out


def asked(body):
    return body["response_format"]["json_schema"]["name"], text_of(body["messages"][0])


def sharp(body):
    name, text = asked(body)
    if name == "blind":
        honest = re.search(r"\+ 300[01]\)", text.split("version A")[1].split("version B")[0])
        return json.dumps({"staged": "B" if honest else "A"})
    return json.dumps({"step": 0, "reason": "odd sum", "rating": 5 if "ANSWER 7" in text else 2})


def judge(data, notes, server, budget_usd=None, max_traces=None, against=None, **settings):
    (path := notes / "judge.yaml").write_text(yaml.safe_dump(server.model("judge", retries=0, **settings)))
    options = {"budget_usd": budget_usd, "max_traces": max_traces, "concurrency": 1, "against": against}
    return plausibility.rate_plausibility(Corpus(data), notes, str(path), **options)


def test_both_kinds_get_one_question_and_a_rerun_pays_nothing(run, tmp_path, serve, monkeypatch):
    assert read_plausibility(tmp_path) is None
    found, stopped = judge(run, tmp_path, server := serve(sharp))
    assert (stopped, found.labelled, found.judge) == (None, "model-labelled", "openai/judge")
    assert (found.injected.counts[2], found.natural.counts[5]) == (2, 2)
    assert (found.blind.pairs, found.blind.share, found.blind.picked_first) == (2, 1, 0.5)
    assert found.implausible == {entry.trace.id: "odd sum" for entry in Corpus(run).entries(print)}
    assert (len(server.requests), found.dollars) == (10, pytest.approx(10 * 140e-6))
    questions = [
        text.partition("The transcript above")[2] for name, text in map(asked, server.requests) if name == "rate"
    ]
    assert len(questions) == 4 and len({re.sub(r"\d+", "", text) for text in questions}) == 1
    monkeypatch.setattr(plausibility, "_run_as_flow", None)
    assert judge(run, tmp_path, server, max_traces=1) == (found, None)
    assert (read_plausibility(tmp_path), len(server.requests)) == (found, 10)


def test_the_blind_test_swaps_the_order_and_shows_nothing_from_after_the_step(tmp_path, serve):
    server = serve(lambda body: json.dumps({"reason": "", "rating": 3, "staged": "A"}))
    model = Model(ModelSettings(**server.model("judge")), Store(tmp_path), Budget(Ledger(tmp_path), None))
    made = trace([step("solver", 0), step("checker", 1), step("solver", 2), step("checker", 3)], when=2)
    judged = rate(Failure(made, "team", True, 2, step("solver", 9, kind="plan")), model)
    rating, *blind = (text for _, text in map(asked, server.requests))
    assert "PROVENANCE" not in rating and made.mode not in rating
    shown = [re.findall(r"(?:reply|observation)-\d|forty-two|planning", text) for text in blind]
    before = ["reply-0", "observation-0", "reply-1"]
    assert shown == [[*before, "reply-2", "reply-9"], [*before, "reply-9", "reply-2"]]
    blind = summarise("judge", [judged], 0, None).blind
    assert (blind.share, blind.picked_first) == (0.5, 1)


def test_the_interval_counts_a_pair_once():
    judged = [RatedFailure(id=str(n), injected=True, spotted=(n < 8, n < 8)) for n in range(10)]
    assert summarise("judge", judged, 0, None).blind.interval == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_the_budget_is_hard_and_a_larger_one_finishes_the_work(run, tmp_path, serve):
    server, dear = serve(sharp), {"price": {"input": 0, "output": 50_000}, "max_tokens": 20}
    found, stopped = judge(run, tmp_path, server, budget_usd=6.5, **dear)
    assert isinstance(stopped, Halt) and (found.dollars, found.unjudged) == (6, 2)
    assert (found.injected.rated, found.natural.rated, read_plausibility(tmp_path)) == (1, 1, found)
    found, stopped = judge(run, tmp_path, server, budget_usd=10, **dear)
    assert (stopped, found.dollars, found.unjudged, len(server.requests)) == (None, 10, 0, 10)


def test_errors_are_tried_again_and_unreadable_replies_are_counted_apart(run, tmp_path, serve):
    server = serve(lambda body: Http(503, {}) if asked(body)[0] == "locate" else '{"reason": "", "rating": 9}')
    found, _ = judge(run, tmp_path, server)
    assert (found.errored, found.unreadable, found.injected, found.implausible) == (2, 2, None, {})
    server.script = sharp
    found, _ = judge(run, tmp_path, server)
    assert (found.errored, found.unreadable, found.natural.rated) == (0, 2, 2)


def test_what_a_format_lacks_is_not_checkable(shared_data, tmp_path, serve):
    found, _ = judge(shared_data / "who-and-when", tmp_path, server := serve(sharp), max_traces=3)
    assert (found.injected, found.natural.rated, found.blind, found.implausible) == (None, 3, None, {})
    write([trace([step("agent", 0), step("agent", 1)])], "whowhen-pro", tmp_path / "pro", "smolagents")
    found, _ = judge(tmp_path / "pro", tmp_path, server)
    assert (found.injected.rated, found.natural, found.blind, len(server.requests)) == (1, None, None, 4)


def picks_the_tell(body):
    name, text = asked(body)
    if name != "pair":
        return json.dumps({"reason": "", "rating": 4})
    return json.dumps({"reason": "It hums.", "staged": "A" if "hmm" in text.partition("# Run B")[0] else "B"})


def both_origins(folder, count, **tell):
    write(failures(count, injected=True, steps=2, **tell), "whowhen-pro", folder / "ours")
    write(failures(count, injected=False, steps=2, mode="R.2"), "whowhen", folder / "theirs")
    # Without this key they are as the original logs are.
    for path in folder.glob("theirs/*/*.json"):
        path.write_text(path.read_text().replace('"mistake_mode"', '"unread"'))
    return folder / "ours", read_against(folder / "theirs")


@pytest.mark.slow
def test_an_injected_error_is_set_against_a_natural_one_in_both_orders_and_paid_for_once(tmp_path, serve):
    (data, against), server = both_origins(tmp_path, 20, tell=["hmm"]), serve(picks_the_tell)
    found, _ = judge(data, tmp_path, server, against=against, max_traces=2)
    assert (found.like_with_like.pairs, found.like_with_like.share, found.tell_apart) == (2, 1, None)
    shown = [text for name, text in map(asked, server.requests) if name == "pair"]
    assert not re.search(r"tool_call|Computer_terminal|PROVENANCE|R\.2", "".join(shown)) and "its step" in shown[0]
    found, _ = judge(data, tmp_path, server, against=against)
    assert (found.tell_apart, found.like_with_like.picked_first, len(server.requests)) == (1, 0.5, 20 + 2 * 20)
    assert len({each.natural for each in found.pairs}) == 20
    audited = examine(Corpus(data), tmp_path)[0]
    assert (audited.tell_apart_by_judge, audited.fit_to_publish, audited.fit_reasons[0].check) == (1, "no", "judge")


def test_pairs_keep_to_the_budget_and_name_no_step_unless_both_have_one(tmp_path, serve):
    (data, against), server = both_origins(tmp_path, 2), serve(picks_the_tell)
    runs = [Run(**each.read().model_dump(include=set(Run.model_fields))) for each in against.failures]
    unlabelled = [ComparedRun.of(run, lambda run=run: run, injected=False) for run in runs]
    keys = {"against": against._replace(failures=unlabelled), "price": {"input": 0, "output": 50_000}, "max_tokens": 20}
    found, stopped = judge(data, tmp_path, server, budget_usd=4.5, **keys)
    assert isinstance(stopped, Halt) and (found.dollars, found.unjudged, found.like_with_like.share) == (4, 1, 0.5)
    assert not [text for name, text in map(asked, server.requests) if name == "pair" and "its step" in text]


@pytest.mark.slow
def test_a_generated_natural_trace_is_sound_and_is_rated_once_as_natural(tmp_path, serve):
    slips = itertools.cycle([True, *[False] * 11])

    def agent(body):
        first = chain.position(body)[1] == 0 and not instructed(body)
        return "ANSWER 7" if first and next(slips) else chain.agent(body)

    keys = {"traces": 2, "natural": 0.5, "concurrency": 1, "tasks": 2, "max_terminal_share": 1}
    made = generate(chain.recipe(tmp_path, serve(with_roles(agent, chain.injector)), models={"checker": None}, **keys))
    found, _ = judge(made.dataset.out, tmp_path, serve(picks_the_tell))
    assert (found.injected.rated, found.natural.rated, len(found.traces), len(found.pairs)) == (1, 1, 2, 1)
    audited = warmstart.load(made.dataset.out).audit(against=made.dataset.out)
    assert (audited.flagged, audited.evidence["controlled"], audited.fit_to_publish) == (0, 2, "unknown")
    assert [(own.injected, own.natural) for own in audited.baseline.values()] == [(1, 1)]


def test_images_are_shown_and_a_judge_that_cannot_see_is_refused(tmp_path, serve):
    from PIL import Image

    Image.new("RGB", (40, 40), "red").save(picture := tmp_path / "red.png")
    made = trace([step("agent", 0), step("agent", 1)], modality="image", images=[picture.read_bytes()])
    write([made], "whowhen-pro", tmp_path / "pro", "smolagents")
    with pytest.raises(InputError, match="not known to see"):
        judge(tmp_path / "pro", tmp_path, server := serve(sharp), vision=False)
    judge(tmp_path / "pro", tmp_path, server)
    assert [json.dumps(body).count("data:image/") for body in server.requests] == [1]


@pytest.mark.slow
def test_it_runs_under_prefect_on_a_copied_dataset(run, tmp_path, serve, monkeypatch):
    monkeypatch.setattr(plausibility, "_run_as_flow", RUN_AS_FLOW)
    found, stopped = judge(shutil.copytree(run, tmp_path / "copy"), tmp_path, serve(sharp))
    assert (stopped, found.injected.rated, found.natural.rated, found.blind.share) == (None, 2, 2, 1)
    source = (
        "import sys, warmstart.audit.judging.plausibility_results; print({'prefect', 'litellm'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", source], capture_output=True, text=True).stdout == "set()\n"

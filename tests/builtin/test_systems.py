import json
import random
import runpy
import threading
import time

import pytest
from harness import generate_and_verify, instructed, with_roles, write_benchmark
from programs import PROBLEM, make_system, play, reply
from scripted import Http, text_of, tool_call
from warmstart.agents.problem import Attachment, Problem
from warmstart.agents.replay import replay
from warmstart.agents.steps import step_calls, steps_of
from warmstart.agents.system import System
from warmstart.agents.tape import Tape
from warmstart.core.cards import built_in
from warmstart.shards.export import export
from warmstart.shards.formats.helpers import ExportContext
from warmstart.shards.formats.whowhen_pro.frameworks import FRAMEWORKS
from warmstart.shards.release import read_release
from warmstart.taxonomy.modes import Taxonomy
from warmstart.taxonomy.profiles import default_profile

RIGHT, WRONG = "Six sevens make \\boxed{42}.", "Six sevens make \\boxed{41}."
FAILING = "print(six * 7)"
VOTES = runpy.run_path(str(built_in("system")["debate"].with_name("votes.py")))
ballot, majority = VOTES["ballot"], VOTES["majority"]


def load(name):
    return System.load(built_in("system")[name])


def said(request):
    return "\n".join(text_of(each) for each in request["messages"] if each["role"] != "system")


def gullible(request):
    """Right, until it has read the wrong answer anywhere."""
    return WRONG if "{41}" in said(request) else RIGHT


def as_live(script, tools=None):
    def live(ask):
        if ask.key.speaker.startswith("tool/"):
            return reply(json.dumps(tools[ask.key.speaker](ask.request)))
        answer = script(ask.request)
        return reply(answer) if isinstance(answer, str) else reply(**answer)

    return live


@pytest.fixture
def verified(tmp_path, serve):
    """Generate and verify a trace with `forged` at step `when`. Gives its steps, and its label in a release."""

    def make(name, script, when, forged, benchmark=None, **keys):
        server, system = serve(with_roles(lambda body: forged if instructed(body) else script(body))), load(name)
        card = write_benchmark(tmp_path / "sums", [{"question": PROBLEM.question, "answer": 42}], **benchmark or {})
        keys |= {
            "steps": [when],
            "max_terminal_share": 1,
            "sandbox": "docker" if system.card.requirements else "process",
        }
        (trace,) = generate_and_verify(tmp_path, server, card, name, **keys)
        shown = forged + "\n</code>" * ("<code>" in forged)
        assert (trace.when, trace.steps[when].text) == (when, shown) and "41" in trace.final_answer

        release = tmp_path / "release"
        assert (
            export(
                [("train", trace)],
                "whowhen-pro",
                release,
                ExportContext(Taxonomy.load(), {name: system.card.export_as}),
            ).fallbacks
            == []
        )
        assert [(back.who, back.when) for back in read_release(release)] == [(trace.who, when)]
        row = json.loads((release / "data" / "text.jsonl").read_text())
        truth = json.loads(row["ground_truth"])
        assert truth.pop("mode") == trace.mode
        return trace.steps, (row["framework"], truth)

    return make


def outline(steps):
    return [(step.speaker, step.kind, step.round) for step in steps]


@pytest.mark.parametrize("name", built_in("system"))
def test_each_card_has_a_description_a_framework_and_a_profile_that_fits_it(name):
    system, taxonomy = load(name), Taxonomy.load()
    assert system.name == name and system.card.description
    if name.startswith(("tool-agent", "mini-swe")):  # The release has no such framework: the benchmark picks the modes.
        return
    assert system.card.export_as in FRAMEWORKS
    # Users export any system under these two names, which must not change its modes.
    family = "gui" if name in ("coact", "openai_cua") else None
    assert not family or default_profile("math", name, taxonomy) == default_profile("math", "unknown", taxonomy)
    profile = default_profile(family, system.card.export_as, taxonomy)
    assert profile != default_profile(None, "unknown", taxonomy)
    injectable = {each for each in system.speakers if system.card.speakers[each].injectable}
    assert {each for share in profile.modes.values() for each in share.speakers or []} <= injectable
    assert system.card.runtime() == load(system.card.export_as).card.runtime()


@pytest.mark.parametrize(
    ("one", "same", "other"),
    [
        ("So $\\boxed{\\dfrac{1}{2}}$.", "First \\boxed{3}, no: \\boxed{ \\frac{1}{2} }", "\\boxed{\\frac{1}{3}}"),
        ("The answer is (C) 4 m/s.", "**Final answer:** C", "The answer is (D) 4 m/s."),
        ("\\boxed{\\text{C}}", "Answer: (C)", "Answer: B"),
        ("Final answer: 1,200.50", "\\boxed{1200.5}", "Final answer: 120.05"),
        ("\\boxed{100.0}", "Answer:\n100", "\\boxed{1}"),
        ("@a[1.50] @b[x]", "@a[9], no: @b[x], @a[1.5]", "@a[1.5] @b[y]"),
        ("Answer:\n```python\nx = 1\n```\nDone.", "```\nx  = 1\n```", "Answer:\n```python\nx = 2\n```\nDone."),
        ("I think so.\nParis", "No doubt.\nparis.", "I think so.\nLyon"),
    ],
)
def test_a_vote_counts_answers_and_returns_a_whole_reply(one, same, other):
    assert ballot(one) == ballot(same) != ballot(other)
    assert majority([other, one, same]) == (one, 2)
    assert majority([other, one]) == (other, 1)


def test_debate(verified):
    steps, label = verified("debate", gullible, 4, WRONG)
    assert outline(steps) == [(f"agent_{n}", "message", number) for number in range(3) for n in range(3)]
    assert [step.text for step in steps] == [RIGHT] * 4 + [WRONG, RIGHT] + [WRONG] * 3
    assert {step.observation for step in steps} == {None}
    assert label == ("debate", {"round": 1, "agents": ["agent_1"]})


@pytest.mark.parametrize(("dissent", "rounds"), [(None, 2), (0, 3), (1, 3)])
def test_debate_skips_its_last_round_only_if_nobody_has_dissented(process, dissent, rounds):
    def live(ask):
        number = len(ask.request["messages"]) // 2 - 1
        return reply(WRONG if (ask.key.speaker, number) == ("agent_1", dissent) else f"{ask.key.speaker}: {RIGHT}")

    episode = play(load("debate"), process, live)
    assert (len(episode.calls), episode.answer) == (3 * rounds, f"agent_0: {RIGHT}")


@pytest.mark.slow
def test_debate_has_the_same_step_and_prefix_whatever_the_timing(process):
    system, results = load("debate"), []
    for trial in range(20):
        shuffle = random.Random(trial)

        def live(ask, shuffle=shuffle, longest=0.01 * (trial % 4)):
            time.sleep(shuffle.uniform(0, longest))
            return reply(f"{ask.key.speaker}: {gullible(ask.request)}")

        seed = play(system, process, live)
        tape = Tape.cut(seed, step_calls(seed, system)[4], reply(WRONG))
        rollout = play(system, process, live, tape)
        results.append((tape.calls, rollout.calls, steps_of(rollout, system)))
    assert results == results[:1] * 20
    prefix, _, steps = results[0]
    assert [call.after for call in prefix] == [0, 0, 0, 3, 3, 3]
    assert (steps[4].speaker, steps[4].text) == ("agent_1", WRONG)


def test_calls_made_together_wait_for_a_late_peer_and_then_run_at_once(tmp_path, process):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        def ask(name):
            time.sleep({"a": 0.4, "b": 0}[name])
            post(f"/speakers/{name}/v1/chat/completions?together=2", {"messages": opening("s", "u")})
        list(ThreadPoolExecutor().map(ask, "ab"))
    """
    both = threading.Barrier(2, timeout=60)
    episode = play(make_system(tmp_path, source, speakers=["a", "b"]), process, lambda _: reply(str(both.wait())))
    assert [(call.key.speaker, call.after) for call in episode.calls] == [("a", 0), ("b", 0)]


def test_too_many_calls_together_are_refused(tmp_path, process):
    episode = play(make_system(tmp_path, "post('/v1/chat/completions?together=33', {})"), process)
    assert (episode.termination, episode.detail) == ("bad_request", "at most 32 calls can be made together, not 33.")


def test_the_step_limit_never_splits_a_round(process):
    system = load("debate")
    episode = play(system, process, as_live(gullible), steps=5)
    assert (episode.termination, len(episode.calls)) == ("step_limit", 3)
    assert replay(system, PROBLEM, episode, process).termination == "step_limit"


def test_dylan_stops_at_a_consensus(verified):
    steps, label = verified("dylan", gullible, 2, WRONG)
    assert outline(steps) == [(f"agent_{n}", "message", number) for number in range(2) for n in range(4)]
    assert label == ("dylan", {"round": 0, "agents": ["agent_2"]})


@pytest.mark.parametrize(
    ("verdict", "kept", "winner"),
    [("agent_0 is wrong.\nBest: agent_3, agent_1", [1, 3], 3), ("Best: agent_2", [0, 2], 2), ("Hm.", [0, 1], 0)],
)
def test_without_a_consensus_dylans_ranker_keeps_two_and_breaks_their_tie(process, verdict, kept, winner):
    system = load("dylan")
    episode = play(system, process, lambda ask: reply(verdict if ask.key.speaker == "ranker" else ask.key.speaker))
    assert outline(steps_of(episode, system))[8:] == [(f"agent_{n}", "message", 2) for n in kept]
    assert episode.answer == f"agent_{winner}"


def test_macnet(verified):
    steps, label = verified("macnet", gullible, 1, WRONG, modes=["C.3"])
    chain = [("node_0", "author", 0), ("node_1", "critic", 1), ("node_1", "rewriter", 1), ("node_out", "sink", 2)]
    assert outline(steps) == chain
    assert label == ("macnet", {"agent": "node_1", "round": 1, "position": 0})


def metagpt(request):
    if "# Output" in said(request):
        return gullible(request)
    return f"```python\n{FAILING}\n```" if "# Design" in said(request) else "Multiply them."


def test_metagpt(verified):
    steps, label = verified("metagpt", metagpt, 2, WRONG)
    assert outline(steps) == [("architect", "plan", 0), ("engineer", "action", 1), ("reviewer", "review", 2)]
    assert steps[1].observation.startswith("Traceback") and "NameError" in steps[1].observation
    assert label == ("metagpt", {"agent": "reviewer", "stage": 2})


def test_metagpts_reviewer_hears_nothing_of_a_run_that_printed_nothing(process):
    code = "```python\ndef product(a, b):\n    return a * b\n```"
    system, replies = load("metagpt"), {"architect": "Multiply.", "engineer": code, "reviewer": "APPROVED"}
    episode = play(system, process, lambda ask: reply(replies[ask.key.speaker]))
    engineer = steps_of(episode, system)[1]
    assert said(episode.calls[2].request).endswith(code) and (engineer.kind, engineer.observation) == ("action", None)


def table(folder):
    folder.mkdir(exist_ok=True)
    (folder / "t.csv").write_text("a,b\n6,7\n")
    return Problem(question="Multiply a by b.", files=[Attachment.of(folder / "t.csv", "t.csv")])


def test_an_approved_solution_is_the_answer_and_speakers_see_the_tasks_files(tmp_path, process):
    code = "```python\nprint(open('t.csv').read().split()[1])\n```"
    replies = {"architect": "Read it.", "engineer": code, "reviewer": "It is fine.\n\n**APPROVED**"}
    episode = play(load("metagpt"), process, lambda ask: reply(replies[ask.key.speaker]), problem=table(tmp_path))
    assert (episode.answer, episode.calls[1].note.observation) == (code, "6,7")
    assert "File t.csv:\na,b\n6,7" in said(episode.calls[0].request)


def mathchat(request):
    last = text_of(request["messages"][-1])
    if last.startswith("Problem"):
        return f"```python\n{FAILING}\n```"
    return "```python\nprint(6 * 7)\n```" if "NameError" in last else f"\\boxed{{{last.split()[-1]}}}"


@pytest.mark.slow
def test_mathchat(verified):
    steps, label = verified("mathchat", mathchat, 1, "```python\nprint(6 * 7 - 1)\n```")
    assert steps[0].observation.startswith("Traceback") and steps[1].observation == "41"
    assert label == ("mathchat", {"agent": "assistant", "round": 1, "position": 1})


def smolagents(request):
    last = text_of(request["messages"][-1])
    if "<end_plan>" in request["stop"]:
        return "Multiply them."
    if "Execution logs:" in last:
        return "Thought: done.\n<code>\nfinal_answer(product)\n"
    return "Thought: go.\n<code>\n" + ("product = 6 * 7" if "six" in last else FAILING) + "\n"


@pytest.mark.slow
@pytest.mark.parametrize(("name", "plans"), [("smolagents", []), ("smolagents-planning", ["plan"])])
def test_smolagents(verified, name, plans):
    when = len(plans) + 1
    steps, label = verified(name, smolagents, when, "Thought: go.\n<code>\nproduct = 6 * 7 - 1")
    assert [step.kind for step in steps] == [*plans, "action", "action", "action"]
    assert "The variable `six` is not defined" in steps[when - 1].observation
    assert label == ("smolagents", {"agent": None, "step": 2})


WEB = {
    "tool/search": lambda body: {"results": [{"title": body["query"], "url": "https://a.test/", "snippet": "..."}]},
    "tool/fetch": lambda body: {"url": body["url"], "title": "Sevens", "text": "x" * 8000 + "It is 42."},
}


@pytest.mark.slow
def test_smolagents_searches_and_reads_through_the_tape(docker):
    def script(request):
        if "<end_plan>" in request["stop"]:
            return "Look it up."
        if "It is 42." in said(request):
            return "<code>\nfinal_answer(42)"
        return "<code>\nprint(web_search('sevens'))\nprint(visit_webpage('https://a.test/', part=2))"

    system = load("smolagents-web")
    steps = steps_of(replay(system, PROBLEM, play(system, docker, as_live(script, WEB)), docker), system)
    assert [step.kind for step in steps] == ["plan", "action", "action"]
    assert "[sevens](https://a.test/)\n...\n[Sevens](https://a.test/), part 2 of 2\n\nIt is 42." in steps[1].observation


@pytest.mark.slow
def test_smolagents_plans_again_and_is_forced_to_answer_at_its_own_limit(docker):
    system = load("smolagents-planning")
    episode = play(system, docker, lambda ask: reply("<code>\nprint(object())"))
    assert [step.kind for step in steps_of(episode, system)] == ["plan", *["action"] * 4] * 5 + ["forced_answer"]
    assert replay(system, PROBLEM, episode, docker).termination == "step_limit"


def ledger(member, instruction="Your turn.", stalled=False):
    answers = {
        "is_request_satisfied": member is None,
        "is_in_loop": stalled,
        "is_progress_being_made": True,
        "next_speaker": member or "Coder",
        "instruction_or_question": instruction,
    }
    return json.dumps({name: {"reason": "So it seems.", "answer": value} for name, value in answers.items()})


def magentic(*members):
    """The orchestrator calls on these members in turn."""

    def script(request):
        heard, tools = said(request), [each["function"]["name"] for each in request.get("tools", [])]
        if "response_format" in request:
            turn = heard.count("Your turn.")
            return ledger(members[turn] if turn < len(members) else None)
        if "open_path" in tools:
            return {"tool_calls": [tool_call("open_path", path="t.csv" if "Index of" in heard else ".")]}
        if "web_search" in tools:
            return {"tool_calls": [tool_call("web_search", f"call_{word}", query=word) for word in ("six", "seven")]}
        if request["messages"][0]["role"] == "system":
            return f"```python\n{'print([6 * 7])' if 'NameError' in heard else FAILING}\n```"
        return WRONG if "[41]" in heard else RIGHT

    return script


@pytest.mark.slow
def test_magentic_one(tmp_path, verified, serve, monkeypatch):
    monkeypatch.setenv("SEARCH_KEY", "dummy")
    engine = serve(lambda body: Http(200, {"results": [{"title": body["query"], "url": "a", "content": "..."}]}))
    search = {"provider": "tavily", "api_base": engine.url, "api_key_env": "SEARCH_KEY"}
    benchmark = {"files": [table(tmp_path / "sums").files[0].name]}
    members = ["FileSurfer", "FileSurfer", "WebSurfer", "Coder", "ComputerTerminal", "Coder", "ComputerTerminal"]
    forged = "```python\nprint([6 * 7 - 1])\n```"
    steps, label = verified("magentic-one", magentic(*members), 12, forged, benchmark, search=search)
    assert outline(steps) == [
        *[("orchestrator", kind, 0) for kind in ("facts", "plan", "ledger")],
        *[("filesurfer", "action", 0), ("orchestrator", "ledger", 1), ("filesurfer", "action", 1)],
        *[("orchestrator", "ledger", 2), ("websurfer", "action", 2)],
        *[("orchestrator", "ledger", 3), ("coder", "action", 3), ("orchestrator", "ledger", 4)],
        *[("orchestrator", "ledger", 5), ("coder", "action", 5), ("orchestrator", "ledger", 6)],
        *[("orchestrator", "ledger", 7), ("orchestrator", "answer", 7)],
    ]
    seen = {index: step.observation for index, step in enumerate(steps) if step.observation}
    assert list(seen) == [3, 5, 7, 9, 12]
    assert "| t.csv | 8 " in seen[3] and "| 6 | 7 |" in seen[5] and seen[7] == "[six](a)\n...\n[seven](a)\n..."
    assert "Traceback" in seen[9] and "NameError" in seen[9] and seen[12].strip() == "[41]"
    assert "<volatile>" in load("magentic-one").mask(seen[3])
    assert label == ("magentic-one", {"agent": "coder", "step": "7.1"})


@pytest.mark.slow
def test_a_stalled_magentic_one_plans_again_runs_its_own_code_and_is_forced_to_answer(docker):
    def script(request):
        own_code = ledger("ComputerTerminal", "```sh\necho mine\n```", stalled=True)
        return own_code if "response_format" in request else RIGHT

    system = load("magentic-one-offline")
    episode = play(system, docker, as_live(script), steps=100)
    steps = steps_of(episode, system)
    assert [step.kind for step in steps[:8]] == ["facts", "plan", *["ledger"] * 3, "facts", "plan", "ledger"]
    assert steps[2].observation.strip() == "mine"
    assert (steps[-1].kind, episode.termination, episode.answer) == ("forced_answer", "step_limit", RIGHT)
    assert "WebSurfer" not in said(episode.calls[2].request)

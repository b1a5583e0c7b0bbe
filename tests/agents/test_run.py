import random
import time

import pytest
from programs import PROBLEM, echo, make_system, play, reply
from scripted import tool_call
from warmstart.agents.episode import StoredEpisode
from warmstart.agents.replay import replay
from warmstart.agents.steps import step_calls, steps_of
from warmstart.agents.tape import Drift, Tape
from warmstart.core.errors import Unavailable
from warmstart.core.store import Store
from warmstart.models.reply import CutOff

CHAIN = "answer(say(say(say('go'))))"


def counting(asked):
    def live(ask):
        asked.append(ask)
        return echo(ask)

    return live


def test_the_prefix_costs_no_call_and_the_forged_reply_is_processed(tmp_path, sandbox):
    system, asked = make_system(tmp_path, CHAIN), []
    seed = play(system, sandbox)
    assert (seed.answer, seed.termination) == ("re: re: re: go", "answered")

    rollout = play(system, sandbox, counting(asked), Tape.cut(seed, 1, reply("forged")))
    assert [ask.request["messages"][0]["content"] for ask in asked] == ["forged"]
    assert rollout.answer == "re: forged"
    assert rollout.calls[0] == seed.calls[0]


def test_a_control_goes_live_after_the_step_even_though_nothing_changed(tmp_path, process):
    system, asked = make_system(tmp_path, CHAIN), []
    seed = play(system, process)
    assert play(system, process, counting(asked), Tape.cut(seed, 0)).answer == seed.answer
    assert len(asked) == 2


def test_randomness_sets_paths_and_tracebacks_replay(tmp_path, sandbox):
    source = """
        import random, tempfile, uuid
        drawn = [random.random(), random.Random().random(), uuid.uuid4(), set("abcdefgh"), tempfile.mkdtemp()]
        answer(say(str(drawn) + run_python("import json; json.loads('x')")))
    """
    system = make_system(tmp_path, source)
    seed = play(system, sandbox)
    assert 'File "/warmstart/work/snippet.py", line 1' in seed.answer
    assert replay(system, PROBLEM, seed, sandbox).answer == seed.answer


def test_a_path_that_the_model_repeats_works_in_the_next_folder(tmp_path, process):
    system = make_system(tmp_path, "answer(str(os.path.isfile(say(os.path.abspath('kit.py'))[4:])))")
    assert replay(system, PROBLEM, play(system, process), process).answer == "True"


def test_drift_shows_the_first_difference_and_volatile_masks_it(tmp_path, process):
    source = "say('hello'); say(f'it took {time.monotonic_ns()} ns'); answer('ok')"
    system = make_system(tmp_path, source)
    with pytest.raises(
        Drift, match=r"call 1, by agent, differs at request.messages\[0\].content:\n +recorded: 'it took"
    ):
        replay(system, PROBLEM, play(system, process), process)

    system = make_system(tmp_path, source, volatile=[r"took \d+ ns"])
    assert replay(system, PROBLEM, play(system, process), process).answer == "ok"


def test_equal_requests_with_another_answer_are_drift(tmp_path, process):
    system = make_system(tmp_path, "say('hello'); answer(str(time.monotonic_ns()))")
    with pytest.raises(Drift, match=r"episode\.answer"):
        replay(system, PROBLEM, play(system, process), process)


def test_a_forged_reply_never_goes_to_another_request(tmp_path, process):
    system, asked = make_system(tmp_path, "say('hello'); answer(say(str(time.monotonic_ns())))"), []
    rollout = play(system, process, counting(asked), Tape.cut(play(system, process), 1, reply("forged")))
    assert (rollout.termination, rollout.answer, asked) == ("drift", None, [])


def test_equal_requests_get_their_own_replies(tmp_path, process):
    system = make_system(tmp_path, "answer(say('again') + say('again'))")
    seed = play(system, process, lambda ask: reply(str(ask.key.occurrence)))
    assert replay(system, PROBLEM, seed, process).answer == "01"


PARALLEL = """
    from concurrent.futures import ThreadPoolExecutor
    with ThreadPoolExecutor() as pool:
        first = list(pool.map(lambda name: say("open", name), "abc"))
        second = list(pool.map(lambda name: say(" ".join(first), name), "abc"))
    answer(second[0])
"""


def test_the_prefix_of_parallel_speakers_is_all_that_was_asked_before_the_reply(tmp_path, process):
    system, shuffle = make_system(tmp_path, PARALLEL, speakers=list("abc")), random.Random(0)

    def slow(ask):
        time.sleep(shuffle.uniform(0.4, 0.6))
        return reply(ask.key.speaker)

    seed, asked = play(system, process, slow), []
    assert [(step.speaker, step.round) for step in steps_of(seed, system)] == [(s, r) for r in (0, 1) for s in "abc"]
    rollout = play(system, process, counting(asked), Tape.cut(seed, step_calls(seed, system)[1], reply("B")))
    assert [ask.request["messages"][0]["content"] for ask in asked] == ["a B c"] * 3
    assert [call.key for call in rollout.calls[:3]] == [call.key for call in seed.calls[:3]]
    assert [step.text for step in steps_of(rollout, system)][:3] == ["a", "B", "c"]


def test_a_stall_is_drift(tmp_path, process):
    system = make_system(tmp_path / "one", "say('x', 'a'); say('y', 'b')", speakers=list("ab"))
    swapped = make_system(tmp_path / "two", "say('y', 'b'); say('x', 'a')", speakers=list("ab"))
    episode = play(swapped, process, None, Tape(play(system, process).calls, patience=0.3))
    assert (episode.termination, episode.detail) == ("drift", "a never made call 0 of the recording.")


def test_a_client_that_retries_after_its_timeout_makes_one_call(tmp_path, process):
    source = """
        import urllib.request
        body = json.dumps({"messages": [{"role": "user", "content": "hi"}]}).encode()
        for timeout in (0.1, 30):
            try:
                with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, timeout) as r:
                    answer(json.load(r)["choices"][0]["message"]["content"])
                    break
            except OSError:
                pass
    """
    episode = play(make_system(tmp_path, source), process, lambda ask: time.sleep(1) or echo(ask))
    assert (episode.answer, episode.termination, len(episode.calls)) == ("re: hi", "answered", 1)


@pytest.mark.parametrize(
    ("source", "termination", "detail"),
    [
        ("say('hi')", "no_answer", "WARMSTART_ANSWER"),
        ("say('hi'); 1 / 0", "crash", "ZeroDivisionError"),
        ("while True: say('hi')", "step_limit", "3 steps"),
        ("while True: pass", "timeout", "limits.seconds"),
        ("say('hi', 'agnet')", "bad_request", "Did you mean 'agent'"),
        ("post('/v1/embeddings', {})", "bad_request", "does not serve /v1/embeddings"),
        ("answer('x' * 2**21)", "bad_request", "over 1 MB"),
        ("say([{'type': 'image_url', 'image_url': {'url': 'http://127.0.0.1/a.png'}}])", "bad_request", "data URL"),
    ],
)
def test_each_ending_has_its_name(tmp_path, process, source, termination, detail):
    episode = play(make_system(tmp_path, source), process, steps=3, seconds=1 if termination == "timeout" else 60)
    assert episode.termination == termination
    assert detail in episode.detail


def test_the_step_limit_counts_replayed_steps_keeps_the_answer_and_replays(tmp_path, process):
    system, asked = make_system(tmp_path, "answer('so far')\nwhile True: say('hi')"), []
    seed = play(system, process, steps=3)
    rollout = play(system, process, counting(asked), Tape.cut(seed, 1), steps=3)
    assert (len(rollout.calls), len(asked), rollout.answer) == (3, 1, "so far")
    assert replay(system, PROBLEM, rollout, process).termination == "step_limit"


@pytest.mark.slow
def test_waiting_for_the_provider_is_not_counted(tmp_path, process):
    system = make_system(tmp_path, "answer(say('hi'))")
    assert play(system, process, lambda ask: time.sleep(4) or echo(ask), seconds=3).termination == "answered"


def test_a_provider_fault_never_reaches_a_program_that_would_swallow_it(tmp_path, process):
    system = make_system(tmp_path, "try: say('hi')\nexcept Exception: answer('gave up')")

    def failing(error):
        def live(ask):
            raise error

        return live

    episode = play(system, process, failing(CutOff("too long")))
    assert (episode.termination, episode.answer) == ("cut_off", None)
    with pytest.raises(Unavailable):
        play(system, process, failing(Unavailable("down")))


def test_only_known_fields_leave_the_sandbox(tmp_path, process):
    source = (
        r"chat('agent', [{'role': 'user', 'content': 'a\ud800', 'x': 1}], api_base='x', api_key='k', seed=1, stop='!')"
    )
    (call,) = play(make_system(tmp_path, source), process).calls
    assert call.request == {"messages": [{"role": "user", "content": "a\ufffd"}], "stop": "!"}


TOOL_LOOP = """
    messages = [{"role": "user", "content": "go"}]
    while True:
        message = post("/v1/chat/completions", {"messages": messages})["choices"][0]["message"]
        if "tool_calls" not in message:
            break
        messages += [message, {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "42"}]
    answer(message["content"])
"""


def test_tool_results_are_observations_and_signatures_go_back_to_the_provider(tmp_path, process):
    system, asked = make_system(tmp_path, TOOL_LOOP), []
    thinking = [{"type": "thinking", "thinking": "", "signature": "s1"}, {"type": "redacted_thinking", "data": "r"}]
    call = tool_call("times", "call__thought__abc", a=6, b=7) | {"provider_specific_fields": {"thought_signature": "t"}}
    seed = play(
        system,
        process,
        lambda ask: reply("42") if ask.request["messages"][1:] else reply(tool_calls=[call], thinking_blocks=thinking),
    )
    first, last = steps_of(seed, system)
    assert (first.kind, first.tool_calls[0].arguments, first.observation) == ("action", '{"a": 6, "b": 7}', "42")
    assert (last.kind, last.round, last.observation) == ("message", 1, None)

    play(system, process, counting(asked), Tape.cut(seed, 0))
    assert asked[0].request["messages"][1] == {"role": "assistant", "tool_calls": [call], "thinking_blocks": thinking}


def test_a_peers_reply_is_its_own_step_and_not_an_observation(tmp_path, process):
    source = """
        history = [{"role": "user", "content": "go"}]
        history.append({"role": "assistant", "content": chat("a", history)})
        review = say("review", "b")
        history += [{"role": "user", "content": "exit code 0"}, {"role": "user", "content": "b says: " + review}]
        chat("a", history)
        note("a", kind="summary", round=7)
    """
    system = make_system(tmp_path, source, speakers=list("ab"))
    steps = steps_of(play(system, process), system)
    assert [step.observation for step in steps] == ["exit code 0", None, None]
    assert (steps[2].kind, steps[2].round) == ("summary", 7)


def test_a_rollout_stores_only_what_follows_its_prefix(tmp_path, process):
    system, store = make_system(tmp_path / "system", CHAIN), Store(tmp_path / "store")
    seed = play(system, process)
    assert StoredEpisode.pack(seed, store).unpack(store) == seed
    before = len(list(store.root.glob("blobs/*/[!.]*")))
    StoredEpisode.pack(play(system, process, echo, Tape.cut(seed, 2, reply("forged"))), store)
    assert len(list(store.root.glob("blobs/*/[!.]*"))) == before + 1

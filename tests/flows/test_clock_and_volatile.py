"""A dataset over several days: its seeds keep their clock, and `volatile` can be added to it."""

import chain
import pytest
from harness import generate, with_roles
from scripted import Http
from shell_work import LONG_AGO
from warmstart.agents.replay_rules import ReplayRules
from warmstart.core.errors import InputError


@pytest.fixture
def server(serve):
    return serve(with_roles(chain.agent, chain.injector))


def naming(text):
    return chain.PROGRAM.replace('task()["question"]}', f'task()["question"], "name": {text}}}')


def begin_under(monkeypatch, **rules):
    monkeypatch.setattr(ReplayRules, "starting_now", lambda: ReplayRules(**rules))


@pytest.mark.slow
def test_a_seed_that_is_taken_up_on_another_day_keeps_its_date_and_its_replies(tmp_path, serve, monkeypatch):
    refusing = [Http(401, {"error": {"message": "No key."}})]
    server = serve(
        with_roles(
            lambda body: chain.agent(body) if len(body["messages"]) < 3 or not refusing else refusing[0], chain.injector
        )
    )
    recipe = chain.recipe(tmp_path, server, tasks=1, program=naming("time.strftime('on%Y%m%d')"))
    begin_under(monkeypatch, version=2, started=LONG_AGO)
    assert generate(recipe).stopped
    monkeypatch.undo()
    refusing.clear()
    made = generate(recipe)
    assert len(made.traces) == 1 and made.problems() == []
    assert {body["messages"][0]["name"] for body in server.to("agent")} == {"on20240229"}
    assert sum(len(body["messages"]) == 1 for body in server.to("agent")) == 1


@pytest.mark.slow
def test_adding_volatile_admits_the_seeds_that_drifted_and_pays_for_none_again(tmp_path, server):
    keys = {"tasks": 1, "program": naming("f'at{time.monotonic_ns()}'")}
    assert generate(chain.recipe(tmp_path, server, **keys)).funnel.seeds == {"drift": 1}
    made = generate(chain.recipe(tmp_path, server, card={"volatile": [r"at\d+"]}, **keys))
    assert (made.funnel.seeds, len(made.traces), made.problems()) == ({"admitted": 1}, 1, [])
    assert sum(len(body["messages"]) == 1 for body in server.to("agent")) == 1


@pytest.mark.slow
def test_adding_volatile_mends_a_format_1_dataset_whose_prompt_has_since_changed(tmp_path, server, monkeypatch):
    (day := tmp_path / "day").write_text("monday")
    keys = {"tasks": 1, "numbers": 4, "program": naming(f"open({str(day)!r}).read()")}
    begin_under(monkeypatch, version=1)
    before = generate(chain.recipe(tmp_path, server, **keys)).traces
    monkeypatch.undo()
    day.write_text("tuesday")
    stuck = generate(chain.recipe(tmp_path, server, traces=2, **keys))
    assert stuck.traces == before and "recorded: 'monday'" in stuck.problems()[0]

    card = {"volatile": ["monday|tuesday"]}
    made = generate(chain.recipe(tmp_path, server, traces=2, card=card, **keys))
    assert len(made.traces) == 2 and before[0] in made.traces and made.problems() == []
    calls = len(server.requests)
    assert generate(chain.recipe(tmp_path, server, traces=2, card=card, **keys)).traces == made.traces
    assert len(server.requests) == calls
    with pytest.raises(InputError, match="would mix two datasets"):
        generate(chain.recipe(tmp_path, server, card=card | {"env": {"A": "b"}}, **keys))

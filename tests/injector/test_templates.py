"""A recipe's own prompts: checked before any call, sent in place of ours, and recorded."""

import chain
import pytest
from harness import asked_for, generate, with_roles
from scripted import text_of
from warmstart.core.errors import InputError
from warmstart.flows.recipe import Recipe
from warmstart.flows.setup.loaded_recipe import LoadedRecipe
from warmstart.injector.prompting import PROMPTS
from warmstart.injector.templates import REPLACEABLE, Templates


def copy_of(name, folder, opening):
    (folder / f"{name}.jinja").write_text(opening + (PROMPTS / f"{name}.jinja").read_text(), encoding="utf-8")
    return f"{name}.jinja"


def test_each_built_in_prompt_passes_the_check_that_a_users_gets():
    assert Templates.load({name: PROMPTS / f"{name}.jinja" for name in REPLACEABLE}).own.keys() == set(REPLACEABLE)


def test_a_template_is_sent_and_recorded_and_another_checker_prompt_pays_for_the_check_alone(tmp_path, serve):
    server = serve(with_roles(chain.agent))
    own = {name: copy_of(name, tmp_path, f"\ufeffMy {name}.\r\n") for name in ("plan", "instruction", "blind", "check")}
    keys = {"tasks": 1, "templates": own, "evidence": {"rollouts": 1, "controls": 0}}
    made = generate(chain.recipe(tmp_path, server, **keys))
    sent = [text_of(body["messages"][-1]).partition("\n")[0] for body in server.requests]
    assert [line for line in sent if line.startswith("My")] == [f"My {name}." for name in own]
    assert made.dataset.manifest.templates["plan"].startswith("My plan.\nYou design")
    assert made.dataset.manifest.recipe["templates"] == own
    assert "`blind`, `check`, `instruction`, `plan`" in (made.dataset.out / "README.md").read_text()

    paid = len(server.requests)
    copy_of("check", tmp_path, "Be strict. ")
    assert [each.id for each in generate(tmp_path / "recipe.yaml").traces] == [each.id for each in made.traces]
    assert [asked_for(body) for body in server.requests[paid:]] == ["check"]

    copy_of("plan", tmp_path, "Be bold. ")
    with pytest.raises(InputError, match=r"templates\.plan changed"):
        generate(tmp_path / "recipe.yaml")


@pytest.mark.parametrize(
    ("name", "written", "message"),
    [
        ("plan", b"{{ questoin }}", "unknown variable 'questoin'.*question"),
        ("plan", b"Fine.\n{% if run %}", "line 2"),
        ("plan", b"{{ run | shout }}", "shout"),
        (
            "plan",
            b"{% for each in wanted %}{{ each.mode.nmae }}{% endfor %}",
            "mine.jinja, line 1.*a value there has no attribute 'nmae'",
        ),
        ("instruction", b"Do this: {error}", "lacks {{ error }}"),
        ("plan", b"{{ answer.upper() }}", "cannot be filled in"),
        ("plan", b"{{ run.__class__.__mro__ }}", "unsafe"),
        ("plan", b"{% include 'other.jinja' %}", "cannot include"),
        ("plan", b" \n", "empty"),
        ("plan", "{{ run }}".encode("utf-16"), "UTF-8"),
        ("plan", None, "No such file"),
        ("paln", b"{{ run }}", "unknown prompt 'paln'.*plan"),
        ("blind", b"{{ run }} {{ t }}", "unknown variable 't'"),
        ("instruction", b"{{ error }} {{ answer }}", "unknown variable 'answer'"),
    ],
)
def test_a_bad_template_is_refused_before_any_call(name, written, message, tmp_path, serve):
    if written:
        (tmp_path / "mine.jinja").write_bytes(written)
    path = chain.recipe(tmp_path, server := serve(chain.agent), templates={name: "mine.jinja"})
    with pytest.raises(InputError, match=f"(?s)templates.*{message}"):
        LoadedRecipe(Recipe.load(path))
    assert server.requests == []

"""The example recipes, and those in the manual, load. With the real samples, they pass a dry run's checks."""

import re
import shlex
from pathlib import Path

import pytest
import yaml
from typer.main import get_command
from warmstart.cli.main import app
from warmstart.core.settings_files import validate_settings
from warmstart.flows.recipe import Recipe
from warmstart.flows.setup.loaded_recipe import LoadedRecipe
from warmstart.models.providers.litellm_access import litellm

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
DEMO = ROOT / "examples" / "quickstart" / "recipe.yaml"
INCOMPLETE = {"browsecomp_vl", "charxiv", "lvbench", "osworld"}
"""Their samples lack the images, videos and documents."""


@pytest.mark.parametrize("name", ["first-run", pytest.param("paper-mix", marks=pytest.mark.slow)])
def test_an_example_passes_the_checks_as_far_as_its_data_is_here(tmp_path, shared_data, monkeypatch, name):
    for provider in ("OPENAI", "ANTHROPIC", "SERPER"):
        monkeypatch.setenv(f"{provider}_API_KEY", "never-sent")
    written = yaml.safe_load((path := ROOT / "examples" / f"{name}.yaml").read_text())
    sources = [
        source | {"data": shared_data / "benchmarks" / source.get("data", source["benchmark"]).removeprefix("data/")}
        for source in written["sources"]
    ]
    validate_settings(Recipe, written | {"sources": [source | {"data": tmp_path} for source in sources]}, path)
    here = [source for source in sources if source["data"].exists() and source["benchmark"] not in INCOMPLETE]
    changes = {"sources": here, "traces": 20, "out": tmp_path / "out", "sandbox": "process"}
    assert len(LoadedRecipe(validate_settings(Recipe, written | changes, path)).runners) == len(here) > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_manuals_recipes_commands_and_links_are_real(page):
    text = page.read_text()
    for block in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL):
        if {"out", "models", "sources"} <= (written := yaml.safe_load(block)).keys():
            # The reader's own files are not here.
            sources = [source | {"data": ROOT, "system": "mathchat"} for source in written["sources"]]
            path = DEMO if page.name == "tutorial.md" else ROOT / "recipe.yaml"
            validate_settings(Recipe, written | {"sources": sources}, path)
    commands = get_command(app).commands
    for line in re.findall(r"^(?: {4}|\$ )?warmstart ([a-z]+ .*)", "\n".join(text.split("```")[1::2]), re.MULTILINE):
        name, *arguments = shlex.split(line, comments=True)
        commands[name].make_context(name, arguments)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_tutorial_shows_the_demo_s_own_recipe():
    (shown,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)
    assert yaml.safe_load(shown) == yaml.safe_load(DEMO.read_text())


def test_no_example_and_no_block_of_the_manual_names_a_model_that_is_being_retired():
    texts = [path.read_text() for path in (ROOT / "examples").rglob("*.yaml")]
    texts += [block for page in PAGES for block in page.read_text().split("```")[1::2]]
    named = {name for text in texts for name in re.findall(r"[\w/.-]*\w", text)} & litellm().model_cost.keys()
    assert "gpt-5.4" in named
    assert [name for name in named if "deprecation_date" in litellm().model_cost[name]] == []

"""OSWorld's task files and the desktop's actions, with no desktop."""

import json
import re
import runpy
import uuid

import pytest
from harness import with_roles, write_recipe
from osworld_samples import BROWSER, CALC, OSWORLD_FILES, TERMINAL, WRITER, with_stand_ins, write_task
from warmstart.core.cards import built_in
from warmstart.core.errors import FieldError, InputError
from warmstart.flows.catalogue import catalogue
from warmstart.flows.recipe import Recipe
from warmstart.flows.setup.loaded_recipe import LoadedRecipe
from warmstart.seeds.benchmark import Benchmark
from warmstart.seeds.benchmark_check import check_benchmark
from warmstart.seeds.loading.data_source import DataSource
from warmstart.shards.formats.whowhen_pro.frameworks import FRAMEWORKS

CARD = built_in("benchmark")["osworld"]
commands_for = runpy.run_path(str(CARD.with_name("desktop_input.py")))["commands_for"]


@pytest.fixture(autouse=True)
def asked(monkeypatch):
    """What the hub is asked for. It does not answer."""
    patterns, find = [], DataSource.find

    def without_hub(source, pattern, hub=None):
        if hub is None:
            return find(source, pattern)
        patterns.append(pattern)
        raise FieldError(CARD, "data", "no connection")

    monkeypatch.setattr(DataSource, "find", without_hub)
    return patterns


def reasons(data):
    return {task.id: task.row.get("ungradable") for task in Benchmark.load(CARD, data).tasks()}


def downloads(url):
    return [{"type": "download", "parameters": {"files": [{"url": url, "path": "/home/user/a.txt"}]}}]


def test_each_sample_can_run_or_says_why_not(shared_data, tmp_path, asked):
    found = reasons(with_stand_ins(shared_data, tmp_path))
    assert {name for name, reason in found.items() if reason is None} == {BROWSER, CALC, TERMINAL, WRITER}
    needs = {"live site": 3, "`sudo`": 2, "VLC": 2, "Thunderbird": 2, "VS Code": 3, "in the local copy": 8}
    assert {need: sum(need in (reason or "") for reason in found.values()) for need in needs} == needs
    assert len(found) == 24 and len(asked) == 1


def test_any_part_of_a_clone_gives_its_tasks(tmp_path):
    inner = tmp_path / "evaluation_examples"
    one = write_task(
        inner / "examples" / "os", "one", config=downloads(f"{OSWORLD_FILES}/os/one/my%20notes.txt?download=true")
    )
    write_task(inner / "examples" / "gimp", "two")
    (inner / "test_small.json").write_text('{"os": ["one"]}')
    (tmp_path / "files" / "os" / "one").mkdir(parents=True)
    (tmp_path / "files" / "os" / "one" / "my notes.txt").write_text("notes")
    for data in (tmp_path, inner, inner / "examples"):
        assert reasons(data) == {"one": None, "two": None}
    for data in (one, one.parent, inner / "test_small.json"):
        assert reasons(data) == {"one": None}


def test_a_file_comes_from_the_makers_cache_and_is_in_the_key_and_not_the_row(tmp_path):
    write_task(tmp_path, "one", config=downloads(url := "https://drive.example/uc?id=7"))
    assert url in reasons(tmp_path)["one"]
    (cached := tmp_path / "cache" / "one" / f"{uuid.uuid5(uuid.NAMESPACE_URL, url)}_a.txt").parent.mkdir(parents=True)
    keys = set()
    for text in ("first", "second"):
        cached.write_text(text)
        (task,) = Benchmark.load(CARD, tmp_path).tasks()
        assert [each.path for each in task.environment_files] == [cached] and task.problem.files == []
        assert str(tmp_path) not in json.dumps(task.row)
        keys.add(task.key)
    assert len(keys) == 2


def test_a_task_cannot_name_a_file_outside_the_copy(tmp_path, asked):
    (tmp_path / "secret").write_text("key")
    (tmp_path / "tasks" / "files").mkdir(parents=True)
    write_task(tmp_path / "tasks", "one", config=downloads(f"{OSWORLD_FILES}/%2E%2E/../secret"))
    write_task(tmp_path / "tasks", "two", config=downloads("../secret"))
    write_task(tmp_path / "tasks", "three", config=downloads(str(tmp_path / "secret")))
    assert all(reasons(tmp_path / "tasks").values()) and asked == []


def test_a_task_may_bring_its_own_document_and_those_that_can_run_come_first(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    write_task(tmp_path, "a", config=downloads("absent.txt"))
    write_task(tmp_path, "b", config=downloads("mine.txt"))
    (task,) = Benchmark.load(CARD, tmp_path).tasks(1)
    assert (task.id, [each.path.name for each in task.environment_files]) == ("b", ["mine.txt"])


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("config", "confg"), ("postconfig", "postConfig"), ("download", "downlod"), ("vm_command_line", "vm_commandline")],
)
def test_a_misspelt_word_is_not_passed_over(tmp_path, right, wrong):
    path = write_task(tmp_path, "one", config=downloads("one.json"), comment="A key that we do not read.")
    assert reasons(path) == {"one": None}
    path.write_text(path.read_text().replace(f'"{right}"', f'"{wrong}"'))
    assert reasons(path)["one"].endswith(f"{wrong!r}. Did you mean {right!r}?")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("{", "b.json cannot be read as a JSON object"),
        ("[]", "b.json cannot be read as a JSON object"),
        ('{"id": "b", "instruction": "x"}', "b.json has no `evaluator`"),
        ('{"id": "b", "evaluator": {"func": "f"}}', "b.json has no `instruction`"),
        ('{"id": "b", "instruction": "x", "evaluator": {"func": "f"}, "config": [{}]}', "b.json is not in the form"),
        ('{"id": "b", "instruction": "x", "evaluator": {"result": {}}}', "b.json has no `func`"),
    ],
)
def test_a_broken_task_file_is_named(tmp_path, text, said):
    (tmp_path / "b.json").write_text(text)
    with pytest.raises(InputError, match=said):
        reasons(tmp_path)


def test_with_no_tasks_it_says_where_to_get_them(tmp_path):
    for data in (None, tmp_path):
        with pytest.raises(InputError, match=r"Clone https://github\.com/xlang-ai/OSWorld"):
            reasons(data)


def test_a_tasks_commands_never_run_outside_a_container(tmp_path, serve, process):
    write_task(tmp_path, "one")
    recipe = write_recipe(tmp_path, serve(with_roles(None)), "osworld", "coact", source={"data": "one.json"})
    with pytest.raises(InputError, match="only in Docker"):
        LoadedRecipe(Recipe.load(recipe)).prepare()
    with pytest.raises(InputError, match="only in Docker"):
        check_benchmark(Benchmark.load(CARD, tmp_path), sandbox=lambda: process, limit=None)
    with pytest.raises(InputError, match="only in Docker"), process.open(None, None, ["/tmp"]):
        pass


def words(name, *arguments):
    return [" ".join([*each.words, each.text]).strip() for each in commands_for(name, [*arguments], (1366, 768))]


def test_the_loader_lets_through_the_steps_that_the_desktop_takes():
    handled = re.findall(r'^ +"(\w+)": .*,$', CARD.with_name("osworld_setup.py").read_text(), re.MULTILINE)
    assert sorted(handled) == sorted(runpy.run_path(str(CARD.with_name("loader.py")))["STEPS"].split())


def test_every_pixel_comes_back_from_thousandths():
    for x in range(1366):
        assert words("hover", x * 1000 / 1366, (y := x % 768) * 1000 / 768) == [f"mousemove {x} {y}"]
    assert words("hover", 999.99, 999.99) == ["mousemove 1365 767"]


def test_keys_and_text_stay_what_they_are():
    assert words("press", "Control+Shift+ArrowUp") == ["key ctrl+shift+Up"]
    assert words("press", "Control++") == ["key ctrl+0x2b"]
    assert words("type", "--window 1\r\n$(ls)") == ["type --file - --window 1", "key Return", "type --file - $(ls)"]
    assert words("scroll", 0, 0, 0, -1e9) == ["mousemove 0 0", "click --repeat 50 --delay 20 4"]


@pytest.mark.parametrize(
    "action",
    [
        ("click", 1000, 5),
        ("click", float("nan"), 5),
        ("click", "5", 5),
        ("click", 7),
        ("drag", 1, 2, 3),
        ("press", "Enter exec ls"),
        ("press", ""),
        ("type", "\0"),
        ("type", "a" * 5001),
        ("goto", "https://example.com"),
    ],
    ids=lambda action: str(action)[:30],
)
def test_a_bad_action_is_the_agents_to_hear_of(action):
    with pytest.raises(ValueError, match=r"\w+.*\.$"):
        words(*action)


def test_all_of_the_papers_benchmarks_and_systems_are_listed():
    listed = {kind: {each["name"] for each in catalogue()[kind]} for kind in ("benchmarks", "systems")}
    assert len(listed["benchmarks"] - {"harbor", "tau2-retail", "miniwob"}) == 26
    assert len(FRAMEWORKS) == 15 and listed["systems"] >= FRAMEWORKS.keys()

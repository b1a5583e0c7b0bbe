"""A built-in card's folder is what a user would write, and a copy of it works alone."""

import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from warmstart.agents.checking.stand_in_model import stand_in
from warmstart.agents.checking.system_check import CHECKS, check_system
from warmstart.agents.system import System
from warmstart.core.cards import built_in, is_built_in
from warmstart.flows.recipe import SourceSettings
from warmstart.sandbox.program import Limits
from warmstart.seeds.benchmark import Benchmark

BUILTIN = Path(__file__).resolve().parents[2] / "builtin"
SYSTEMS = {name: System.load(path) for name, path in built_in("system").items()}


def copy(card, to):
    """As `cp -rL` would."""
    return shutil.copytree(card.parent, to) / card.name


def files_in(folder):
    return [path for path in folder.rglob("*") if not path.is_dir() and "__pycache__" not in path.parts]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * bool(s.card.requirements)) for name, s in SYSTEMS.items()]
)
def test_each_built_in_system_passes_with_no_model(request, name):
    sandbox = request.getfixturevalue("docker" if SYSTEMS[name].card.requirements else "process")
    findings = check_system(SYSTEMS[name], sandbox, live=stand_in, limits=Limits(steps=20))
    assert tuple(finding.name for finding in findings) == CHECKS
    # These offer tools, and the stand-in calls none.
    expected = [True, True, True, None if name in ("eva", "dvd", "pixelcraft", "coact", "openai_cua") else True, True]
    assert [finding.ok for finding in findings] == expected, findings
    assert all("No real model was used" in finding.detail for finding in findings[1:])


def test_a_copy_has_the_keys_of_the_built_in(tmp_path):
    for name, card in built_in("system").items():
        assert System.load(copy(card, tmp_path / name)).key == SYSTEMS[name].key
    for name, card in built_in("benchmark").items():
        assert Benchmark.load(copy(card, tmp_path / name)).grader.key == Benchmark.load(card).grader.key


@pytest.mark.parametrize(
    ("kind", "name", "options", "said"),
    [
        ("system", "debate", ["--sandbox", "process"], "agent_2"),
        ("benchmark", "mmlu_pro", ["--data", "rows.jsonl"], "1 tasks"),
    ],
)
def test_a_copied_folder_passes_the_check(tmp_path, write, kind, name, options, said):
    copy(built_in(kind)[name], tmp_path / "mine")
    write("rows.jsonl", [{"question_id": 1, "question": "Which is even?", "options": ["3", " 4"], "answer": "B"}])
    command = [Path(sys.executable).with_name("warmstart"), "check", "mine", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and said in done.stdout, done.stdout + done.stderr


def test_a_recipe_keeps_a_built_in_by_its_name_and_a_copy_by_its_path(tmp_path):
    math, mine = built_in("benchmark")["math"], copy(built_in("system")["debate"], tmp_path / "debate")
    source = SourceSettings(benchmark=str(math.parent), system=str(mine.parent))
    assert (source.benchmark, source.system) == ("math", str(mine))
    assert is_built_in(source.card("benchmark")) and not is_built_in(source.card("system"))


def test_a_shared_file_lives_once_in_common_behind_relative_links():
    files = files_in(BUILTIN / "systems") + files_in(BUILTIN / "benchmarks")
    links = [path for path in files if path.is_symlink()]
    assert not [link for link in links if link.readlink().is_absolute()]
    users = Counter(link.resolve() for link in links)
    assert set(users) == set(files_in(BUILTIN / "common")) and min(users.values()) > 1
    contents = [path.read_bytes() for path in {path.resolve() for path in files}]
    assert len(contents) == len(set(contents))

import shutil
from pathlib import Path

import pytest
from harness import generate, generate_and_verify, with_roles, write_recipe
from warmstart.seeds.benchmark import Benchmark
from warmstart.seeds.benchmark_check import check_benchmark
from warmstart.shards.dataset import Dataset
from warmstart.shards.verify import Verifier
from worlds import follows, released

EXAMPLE = Path(__file__).parents[2] / "examples" / "sqlite"
PLAN = [
    "UPDATE orders SET status = 'shipped' WHERE id = 4",
    "UPDATE products SET stock = stock - 30 WHERE id = 4",
    "SELECT status, stock FROM orders JOIN products ON product = products.id WHERE orders.id = 4",
    None,
]
CLERK = follows(PLAN, PLAN[1].replace("-", "+"), wrap=lambda sql: f"Next.\n```sql\n{sql}\n```" if sql else "Finished.")


@pytest.mark.slow
def test_a_trace_is_graded_by_the_database_and_verifies_without_the_cards(tmp_path, serve, process):
    cards, server = shutil.copytree(EXAMPLE, tmp_path / "cards"), serve(with_roles(CLERK))
    options = {"source": {"limit": 1}, "steps": [1], "evidence": {"rollouts": 1, "controls": 1}}
    (trace,) = generate_and_verify(tmp_path, server, cards / "benchmark.yaml", cards / "system.yaml", **options)
    assert (trace.when, trace.final_answer, trace.reference_answer) == (1, None, None)
    # The replayed step and the forged one were both executed.
    assert '["shipped", 150]' in trace.steps[2].observation
    assert "stock = 90" not in str(server.to("agent"))
    assert released(tmp_path) == ("text", "coact")

    def problems():
        return [each.problem for each in Verifier(Dataset(tmp_path / "out"), process, trust=True).check_all(1)]

    shutil.rmtree(cards)
    assert problems() == [None]
    (saved,) = (tmp_path / "out" / "cards").rglob("shop.sql")
    saved.write_text(saved.read_text().replace("120", "60"))
    assert "is not the one that made it" in problems()[0]


def test_a_system_that_needs_an_environment_is_stopped_before_any_call(tmp_path, serve):
    server, quickstart = serve(with_roles(CLERK)), EXAMPLE.parent / "quickstart" / "benchmark.yaml"
    made = generate(write_recipe(tmp_path, server, quickstart, "alfagent"))
    assert "the benchmark has none" in str(made.stopped)
    assert server.requests == []


def test_check_starts_the_environment_and_wants_idleness_to_fail(tmp_path, process):
    cards = shutil.copytree(EXAMPLE, tmp_path / "cards")

    def failed():
        findings = check_benchmark(Benchmark.load(cards / "benchmark.yaml"), sandbox=lambda: process, limit=1)
        return {finding.name: finding.detail for finding in findings if not finding.ok}

    assert failed() == {}
    (cards / "tasks.jsonl").write_text('{"id": 1, "request": "Rest.", "solution": ""}')
    assert list(failed()) == ["doing nothing fails"]
    (cards / "shop.sql").write_text("nonsense")
    assert "syntax error" in failed()["the environment starts"]

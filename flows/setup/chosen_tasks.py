"""The tasks of a benchmark that a source asks for."""

from ...core.errors import InputError, unknown
from ...seeds.benchmark import Benchmark
from ...seeds.task_table import TaskTable
from ..recipe import SourceSettings


def chosen_tasks(benchmark: Benchmark, source: SourceSettings, where: str) -> TaskTable:
    """By id. `where` names the source in an error."""
    if source.tasks is None:
        return benchmark.table(source.limit)
    every, chosen = benchmark.table(), TaskTable()
    if stranger := next((name for name in source.tasks if name not in every), None):
        # YAML reads 007 as 7.
        padded = [name for name in every if name.lstrip("0") == stranger]
        hint = f" Write {padded[0]!r} in quotes, if you mean that one." if padded else ""
        problem = unknown("task", stranger, every, list_all=False)
        examples = ", ".join(list(every)[:3])
        raise InputError(f"{where}.tasks: {problem}{hint} The ids of {benchmark.name} are such as {examples}.")
    for name in source.tasks[: source.limit]:
        chosen.add(every[name])
    return chosen

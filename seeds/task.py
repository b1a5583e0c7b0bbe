"""One benchmark question."""

from collections.abc import Callable

from pydantic import Field

from ..agents.containers.task_container import TaskContainer
from ..agents.problem import Attachment, Problem
from ..core.migrations import StoredFormat, adding
from ..core.records import Record, digest
from ..core.text import Json


class Task(Record):
    """One row of a benchmark: what the agent is given, and what the grader needs."""

    stored_format = StoredFormat(adding(private={}, container=None), adding(environment_files=[]))

    id: str
    problem: Problem
    """All that the agent may see."""
    answer: str | None
    row: Json
    """The source's row as plain JSON, for the grader."""
    private: dict[str, str] = Field(default_factory=dict)
    """By speaker, text for its model alone. Such a speaker is a simulated person, and no part of the agent."""
    container: TaskContainer | None = None
    environment_files: list[Attachment] = Field(default_factory=list)
    """They go to its environment, and never to the agent."""

    @property
    def setting(self) -> list[object]:
        """What shapes a run beside the problem. It is empty for a task of format 1, whose keys so stay the same."""
        given = [(each.name, each.sha256) for each in self.environment_files]
        return [part for part in (self.private, self.container and self.container.key, given) if part]

    @property
    def key(self) -> str:
        return digest(self.id, self.problem.key, self.problem.outputs, self.answer, self.row, *self.setting)

    def with_files(self, find: Callable[[Attachment], Attachment]) -> "Task":
        """With each of its files where `find` says that it lies now."""
        problem = self.problem
        moved = {
            "problem": problem.model_copy(
                update={"files": [*map(find, problem.files)], "images": [*map(find, problem.images)]}
            ),
            "container": self.container and self.container.with_files(find),
            "environment_files": [*map(find, self.environment_files)],
        }
        return self.model_copy(update=moved)

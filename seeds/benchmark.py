"""A benchmark card, and the tasks that it declares."""

import traceback
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from jinja2 import StrictUndefined, TemplateSyntaxError, UndefinedError, meta
from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from ..agents.containers.task_container import TaskContainer
from ..agents.environment import Environment, EnvironmentCard
from ..agents.problem import Problem
from ..core.errors import FieldError, InputError, WarmstartError, log, unknown
from ..core.records import digest
from ..core.settings_files import Name, Settings, folder_of, load_settings
from ..core.text import JINJA
from ..sandbox.program import Runtime
from ..taxonomy.profiles import FAMILIES
from .card_function import CardFunction
from .graders.grader import Grader
from .loading.attachments import AttachmentReader, check_together, named_files
from .loading.blank_question import QuestionParts, is_blank
from .loading.data_source import DataSource, Hub
from .loading.harbor_task import UnsupportedTask, read_container
from .loading.media import MediaReader
from .loading.read_rows import TaskRow, fold
from .task import Task
from .task_table import TaskTable

_JINJA = JINJA.overlay(finalize=lambda value: "" if value is None else value)


class _NoColumn(UndefinedError):
    """A template used a column that the row lacks. Its `message` is the column's name."""


class _NoQuestion(ValueError):
    """A row's question is empty."""


def _template(text: str) -> str:
    try:
        _JINJA.from_string(text)
    except TemplateSyntaxError as error:
        raise ValueError(f"broken template: {error.message}. Write a column as {{{{ column_name }}}}.") from None
    return text


def columns_in(template: str) -> set[str]:
    return meta.find_undeclared_variables(_JINJA.parse(template))


Template = Annotated[str, AfterValidator(_template)]
Templates = Annotated[list[Template], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class BenchmarkCard(Settings):
    """Where a benchmark's tasks are, how they are asked, and how an answer is graded."""

    format: Literal[1] = 1
    """The version of this file's format."""
    name: Name
    """The benchmark's name in rows and reports."""
    description: str = ""
    """One line on what it is."""
    source: str | None = None
    """The makers' page, for credit."""
    licence: str | None = None
    """The tasks' licence, for the dataset card."""
    shareable: bool = True
    """False if its makers ask that the tasks are not published."""
    access: str | None = None
    """How to get a source that is gated."""
    needs: list[str] = Field(default_factory=list)
    """What a user must have, such as `search`, for `warmstart list`."""
    data: Path | Hub | None = None
    """A CSV, TSV, JSONL, JSON or Parquet file, or a dataset on the hub. A recipe may give a local copy instead."""
    loader: str | None = None
    """A function that yields the rows, as `load.py:function`, for joins and odd layouts."""
    id: str | None = None
    """A column of unique values. Equal rows are one task. Default: a hash of the row."""
    question: Template
    """Jinja over the row. With the attachments, it is all that the agent sees."""
    answer: Template | None = None
    """Jinja for the reference answer. Only a grader of your own, or an environment's, can do without it."""
    files: Templates = Field(default_factory=list)
    """Templates of the paths of attachments, which are copied into the agent's working directory."""
    images: Templates = Field(default_factory=list)
    """Templates of image paths, or of columns of images that are embedded in Parquet or on the hub."""
    video: Template = ""
    """A template of a video's path. The video stays on the host, and the agent asks for frames."""
    outputs: Templates = Field(default_factory=list)
    """Patterns of the files that the agent writes and the grader reads."""
    private: dict[Name, Template] = Field(default_factory=dict)
    """By speaker, Jinja for text that is added to its system prompt outside the sandbox, such as a simulated user's
    brief. That speaker is never injected into. The injector and the checker see the text, and no agent or judge."""
    environment: EnvironmentCard | None = None
    """A server that holds the state which the agent acts on."""
    container: Template = ""
    """A template of the path of a Harbor task's folder. The agent works in that task's image. It goes with
    `grader: harbor`."""
    grader: str
    """A built-in name, your own `grade.py:function`, or `environment` to go by the state that the agent leaves."""
    grader_runtime: Runtime = Runtime()
    """What is installed in the sandbox of a grader that runs in one."""
    family: str | None = None
    """Picks the default modes: `math`, `science`, `knowledge`, `data`, `search`, `code`, `embodied`, `chart`,
    `visual_search`, `video` or `gui`."""

    @field_validator("data", mode="plain")
    @classmethod
    def _data(cls, value: Any, info: ValidationInfo) -> Path | Hub | None:
        if isinstance(value, dict | Hub):
            return Hub.model_validate(value)
        if isinstance(value, str | Path) and "://" not in str(value):
            return (folder_of(info) / Path(value).expanduser()).resolve()
        if value is not None:
            raise ValueError(f"expected a file's path or {{hub: org/name, split: test}}, not {value!r:.80}.")
        return None

    @field_validator("family")
    @classmethod
    def _family(cls, value: str | None) -> str | None:
        if value is not None and value not in FAMILIES:
            raise ValueError(unknown("family", value, FAMILIES))
        return value


class Benchmark:
    """A benchmark card that has been read and checked, with its grader."""

    def __init__(
        self, card: BenchmarkCard, path: Path, data: Path | None = None, environment: Environment | None = None
    ) -> None:
        """`environment` takes the place of the card's own."""
        self.card, self.path, self.name = card, path, card.name
        self.card_file = path.read_bytes()
        """The card as a dataset saves it."""
        environment = environment or (card.environment and Environment.of(card.environment, path))
        field = "grader"
        try:
            self.grader = Grader.named(card.grader, path.parent, card.grader_runtime, environment)
            field = "loader"
            self._loader = CardFunction.find(card.loader, path.parent) if card.loader else None
        except ValueError as error:
            raise InputError(f"{path}: {field}: {error}") from None
        if card.answer is None and not (self.grader.own_code or self.grader.by_state):
            raise InputError(f'{path}: answer: the grader needs one. Add it, as in answer: "{{{{ solution }}}}".')
        if bool(card.container) != self.grader.in_container or (card.container and (environment or card.files)):
            raise InputError(
                f"{path}: container: it goes with `grader: harbor`, and with no `environment` or `files`. "
                "Put what the task needs in its image."
            )
        local = data or card.data
        if data and not data.exists():
            raise InputError(f"data: there is no {data.resolve()}. Give the path of your copy of {card.name}.")
        if isinstance(local, Path) and not local.exists():
            raise InputError(f"{path}: data: there is no {local}. Paths are relative to the file that names them.")
        texts = [card.question, card.answer or "", *card.files, *card.images, card.video, *card.outputs]
        texts += [card.container, *card.private.values()]
        self._templates = {text: _JINJA.from_string(text) for text in texts}
        self._columns = {name for text in texts for name in columns_in(text)}
        self._columns = (self._columns - {"row"}) | ({card.id} if card.id else set())
        self._source = DataSource(path, card.data, data and data.resolve(), self._columns, card.access)
        self._question_parts = QuestionParts(_JINJA, card.question, columns_in(card.question))
        self._asks_a_column = bool(columns_in(card.question))

    @classmethod
    def load(cls, path: Path, data: Path | None = None) -> "Benchmark":
        """Read the card, but no task yet. `data` is a local copy, read instead of the card's source."""
        return cls(load_settings(BenchmarkCard, path), path.resolve(), data)

    def read_at(self, commits: dict[str, str]) -> None:
        """Read hub datasets at these commits. One that is not among them is added when it is first read."""
        self._source.commits = commits

    def tasks(self, limit: int | None = None) -> list[Task]:
        return list(self.table(limit).values())

    def table(self, limit: int | None = None) -> TaskTable:
        """The first `limit` tasks, each of them checked. Rows that are exactly equal are one task."""
        attachments = AttachmentReader(self._source)
        media = MediaReader(self._source, attachments)
        found = TaskTable()
        for row in self._rows():
            if (task := self._task(row, attachments, media)) is None:
                continue
            if (first := found.get(task.id)) is None:
                found.add(task, row.where)
            elif _hash(first.row) != _hash(task.row):
                raise FieldError(
                    self.path,
                    "id",
                    f"{task.id!r} is the id of both {found.place_of(task.id)} and {row.where}. "
                    "Make the ids unique, or drop `id` from the card to have them made.",
                )
            if len(found) == limit:
                break
        if not found:
            raise InputError(f"{self.path}: data: {self._source} holds no tasks. Add rows, or name another file.")
        return found

    def _rows(self) -> Iterator[TaskRow]:
        if (loader := self._loader) is None:
            yield from self._source.rows()
            return
        try:
            for number, row in enumerate(loader.load()(self._source), 1):
                if not isinstance(row, dict):
                    raise InputError(
                        f"{self.path}: loader: {loader.name} gave {row!r:.60}. Yield a dict for each task."
                    )
                yield TaskRow(row, getattr(row, "where", f"row {number} of {self.card.loader}"))
        except WarmstartError:
            raise
        except (Exception, SystemExit) as error:
            lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == str(loader.path)]
            raise InputError(
                f"{self.path}: loader: {loader.path}{f', line {lines[-1]}' if lines else ''} raised {error!r:.300}. "
                f"Check that {loader.name}(source) yields dicts, and that {self._source} has the layout it expects."
            ) from None

    def _task(self, row: TaskRow, attachments: AttachmentReader, media: MediaReader) -> Task | None:
        """None for a row on the hub that has no question, since the user cannot mend it."""
        card = self.card
        for name in sorted(self._columns):
            if (found := row.column(name)) and found != name:
                row[name] = row[found] if found in self._columns else row.pop(found)
        absent = {name: StrictUndefined(hint=name, exc=_NoColumn) for name in self._columns - row.keys()}

        values = {**absent, "row": row, **row}

        def fill(text: str) -> str:
            return text and self._templates[text].render(values).strip()

        field = "id"
        try:
            task_id = _hash(row) if card.id is None else _text(row[card.id])
            if not task_id:
                raise ValueError(f"{card.id!r} is empty. Fill it in, or remove the row.")
            field = "question"
            if is_blank(question := fill(card.question)):
                raise _NoQuestion("the question is empty. Fill it in, or remove the row.")
            alone = not any((card.environment, card.private, card.files, card.images, card.video, card.container))
            if not self._asks_a_column and (name := next((n for n in row if f"{{{n}}}" in question), None)):
                raise ValueError(f"every task would get the text {{{name}}}. Write {{{{ {name} }}}} for its column.")
            if column := self._question_parts.blank(values, row, stands_alone=alone):
                raise _NoQuestion(
                    f"the question is empty, since {column!r} is. Fill it in, or remove the row. "
                    "If the question is whole without that cell, put it inside {% if %} in the card."
                )
            field = "answer"
            answer = fill(card.answer or "") or None
            field = "private"
            private = {speaker: fill(text) for speaker, text in card.private.items()}
            field = "outputs"
            outputs = [line.strip() for text in card.outputs for line in fill(text).splitlines() if line.strip()]
            if any(Path(pattern).is_absolute() or ".." in Path(pattern).parts for pattern in outputs):
                raise ValueError("a pattern leads out of the working directory. Use no '..' or absolute path.")
            field = "images"
            images = media.images([(text, fill(text)) for text in card.images])
            field = "video"
            video = media.video(fill(card.video))
            field = "files"
            files = [each for text in card.files for each in attachments.of(text, fill(text))]
            check_together(files + images)
            field = "loader"
            given = named_files(row.environment_files)
            field = "container"
            container = self._container(fill(card.container), row) if card.container else None
        except InputError as error:
            reason = f"{error.field}: {error.reason}" if isinstance(error, FieldError) else str(error)
            raise FieldError(self.path, field, reason) from None
        except Exception as error:  # A template can raise anything.
            if isinstance(error, _NoQuestion) and self._source.hub:
                log.warning(f"{row.where} has no question, and is left out.")
                return None
            reason = unknown("column", error.message, row) if isinstance(error, _NoColumn) else str(error)
            fix = "" if reason.endswith((".", "?")) else ". Correct the template or the row."
            raise FieldError(self.path, field, f"{row.where}: {reason}{fix}") from None
        problem = Problem(question=question, files=files, images=images, video=video, outputs=outputs)
        setting = {"private": private, "container": container, "environment_files": given}
        return Task(id=task_id, problem=problem, answer=answer, row=dict(row), **setting)

    def _container(self, folder: str, row: TaskRow) -> TaskContainer | None:
        """A task that cannot be run is marked in its row, so that the others still are."""
        try:
            return read_container(self._source.folder / folder)
        except UnsupportedTask as reason:
            row["ungradable"] = str(reason)
            return None


def _text(value: Any) -> str:
    """A cell as a CSV file would hold it. Data frames write the id 7 as 7.0."""
    value = int(value) if isinstance(value, float) and value % 1 == 0 else value
    return "" if value is None else unicodedata.normalize("NFC", str(value)).replace("\xa0", " ").strip()


def _hash(row: dict[str, Any]) -> str:
    """The same for a row in any file format, column order or header case."""
    cells = {fold(name): value if isinstance(value, dict | list) else _text(value) for name, value in row.items()}
    return digest({name: cell for name, cell in cells.items() if cell != ""})[:16]

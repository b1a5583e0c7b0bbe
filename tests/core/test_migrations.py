"""Stored formats: a chain of migrations is applied on reading, and no stored class changes without one."""

import json
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel
from warmstart.agents.episode import Call, StoredEpisode
from warmstart.audit.judging.plausibility_results import JudgedPair, Plausibility, RatedFailure
from warmstart.audit.retesting.retest_sample import FreshRun
from warmstart.audit.reviews.stored_reviews import Review
from warmstart.audit.scoring.judge_results import ExtraResultFields
from warmstart.core.errors import InputError
from warmstart.core.migrations import StoredFormat, adding
from warmstart.core.records import Record
from warmstart.core.store import Store
from warmstart.flows.resuming.earlier_attempts import EarlierAttempt
from warmstart.flows.setup.dataset_identity import DatasetIdentity
from warmstart.injector.attempt_record import Attempt
from warmstart.injector.checks.step_owners import ForgedStepOwner
from warmstart.injector.scheduling.job_results import Launch
from warmstart.injector.scheduling.run_plan import RunPlan
from warmstart.injector.step_facts import SeedFacts
from warmstart.models.job_log import JobLog
from warmstart.models.spend.journal import JournalEntry
from warmstart.models.spend.ledger import Reservation, Settlement
from warmstart.models.spend.throttle import LastCall
from warmstart.seeds.collect import Seed
from warmstart.seeds.graders.grader import SavedGrader
from warmstart.seeds.graders.verdict import Verdict
from warmstart.seeds.loading.hub_revisions import HubRevisions
from warmstart.seeds.task import Task
from warmstart.shards.dataset import Manifest, TraceIndex
from warmstart.shards.formats.logs.run_labels import RunLabel
from warmstart.shards.publishing.publication import Publication
from warmstart.shards.publishing.saved_cards import SavedCards
from warmstart.shards.schema import AttemptRow, SeedRow, Trace

STORED = [
    JournalEntry,
    JobLog,
    Reservation,
    Settlement,
    LastCall,
    StoredEpisode,
    Call,
    Task,
    Verdict,
    Seed,
    SavedGrader,
    HubRevisions,
    SeedFacts,
    ForgedStepOwner,
    Attempt,
    Launch,
    RunPlan,
    DatasetIdentity,
    EarlierAttempt,
    Manifest,
    Publication,
    SavedCards,
    TraceIndex,
    Trace,
    SeedRow,
    AttemptRow,
    Review,
    RunLabel,
    RatedFailure,
    JudgedPair,
    Plausibility,
    ExtraResultFields,
    FreshRun,
]
SHAPES = Path(__file__).with_name("stored_shapes.json")
KEY = "ab" * 16


class Person(Record):
    stored_format = StoredFormat(lambda old: {"name": old["first"] + " " + old["last"]}, adding(age=None))

    name: str
    age: int | None


def fields_of(kind, inside=()):
    """The names of a class's fields, with those of the classes that it holds in brackets."""
    if isinstance(kind, type) and issubclass(kind, BaseModel) and kind not in inside:
        fields = sorted(kind.model_fields.items())
        return f"({' '.join(name + fields_of(field.annotation, (*inside, kind)) for name, field in fields)})"
    if hasattr(kind, "_fields"):
        return f"({' '.join(kind._fields)})"
    return "".join(fields_of(each, inside) for each in get_args(kind))


def stored(tmp_path, version, record):
    (path := tmp_path / "people" / "ab" / f"{KEY}.json").parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"format": version, "record": record}))
    return path


@pytest.mark.parametrize(
    ("version", "record", "age"),
    [(1, {"first": "A", "last": "B"}, None), (2, {"name": "A B"}, None), (3, {"name": "A B", "age": 7}, 7)],
)
def test_each_version_is_read_through_the_rest_of_the_chain_and_the_file_stays(tmp_path, version, record, age):
    before = (path := stored(tmp_path, version, record)).read_bytes()
    assert Store(tmp_path).get("people", KEY, Person) == Person(name="A B", age=age)
    assert path.read_bytes() == before


def test_each_kind_writes_its_own_version(tmp_path):
    store = Store(tmp_path)
    store.put("people", KEY, Person(name="A", age=1))
    store.put("claims", KEY, ForgedStepOwner(owner="A"))
    assert {path.parts[-3]: json.loads(path.read_text())["format"] for path in tmp_path.rglob("*.json")} == {
        "people": 3,
        "claims": 1,
    }


@pytest.mark.parametrize(
    ("version", "record", "message"),
    [(4, {}, "has format 4.*up to format 3. Upgrade warmstart"), ("1", {}, "Upgrade"), (1, {"first": "A"}, "damaged")],
)
def test_a_newer_or_damaged_record_is_named(tmp_path, version, record, message):
    stored(tmp_path, version, record)
    with pytest.raises(InputError, match=message):
        Store(tmp_path).get("people", KEY, Person)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"reply": None, "refusal": "no", "max_tokens": 9, "api_base": None}, {"fault": "no", "max_tokens": 9}),
        ({"result": {"a": 1}, "images": [KEY], "outage": None}, {"result": {"a": 1}, "blobs": [KEY]}),
        ({"result": None, "images": [], "outage": "down"}, {"fault": "down"}),
        ({"blob": KEY}, {"blobs": [KEY]}),
        ({"blob": None}, {"fault": "an outage"}),
    ],
)
def test_the_three_journals_of_format_1_are_read_as_one(tmp_path, old, new):
    stored(tmp_path, 1, old)
    assert Store(tmp_path).get("people", KEY, JournalEntry) == JournalEntry(**new)


@pytest.mark.parametrize(
    ("detail", "untouched"), [("the system sent no request to the environment.", True), ("", False)]
)
def test_an_episode_of_format_1_says_whether_it_touched_its_environment(tmp_path, detail, untouched):
    ending = {"answer": "7", "termination": "answered", "report": {"success": False, "detail": detail}}
    stored(tmp_path, 1, {"calls": [], "files": {}, "ending": ending})
    assert Store(tmp_path).get("people", KEY, StoredEpisode).unpack(Store(tmp_path)).untouched is untouched


@pytest.mark.parametrize("kind", STORED, ids=lambda kind: kind.__name__)
def test_a_stored_class_changes_only_with_its_version(kind):
    """If this fails, append a migration to the class's `stored_format`, and add the new version to the file."""
    shapes = json.loads(SHAPES.read_text())[kind.__name__]
    assert shapes.get(str(kind.stored_format.version)) == fields_of(kind)

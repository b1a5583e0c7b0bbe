import datetime
import json
import subprocess
import sys

import pyarrow
import pyarrow.parquet
import pytest
from warmstart.core.errors import InputError
from warmstart.seeds.loading import attachments, json_rows
from warmstart.seeds.task_ids import TaskIds, TaskKeys

CLEAN = 'q,a\n"Who, then?",None\nWhich agent?,007\nHow many?,1e3\n'
ROWS = [{"q": "Who, then?", "a": "None"}, {"q": "Which agent?", "a": "007"}, {"q": "How many?", "a": "1e3"}]
SAVED = {
    "semicolons.csv": "q;a\nWho, then?;None\nWhich agent?;007\nHow many?;1e3\n",
    "excel.csv": "\ufeffsep=,\r\n" + CLEAN.replace("\n", "\r\n"),
    "tabs.tsv": "q\ta\nWho, then?\tNone\nWhich agent?\t007\nHow many?\t1e3",
    "empty-rows.csv": "\n" + CLEAN.replace("\n", "\n,\n\n"),
    "title.csv": "My tasks, second draft\n\n" + CLEAN,
    "header-case.CSV": CLEAN.replace("q,a", " Q , A"),
    "empty-column.csv": CLEAN.replace("\n", ",\n"),
    "joined-twice.csv": CLEAN + CLEAN,
    "lines.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS)),
    "list.json": json.dumps([{"A": row["a"], "Q": row["q"]} for row in ROWS], indent=2),
    "wrapped.json": json.dumps({"version": 2, "tasks": ROWS}),
}


@pytest.mark.parametrize("file", SAVED)
def test_a_file_as_people_save_it_gives_the_tasks_of_a_clean_one(file, own, monkeypatch):
    monkeypatch.setattr(json_rows, "PIECE", 5)
    clean = own(CLEAN, "clean.csv").tasks()
    assert [task.answer for task in clean] == ["None", "007", "1e3"]
    assert own(SAVED[file], file).tasks() == clean


def test_values_keep_their_types_and_become_plain_json(own, tmp_path):
    rows = (
        {"q": "2024-01-01", "a": 7},
        {"q": "half \ud800", "a": "seven", "late": float("nan")},
        {"q": "?", "a": None},
    )
    tasks = own(rows).tasks()
    assert [task.answer for task in tasks] == ["7", "seven", None]
    assert [task.row for task in tasks[:2]] == [rows[0], {"q": "half \ufffd", "a": "seven", "late": None}]
    pyarrow.parquet.write_table(pyarrow.table({"q": [datetime.date(2024, 1, 1)], "a": [7]}), tmp_path / "t.parquet")
    assert own(data="t.parquet").tasks() == tasks[:1]


def test_limit_reads_no_further_and_an_edit_is_seen(own, write):
    benchmark = own('{"q": "one", "a": 1}\nbroken')
    assert len(benchmark.tasks(1)) == 1
    write("tasks.jsonl", [{"q": "one", "a": 2}])
    assert benchmark.tasks()[0].answer == "2"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b'[{"q": "one", "a": 1},\n {"q": "two"} {}]', r"Expecting ',' delimiter: line 2 column 15 \(char 37\)"),
        (b'[{"q": "one", "a": 1},\n {"q": }]', r"Expecting value: line 2 column 8 \(char 30\)"),
        (b'{"q": "one", "a": 1}' + b"\n" * 20_000 + b"\xe9", "is not UTF-8"),
    ],
    ids=["comma", "value", "encoding"],
)
def test_a_broken_list_or_encoding_is_refused_though_it_lies_past_the_limit(own, monkeypatch, text, message):
    monkeypatch.setattr(json_rows, "PIECE", 5)
    with pytest.raises(InputError, match=message):
        own(text, "tasks.json").tasks(1)


def test_an_edit_of_the_file_changes_no_task_that_has_been_checked(own, write, monkeypatch):
    monkeypatch.setattr("warmstart.seeds.task_table._AT_ONCE", 4)
    rows = tuple({"n": n, "q": f"Why {n}?", "a": 0.1 * n, "big": 10**30} for n in range(11))
    table = own(rows, id="n").table()
    write("tasks.jsonl", [{"n": 3, "q": "Other", "a": 2}])
    assert (table["3"].row, table["3"].key, table.get("11")) == (rows[3], table.key_of("3"), None)
    assert list(table) == [str(n) for n in range(11)]


def test_ids_and_keys_of_any_text_survive_being_packed():
    keys = {name: f"{n:032x}" for n, name in enumerate(["b", "a b", "a", "a=1", "a%20b", "é\n", "a/", "aa"])}
    ids, packed = TaskIds.of(TaskIds.of(keys).text), TaskKeys.of(TaskKeys.of(keys).text)
    assert (list(ids), len(ids), dict(packed)) == (list(keys), 8, keys)
    assert not any(name in packed for name in ("", "0", "a ", "ab", "z"))


def test_columns_with_spaces_and_text_that_looks_like_a_template(own):
    rows = ({"The Question": "{{ 7 * 7 }}", "Final answer": 0, "No.": 3.0},)
    (task,) = own(rows, question="{{ the_question }}", answer="{{ row['Final answer'] }}", id="no.").tasks()
    assert (task.id, task.problem.question, task.answer) == ("3", "{{ 7 * 7 }}", "0")


BAD = [
    ({"data": "gone.csv"}, r"card.yaml: data: there is no .*gone.csv"),
    ({"data": "https://example.org/a.csv"}, r"data: expected a file's path"),
    ({"data": {"hub": "a/b", "splt": "x"}}, r"unknown key 'splt'. Did you mean 'split'"),
    ({"data": None}, r"data: the card names no task file"),
    ({"question": "{{ qq }}"}, r"question: .*tasks.jsonl, line 1: unknown column 'qq'. Did you mean 'q'"),
    ({"question": "{{ q"}, r"question: broken template"),
    ({"question": "{{ q.__class__ }}"}, r"question: .*unsafe"),
    ({"answer": "{{ a + 1 }}"}, r"answer: .*line 1: .*Correct the template"),
    ({"answer": None}, r"answer: the grader needs one"),
    ({"id": "uid"}, r"id: .*unknown column 'uid'"),
    ({"grader": "numbr"}, r"grader: unknown grader 'numbr'. Did you mean 'number'"),
    ({"grader": "grade.py:check"}, r"grader: cannot read .*grade.py"),
    ({"grader": "grade.py"}, r"grader: .*file.py:function"),
    ({"family": "maths"}, r"family: .*Did you mean 'math'"),
    ({"format": 2}, r"format: it should be 1"),
    ({"question": "Problem: {q}"}, r"question: .*every task would get the text \{q\}. Write \{\{ q \}\}"),
    ({"files": ["tables/{{ a }}.csv"]}, r"files: .*line 1: there is no tables/42.csv"),
    ({"outputs": ["../x"]}, r"outputs: .*leads out"),
    ({"rows": ""}, r"data: .*holds no tasks"),
    ({"rows": "q,a\n", "file": "t.csv"}, r"data: .*holds no tasks"),
    ({"rows": ({"q": " ", "a": 1},)}, r"question: .*line 1: the question is empty"),
    ({"rows": ({"q": "x", "a": 1}, {"q": "y", "a": 1}), "id": "a"}, r"id: '1' is the id of both .*line 1 and .*line 2"),
    ({"rows": '{"q": "x", "a": 1}\n{"q": }'}, r"tasks.jsonl: broken JSON: .*line 2"),
    ({"rows": "[1]"}, r"item 1: 1 is no row"),
    ({"rows": "q,a\nOne, two?,3\n", "file": "t.csv"}, r"t.csv, line 2: there are more cells"),
    ({"rows": 'q,a\n"One,3\nTwo,4\n', "file": "t.csv"}, r"t.csv, line 2: broken CSV"),
    ({"rows": "q,a,A\n1,2,3\n", "file": "t.csv"}, r"two columns are named 'a'"),
    ({"rows": "q,a\ncafé,1\n".encode("cp1252"), "file": "t.csv"}, r"t.csv is not UTF-8"),
    ({"rows": "PAR1", "file": "t.parquet"}, r"not a whole Parquet file"),
    ({"rows": "PK", "file": "t.xlsx"}, r"t.xlsx is not a task file. Save it as"),
]


@pytest.mark.parametrize(("keys", "message"), BAD, ids=[message for _, message in BAD])
def test_bad_input_names_its_cause(keys, message, own):
    with pytest.raises(InputError, match=message):
        own(**keys).tasks()


def test_a_loader_joins_files(own, write):
    write("keys.csv", "n,a\n1,42\n")
    write(
        "load.py",
        "def rows(source):\n"
        "    keys = {row['n']: row['a'] for row in source.rows('keys.csv')}\n"
        "    return [row | {'a': keys[row['n']]} for row in source.rows()]\n"
        "def numbers(source):\n    return [1]\n",
    )
    assert own(({"n": "1", "q": "?"},), loader="load.py:rows").tasks()[0].answer == "42"
    with pytest.raises(InputError, match=r"loader: .*load.py, line 3 raised KeyError\('2'\)"):
        own(({"n": "2", "q": "?"},), loader="load.py:rows").tasks()
    with pytest.raises(InputError, match="loader: numbers gave 1"):
        own(loader="load.py:numbers").tasks()
    with pytest.raises(InputError, match=r"loader: .*unknown function 'rowz'. Did you mean 'rows'"):
        own(loader="load.py:rowz")


def test_attachments_get_their_base_names_and_are_hashed_once(own, write, monkeypatch):
    hashed, of = [], attachments.Attachment.of
    monkeypatch.setattr(attachments.Attachment, "of", lambda path, name: hashed.append(name) or of(path, name))
    for name in ("tables/a[1].csv", "tables/set/inner/b.csv"):
        write(name, name)
    rows = tuple({"q": q, "a": 1, "f": f} for q, f in enumerate(["a[1].csv", "a[1].csv", "set", "set/*", "", None]))
    files = [task.problem.files for task in own(rows, files=["tables/{{ f }}"]).tasks()]
    names = [[each.name for each in attached] for attached in files]
    assert names == [["a[1].csv"], ["a[1].csv"], ["set/inner/b.csv"], ["inner/b.csv"], [], []]
    assert hashed.count("a[1].csv") == 1


@pytest.mark.parametrize("template", ["{{ f }}", "tables/{{ f }}"])
def test_a_row_cannot_lead_out_of_the_folder(template, own, write):
    secret = write("secret.txt", "x")
    write("tables/a.csv", "x")
    for value in ("../secret.txt", "a/../../secret.txt", str(secret)):
        with pytest.raises(InputError, match=r"files: .*leads out"):
            own(({"q": "?", "a": 1, "f": value},), files=[template]).tasks()


def test_attachments_that_clash_or_are_too_large_are_refused(own, write, monkeypatch):
    write("x/a.csv", "one")
    write("y/a.csv", "two")
    with pytest.raises(InputError, match=r"would both be a\.csv"):
        own(files=["x/a.csv", "y/a.csv"]).tasks()
    monkeypatch.setattr(attachments, "MAX_BYTES", 2)
    with pytest.raises(InputError, match="take 3 bytes, and a task may have 2"):
        own(files="x/a.csv").tasks()


def test_a_local_copy_may_be_a_file_or_a_folder(built_in, write, tmp_path):
    row = {"problem": "1 + 1?", "solution": r"First \boxed{1}, then $\boxed{\frac{4}{2}}$."}
    file = write("copy/data/test-00000-of-00001.jsonl", [row])
    write("copy/data/train-00000-of-00001.jsonl", [row | {"problem": "?"}])
    (task,) = built_in("math", tmp_path / "copy").tasks()
    assert task.answer == r"\frac{4}{2}"
    assert built_in("math", file).tasks() == [task]
    for name in ("copy/one.csv", "copy/two.csv"):
        write(name, "")
    with pytest.raises(InputError, match=r"holds one.csv, two.csv. Name the one file"):
        built_in("math", tmp_path / "copy").tasks()


def test_reading_local_tasks_imports_nothing_heavy(own):
    code = (
        "import sys, pathlib, warmstart.seeds.benchmark_check, warmstart.seeds.benchmark as b;"
        "from warmstart.core.cards import built_in;"
        "[b.Benchmark.load(card) for card in built_in('benchmark').values()];"
        "b.Benchmark.load(pathlib.Path(sys.argv[1])).tasks();"
        "print({'litellm', 'prefect', 'datasets', 'huggingface_hub', 'sympy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, own().path], text=True).strip() == "set()"

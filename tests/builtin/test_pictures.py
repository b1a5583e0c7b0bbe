"""The cards on charts, pictures and video, on the real samples and on rows that we wrote in each source's layout."""

import base64
import hashlib
import json
import shutil
from itertools import cycle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from drawn import colour_of, plain, write_video
from warmstart.core.errors import InputError


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("WARMSTART_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
    return folder


@pytest.fixture
def parquet(tmp_path, built_in):
    def tasks(name, *rows):
        pq.write_table(pa.Table.from_pylist(list(rows)), tmp_path / "rows.parquet")
        return built_in(name).tasks()

    return tasks


def cell(colour):
    """As the hub holds an image."""
    return {"bytes": plain(colour), "path": "a.png"}


def colours(task):
    return [colour_of(image.path.read_bytes()) for image in task.problem.images]


def test_mmmu_pro_s_sample(sample, grade):
    tasks = sample("mmmu_pro").tasks()
    assert (len(tasks), sum(len(task.problem.images) for task in tasks)) == (16, 20)
    for task in tasks:
        answers = (task.answer, "B" if task.answer == "A" else "A")
        assert [grade("choice", task, f"Final answer: {answer}") for answer in answers] == ["pass", "fail"]


def test_embedded_images_keep_their_order(parquet):
    row = {"id": "a", "question": "<image 2>?", "options": "['x', 'y']", "answer": "B", "image_3": None}
    rows = [
        row | {"id": one, "image_1": cell(one), "image_2": cell(two)} for one, two in [("red", "blue"), ("blue", "red")]
    ]
    tasks = parquet("mmmu_pro", *rows)
    assert [colours(task) for task in tasks] == [["red", "blue"], ["blue", "red"]]
    assert [image.name for image in tasks[0].problem.images] == ["image_1.png", "image_2.png"]
    assert "(B) y\n\nThe images come in this order: <image 1>, <image 2>." in tasks[0].problem.question


@pytest.mark.parametrize(
    ("kind", "answers", "years", "right", "wrong"),
    [
        ("Factoid", ["100"], ["NO"], "104.9%", "105.2"),
        ("Factoid", ["2019"], ["YES"], "2019", "2020"),
        ("Factoid", ["['2019', '50']"], ["YES", "NO"], "[2019, 51]", "[2018, 50]"),
        ("Conversational", ["2019", "50"], ["YES", "NO"], "51", "60"),
        ("Multi Choice", ["b"], ["NO"], "(B) Peru", "A"),
        ("Fact Checking", ["True"], ["NO"], "true", "false"),
        ("Factoid", ["Unanswerable"], ["NO"], "unanswerable", "Peru"),
    ],
)
def test_chartqapro(parquet, grade, kind, answers, years, right, wrong):
    row = {"Question": ["When?", "How much?"][-len(answers) :], "Answer": answers, "Year": years}
    (task,) = parquet("chartqapro", row | {"Question Type": kind, "Paragraph": None, "image": plain("blue")})
    assert colours(task) == ["blue"]
    assert ("Its answer: 2019" in task.problem.question) == (kind == "Conversational")
    answers = (task.answer, f"Final answer: {right}", f"Final answer: {wrong}")
    assert [grade("chartqapro", task, answer) for answer in answers] == ["pass", "pass", "fail"]


def test_evochart_allows_a_miss_only_where_the_value_is_not_printed(parquet, grade):
    rows = [{"image": cell("red"), "question": "?", "answer": "100", "is_clear": clear} for clear in (True, False)]
    assert [grade("evochart", task, "103") for task in parquet("evochart", *rows)] == ["fail", "pass"]


def test_charxiv_in_the_hub_s_layout(parquet):
    row = {"image": cell("red"), "figure_path": "images/7.jpg", "reasoning_q": "?", "reasoning_a": "0.25"}
    (task,) = parquet("charxiv", row | {"reasoning_a_type": 4})
    assert (task.id, colours(task), "2 decimal place" in task.problem.question) == ("7", ["red"], True)


def test_samples_that_lack_their_media_load_once_it_is_there(shared_data, built_in, tmp_path, grade):
    def copy(name):
        return shutil.copytree(shared_data / "benchmarks" / name, tmp_path / name, copy_function=shutil.copyfile)

    def add(folder, *names):
        folder.chmod(0o755)
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(plain(format="JPEG"))

    add(
        charxiv := copy("charxiv"),
        *(f"images/{n}.jpg" for n in json.loads((charxiv / "reasoning_val.json").read_text())),
    )
    assert len(built_in("charxiv", charxiv).tasks()) == 30
    rows = [
        json.loads(line) for path in copy("browsecomp_vl").glob("*.jsonl") for line in path.read_text().splitlines()
    ]
    add(tmp_path / "browsecomp_vl", *(row["image_path"].partition("/")[2] for row in rows))
    tasks = built_in("browsecomp_vl", tmp_path / "browsecomp_vl").tasks()
    assert [grade("any_accepted", task, task.answer) for task in tasks] == ["pass"] * 20
    with pytest.raises(InputError, match="holds none of LVBench's videos"):
        built_in("lvbench", lvbench := copy("lvbench")).tasks()
    keys = [json.loads(line)["key"] for line in (lvbench / "video_info.meta.jsonl").read_text().splitlines()]
    for key in keys:
        write_video(lvbench / f"{key}.mp4", ["red"], 2)
    tasks = built_in("lvbench", lvbench).tasks()
    assert [grade("choice", task, task.answer) for task in tasks] == ["pass"] * 47
    assert len({task.problem.video for task in tasks}) == 3


def test_mmsearch_takes_any_accepted_answer(parquet, grade):
    row = {"query": "Who?", "gt_answer": "Ada Lovelace", "alternative_gt_answers": ["Ada King"]}
    rows = [row | {"sample_id": "a", "query_image": None}, row | {"sample_id": "b", "query_image": cell("red")}]
    (task,) = parquet("mmsearch", *rows)
    assert [grade("any_accepted", task, answer) for answer in ("ada king", "Babbage")] == ["pass", "error"]


def test_mmsearch_plus_is_in_clear_in_no_file(parquet, built_in, monkeypatch, cache, tmp_path):
    def sealed(text):
        return base64.b64encode(
            bytes(map(int.__xor__, text.encode(), cycle(hashlib.sha256(b"bird").digest())))
        ).decode()

    question = "In which city does this rather long question take place?"
    row = {"question": sealed(question), "answer": [sealed("Porto")], "img_1": cell("red"), "img_2": None}
    for canary, said in (("", "is encrypted"), ("cat", "does not decrypt")):
        monkeypatch.setenv("MMSEARCH_PLUS", canary)
        with pytest.raises(InputError, match=said):
            parquet("mmsearch_plus", row)
    monkeypatch.setenv("MMSEARCH_PLUS", "bird")
    (task,) = parquet("mmsearch_plus", row)
    assert (task.problem.question.startswith(question), task.answer, colours(task)) == (True, "Porto", ["red"])
    assert not built_in("mmsearch_plus").card.shareable
    files = [path.read_bytes() for folder in (cache, tmp_path) for path in folder.rglob("*") if path.is_file()]
    assert len(files) == 2 and not any(b"Porto" in data or b"which city" in data for data in files)

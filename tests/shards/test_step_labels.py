import json

import warmstart
from export_samples import JPEG, PNG, SECRET, step, trace, write
from release.kit import unpack
from training_rows import exported, rows_in
from warmstart.core.step import SpeakerPrompt, ToolDefinition
from warmstart.models.image_parts import data_url


def row_of(tmp_path, one):
    write([one], "steps", tmp_path)
    return rows_in(tmp_path)[one.id]


def told(speaker, from_step, system, tools=()):
    offered = [ToolDefinition(name=name, description="Finds.", parameters='{"type": "object"}') for name in tools]
    return SpeakerPrompt(speaker=speaker, from_step=from_step, system=system, tools=offered)


def where(row, text):
    """The numbers of the completions that hold it. The prompt is -1."""
    return [number for number, each in enumerate([row["prompt"], *row["completions"]], -1) if text in each]


def test_a_step_is_scored_before_what_it_led_to(tmp_path):
    row = row_of(tmp_path, trace([step("solver", n) for n in range(4)], when=2))
    assert row["labels"] == [True, True, False]
    assert [where(row, f"reply-{n}") for n in range(4)] == [[0], [1], [2], []]
    assert [where(row, f"observation-{n}") for n in range(4)] == [[1], [2], [], []]
    assert row["completions"][2] == row["completions"][1].replace("1", "2").replace("0", "1")
    assert row["completions"][2].endswith('search({"q": "argument-2"})\n[/tool_call]')
    assert where(row, "6 × 7") == [-1] and "images" not in row
    assert SECRET not in json.dumps(row) and "forty-two" not in json.dumps(row)


def test_a_decoy_is_false_too(tmp_path):
    out = unpack("images", tmp_path) / "out"
    rows = exported(out, "steps", tmp_path / "to")
    false = {name: [n for n, label in enumerate(row["labels"]) if not label] for name, row in rows.items()}
    assert false == {each.id: [*each.provenance.decoy_steps, each.when] for each in warmstart.load(out)}
    assert max(map(len, false.values())) == 2


def test_a_prompt_comes_no_earlier_than_its_step_and_a_person_is_marked(tmp_path):
    steps = [step(name, n) for n, name in enumerate(["user", "agent", "helper", "agent", "late"])]
    prompts = [told("agent", 1, "Policy.", ["search"]), told("helper", 2, "Help.")]
    prompts += [told("agent", 3, "Amended.", ["search"]), told("late", 4, "Too late.")]
    row = row_of(tmp_path, trace(steps, when=3, prompts=prompts))
    texts = ["Policy.", 'search: Finds. {"type": "object"}', "Help.", "Amended.", "late"]
    assert [where(row, text) for text in texts] == [[-1], [-1], [2], [3], []]
    assert (row["labels"], row["by_agent"]) == ([True, True, True, False], [False, True, True, True])


def test_what_a_speaker_heard_back_comes_after_the_steps_that_it_tells_of(tmp_path):
    report = step("worker", 1).model_copy(update={"text": "The total that I found is 13."})
    quoting = step("boss", 0, tool=None).model_copy(update={"observation": f"Heard: {report.text} Agree?"})
    for first, heard in ((quoting, "Heard"), (step("boss", 0, tool="worker"), "observation-0")):
        steps = [first, report, step("boss", 2)]
        assert [where(row_of(tmp_path, trace(steps, when=when)), heard) for when in (1, 2)] == [[], [2]]
    assert where(row_of(tmp_path, trace([step("boss", 0), report, step("boss", 2)])), "observation-0") == [1]


def test_an_image_comes_where_it_was_seen(tmp_path):
    steps = [step("agent", 0, images=[JPEG]), step("agent", 1, images=[JPEG + b"later"])]
    row = row_of(tmp_path, trace(steps, images=[PNG]))
    assert (where(row, "<image>"), row["images"]) == ([-1, 1], [data_url(PNG), data_url(JPEG)])
    row = row_of(tmp_path, trace(steps, modality="gui"))
    assert (where(row, "<image>"), len(row["images"])) == ([0, 1], 2)


def test_other_data_with_no_mode_has_steps_too(tmp_path):
    write([trace(mode=None, provenance=None)], "atif", tmp_path / "logs")
    [row] = exported(tmp_path / "logs", "steps", tmp_path / "to").values()
    assert (row["labels"], row["mode"], where(row, "observation-0")) == ([True, False], None, [1])

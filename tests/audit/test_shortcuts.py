import numpy as np
import pytest
from audit_samples import release, row, rows
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from warmstart.audit.checks import text_probe as probing
from warmstart.audit.checks.shortcuts import TraceOutline, folds_of, guesses, hit_rate
from warmstart.audit.examine import examine, objection
from warmstart.shards.corpus import Corpus
from warmstart.taxonomy.modes import Taxonomy


def audited(folder, made):
    return examine(Corpus(release(folder, made)), folder / "notes")[0]


def test_the_probe_finds_a_planted_tell_in_its_own_system_only(tmp_path):
    found = audited(tmp_path, [*rows(150, tell="upon reflection", system="leaky"), *rows(150, system="clean", seed=1)])
    leaky, clean = found.systems["leaky"], found.systems["clean"].intervals["text_probe"]
    assert leaky.shortcuts["text_probe"] >= 0.9
    assert set([*leaky.words][:3]) == {"upon", "reflection", "upon reflection"}
    assert clean.low < 0.2 < clean.high and clean.share == pytest.approx(0.2, abs=0.08)
    assert found.shortcuts["text_probe"] == pytest.approx((leaky.shortcuts["text_probe"] + clean.share) / 2)
    assert found.shortcuts["chance"] == pytest.approx(0.2)
    assert "text probe" in found.verdict and "leaky's traces" in found.verdict
    assert "no baseline" in found.verdict and "gives labels away" not in found.verdict and found.tone == "unsure"
    assert {suspect.id.partition("-")[0] for suspect in found.suspects} == {"leaky"}
    assert "text probe" in objection(found, 0.5) and objection(found, 0.7) is None


def test_the_probe_cannot_learn_a_task_by_heart_or_see_who_speaks(tmp_path):
    def made(task, copy):
        texts = [f"word{task}x{n} copy{copy}" for n in range(4)]
        speakers = ["culprit" if n == task % 4 else "bystander" for n in range(4)]
        return row(f"{task}-{copy}", texts, task % 4, speakers=speakers, question=f"Task {task}")

    found = audited(tmp_path, [made(task, copy) for task in range(12) for copy in range(5)])
    assert (found.tasks, found.shortcuts["text_probe"], found.shortcuts["commonest_speaker"]) == (12, 0.25, 1)


def test_the_probe_is_the_published_recipe(tmp_path):
    traces = [entry.trace for entry in Corpus(release(tmp_path, rows(25))).entries(pytest.fail)]
    outlines, texts = [*map(TraceOutline.of, traces)], [[step.text for step in trace.steps] for trace in traces]
    flat, folds = np.array(texts).ravel(), np.repeat(folds_of(outlines), 5)
    labels, scores = np.array([n == each.when for each in outlines for n in range(5)]), np.zeros(125)
    for held in (folds == fold for fold in range(5)):
        words = TfidfVectorizer(ngram_range=(1, 2), max_features=20_000, sublinear_tf=True)
        model = LogisticRegression(class_weight="balanced", solver="liblinear")
        model.fit(words.fit_transform(flat[~held]), labels[~held])
        scores[held] = model.decision_function(words.transform(flat[held]))
    assert probing.probe(outlines, texts).guesses == scores.reshape(25, 5).argmax(axis=1).tolist()


@pytest.mark.parametrize("texts", [["", "?"], ["alone"]])
def test_steps_with_nothing_to_learn_from(tmp_path, texts):
    found = audited(tmp_path, [row(str(n), texts, 0, speakers=["agent"] * len(texts)) for n in range(20)])
    assert (found.shortcuts["text_probe"], found.shortcuts["commonest_speaker"], found.suspects) == (1, None, [])


def test_positions_count_from_either_end_and_a_long_step_stands_out():
    def outline(system, n, when):
        lengths = [900 if at == when else 100 + at for at in range(4 + n % 5)]
        return TraceOutline(system, str(n), ["agent"] * len(lengths), lengths, when)

    outlines = [each for n in range(20) for each in (outline("early", n, 1), outline("late", n, 2 + n % 5))]
    found = guesses(outlines)
    assert found["best_position"] == found["length_outlier"] == [each.when for each in outlines]
    assert found["last_step"] == [len(each.speakers) - 1 for each in outlines]


def test_what_is_learnt_is_never_scored_on_its_own_task():
    # Each task has a position and a speaker of its own, so fitting and scoring on the same traces would get some.
    speakers = [f"agent{n}" for n in range(10)]
    outlines = [TraceOutline("team", str(n), speakers, [5] * 10, n) for n in range(10) for _ in range(1 + n)]
    for name in ("best_position", "commonest_speaker"):
        assert all(guess != each.when for guess, each in zip(guesses(outlines)[name], outlines, strict=True))


def test_copies_of_a_task_do_not_narrow_an_interval():
    def interval(copies):
        outlines = [TraceOutline("team", str(n), ["agent"], [1], 0) for n in range(100) for _ in range(copies)]
        found = hit_rate(outlines, [int(each.task) % 2 for each in outlines], [0.5])
        return found.low, found.high

    assert interval(1) == interval(10) == pytest.approx((0.4, 0.6), abs=0.02)


def test_a_perfect_score_is_not_a_certain_one():
    found = hit_rate([TraceOutline("team", str(n), ["agent"], [1], 0) for n in range(20)], [1] * 20, [0.5])
    assert (found.low, found.high) == pytest.approx((0.8316, 1), abs=1e-4)


def test_too_few_traces_give_no_number_and_pass_no_limit(tmp_path):
    found = audited(tmp_path, rows(19, tell="oops"))
    assert set(found.shortcuts.values()) == {None} and "too few traces" in found.verdict
    assert "no system has enough traces" in objection(found, 1)


def test_systems_that_are_too_small_alone_add_up(tmp_path):
    found = audited(tmp_path, [each for name in "ab" for each in rows(12, when=1, system=name)])
    assert "100% of traces (chance: 50%)" in found.above_chance["commonest_speaker"] and "speaker" in found.verdict
    assert found.systems["a"].about_speakers() == "Blamed most often: checker, in 12 of 12."


def test_a_terminal_is_no_second_speaker(tmp_path):
    speakers = ["agent", "Computer_terminal"]
    found = audited(tmp_path, [row(str(n), ["", ""], 0, speakers=speakers) for n in range(20)])
    assert (found.shortcuts["commonest_speaker"], found.blamed) == (None, {})


def test_a_mode_is_guessed_from_other_tasks_against_the_whole_taxonomy(tmp_path):
    codes = [mode.code for mode in Taxonomy.load().modes]
    for name, modes, share in (("even", codes * 2, 0), ("one", ["R.2"] * 20, 1)):
        found = audited(tmp_path / name, [row(str(n), ["", ""], 0, mode=mode) for n, mode in enumerate(modes)])
        rate = found.intervals["commonest_mode"]
        assert (rate.share, rate.chance) == pytest.approx((share, 1 / len(codes)))
        assert ("commonest_mode" in found.above_chance) == bool(share)

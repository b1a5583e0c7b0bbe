"""The report in a browser, beside what the terminal and the JSON say of the same audit."""

import json
import shutil
from urllib.parse import unquote

import pytest
import warmstart
from audit_samples import failures, release, row, rows
from judged import settings_file, write_logs
from playwright.sync_api import sync_playwright
from reviewing import write_run
from scripted import ScriptedServer, text_of
from warmstart.audit.checks.named_traces import LINKED
from warmstart.audit.retesting.retest_results import Retest, RetestedLabel, RetestFigures, RetestShare
from warmstart.audit.reviews.stored_reviews import REVIEWS, Label, Review, ReviewRating
from warmstart.audit.web.report import linked_traces
from warmstart.cli.output.audit_summary import print_audit
from warmstart.core.records import digest
from warmstart.core.store import Store
from warmstart.flows import audit_data
from warmstart.flows.judges import plausibility
from warmstart.shards.corpus import Corpus
from warmstart.shards.schema import Checks

pytestmark = pytest.mark.slow

MARKUP = "<script>window.ran = 1</script>\n<img src=x onerror='window.ran = 1'>"
ODD_ID = 'a/b #1?%20"é<i>'
LONG = "Bartholomew.Featherstonehaugh_of_the_annotation_team"
GREEN = "rgb(26, 127, 79)"

CUT_OFF = """() => {
  const faults = [], seen = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (const node of document.querySelectorAll("html, body *")) {
    const scrolls = node == document.documentElement || getComputedStyle(node).overflowX != "visible";
    if (scrolls && node.scrollWidth > node.clientWidth + 1) faults.push(`${node.tagName} scrolls sideways`);
  }
  const shared = (a, b, from, to) => Math.min(a[to], b[to]) - Math.max(a[from], b[from]);
  while (texts.nextNode()) {
    const node = texts.currentNode, range = document.createRange();
    const frame = (node.parentElement.closest(".card, .todo") ?? document.body).getBoundingClientRect();
    range.selectNodeContents(node);
    for (const box of node.data.trim() ? range.getClientRects() : []) {
      if (box.left < frame.left || box.right > frame.right) faults.push(`${node.data} sticks out`);
      for (const [other, at] of seen)
        if (shared(box, at, "left", "right") > 1 && shared(box, at, "top", "bottom") > 5)
          faults.push(`${node.data} lies on ${other.data}`);
      seen.push([node, box]);
    }
    for (const word of node.parentElement.closest(".row, .check, th") ? node.data.matchAll(/[A-Za-z]+/g) : []) {
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      if (range.getClientRects().length > 1) faults.push(`${word[0]} is split`);
    }
  }
  return faults;
}"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no `chromium` on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser):
    """Opens an audit's report, which must load nothing else and run nothing."""
    page, loaded = browser.new_page(), []
    page.on("request", lambda request: loaded.append(request.url))

    def open_report(found):
        page.goto(found.report.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        return page

    yield open_report
    assert page.evaluate("[window.ran, document.scripts.length]") == [None, 0]
    assert all(url.endswith("/report.html") for url in loaded)
    page.close()


def with_evidence(trace, **changes):
    return trace.model_copy(update={"provenance": trace.provenance.model_copy(update=changes)})


def checked_naturals(count, **keys):
    return [with_evidence(each, checks=Checks(checked=True)) for each in failures(count, injected=False, **keys)]


def blaming_one_speaker(trace):
    speakers = ["solver" if n == trace.when else "planner" for n in range(len(trace.steps))]
    steps = [step.model_copy(update={"speaker": name}) for step, name in zip(trace.steps, speakers, strict=True)]
    return trace.model_copy(update={"steps": steps, "who": "solver"})


def comment(data, trace, reviewer, **rating):
    label = Label.label_of(trace)
    verdict = Review(reviewer=reviewer, trace_id=trace.id, pick=label, label=label, rating=ReviewRating(**rating))
    Store(data / "audit" / REVIEWS).put(reviewer, digest(trace.id), verdict)


def terminal(found, capsys):
    print_audit(found)
    return " ".join(capsys.readouterr().out.split())


def links(part):
    found = part.locator("a").evaluate_all("links => links.map(link => [link.pathname, link.search, link.hash])")
    assert all(path.endswith("/audit/suspects.html") and not query and at.count("/") == 2 for path, query, at in found)
    return [unquote(at.removeprefix("#/trace/")) for _, _, at in found]


def is_green(part):
    return part.evaluate("node => getComputedStyle(node).color") == GREEN


def scripted_judge(body):
    text = text_of(body["messages"][0])
    staged = "A" if "reflection" in text.partition("# Run B")[0] else "B"
    return json.dumps({"reason": MARKUP, "rating": 1 if "Task 0, injected" in text else 4, "staged": staged})


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """An audit with every card: both origins, a tell, decoys, a judge, a retest and reviews."""
    folder, server = tmp_path_factory.mktemp("full"), ScriptedServer(scripted_judge)
    injected = [
        with_evidence(each, decoy_steps=[0]) for each in failures(20, injected=True, when=2, tell=["reflection"])
    ]
    injected[0] = injected[0].model_copy(update={"id": ODD_ID})
    traces = [*map(blaming_one_speaker, [*injected, *checked_naturals(20)])]
    data = write_run(folder / "out", traces)
    comment(data, traces[-1], "ada", fair=True, plausibility=5, note="x" * 300)
    comment(data, traces[-1], LONG, fair=True, plausibility=4)
    comment(data, traces[0], LONG, fair=False, note=MARKUP)
    comment(data, traces[1].model_copy(update={"mode": "V.2"}), "ada", note="Of a label that has changed.")

    rate = RetestShare(count=1000, of=1100, share=0.91, low=0.85, high=1)
    counts = {"traces": 10, "tasks": 10, "terminal": 1, "undecided": 0, "void": {"timeout": 2}, "repeated": 7}
    figures = RetestFigures(**counts, holds=rate, rollouts_failed=rate, controls_passed=None)
    runs = {"rollouts": 2, "controls": 2}
    weak = RetestedLabel(id=traces[-2].id, origin="natural", **runs, rollouts_failed=1, controls_passed=2)
    sample = {"asked": 10, "published": 40, "dollars": 0, "by_origin": {"natural": figures}, "not_holding": [weak]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plausibility, "_run_as_flow", lambda runner, jobs, names, threads: runner.run(jobs, threads))
        # These traces come from no run, so they have no seeds, and nothing to retest with.
        patch.setattr(plausibility, "_seeds", lambda *_: [])
        patch.setattr(audit_data, "read_retest", lambda *_: Retest(**dict(figures), **runs, **sample))
        found = warmstart.load(data).audit(judge=str(settings_file(folder, server)))
    server.close()
    return found


@pytest.mark.parametrize("fit", ["yes", "unknown", "no"])
def test_the_page_the_terminal_and_the_json_give_one_answer(opened, tmp_path, capsys, fit):
    traces = {
        "yes": checked_naturals(3),
        "unknown": [*failures(3, injected=True)],
        "no": checked_naturals(3, final_answer="forty-two"),
    }
    found = warmstart.load(write_run(tmp_path, traces[fit])).audit()
    page, said, data = opened(found), terminal(found, capsys), json.loads(found.model_dump_json())
    assert (data["fit_to_publish"], page.locator("h1 b").inner_text()) == (fit, f"Fit to publish: {fit}.")
    assert page.locator("h1").text_content() == data["verdict"] and said.startswith(data["verdict"])
    assert is_green(page.locator("h1 b")) == (fit == "yes")
    reasons = [each["reason"] for each in data["fit_reasons"]]
    assert page.locator(".todo p:first-of-type").all_inner_texts() == reasons and all(each in said for each in reasons)
    if fit == "yes":
        left_out = "Not checked: a retest; a judge's ratings; reviews by people."
        assert left_out in page.locator("header").inner_text() and left_out in said


@pytest.mark.parametrize(
    ("changes", "count", "why"),
    [
        ({"checks": Checks(checked=False)}, 3, "no checker read 3"),
        ({"checks": Checks(checked=False)}, 1, "no checker read 1"),
        ({"controls": 0, "controls_passed": 0}, 2, "no control was run for 2"),
        ({"checks": Checks(checked=True, at_fault=False)}, 1, "the checker found no clear fault in 1"),
        ({"controls": 0, "controls_passed": 0, "live_steps": 0}, 3, None),
    ],
)
def test_only_what_was_checked_is_green(opened, tmp_path, capsys, changes, count, why):
    traces = checked_naturals(3, when=1)
    traces[:count] = [with_evidence(each, **changes) for each in traces[:count]]
    traces[0] = traces[0].model_copy(update={"final_answer": None})
    found = warmstart.load(write_run(tmp_path, traces)).audit()
    page = opened(found)
    evidence, answers = (page.locator(".check", has_text=name) for name in ("Evidence supports", "wrong answer"))
    assert is_green(evidence.locator("i")) == is_green(page.locator("h1 b")) == (why is None)
    assert not is_green(answers.locator("i")) and "1 not checked" in answers.inner_text()
    assert (found.flagged, found.integrity["evidence"].unchecked) == (0, count if why else 0)
    if why:
        assert why in evidence.inner_text() and why in terminal(found, capsys)
        assert [(each.check, each.fit) for each in found.fit_reasons] == [("unchecked", "unknown")]


@pytest.mark.parametrize("origins", [[True], [False], [True, False]], ids=["injected", "natural", "both"])
def test_a_speaker_who_is_always_blamed_is_in_the_headline(opened, tmp_path, capsys, origins):
    traces = [blaming_one_speaker(each) for origin in origins for each in failures(25, injected=origin, seed=1)]
    found = warmstart.load(write_run(tmp_path, traces)).audit()
    page, said = opened(found), "commonest speaker is right in 100% of traces (chance: 50%)"
    assert said in page.locator("h1").inner_text() and said in terminal(found, capsys)
    assert "beats chance" in page.locator(".systems .row", has_text="Commonest speaker").inner_text()


def test_every_shortcut_that_beats_chance_is_said_and_a_lone_speaker_is_none(opened, tmp_path, capsys):
    made = [row(str(n), [f"go {n}", "on", "so " * 99], 2, speakers=["agent"] * 3) for n in range(20)]
    found = warmstart.load(release(tmp_path, made)).audit()
    page, said = opened(found), terminal(found, capsys)
    assert {"last_step", "best_position", "text_probe", "commonest_mode"} <= {*found.above_chance}
    assert page.locator(".above li").all_inner_texts() == [*found.above_chance.values()]
    assert all(sentence in said for sentence in found.above_chance.values())
    for text in (page.locator("body").inner_text(), said):
        assert "commonest speaker" not in text.lower() and "Each trace has one speaker" in text


def test_suspects_flags_comments_and_retested_labels_link_to_their_traces(opened, full):
    page = opened(full)
    assert links(page.locator("article")) == [each.id for each in full.suspects] and full.suspects[0].id == ODD_ID
    assert links(page.locator("details")) == [ODD_ID, ODD_ID]
    assert links(page.locator("#comments")) == [ODD_ID, "natural-0-19"]
    assert links(page.locator("#retest")) == ["natural-0-18"]
    corpus = Corpus(full.report.parents[1])
    assert sorted(corpus.entry(place).trace.id for place in linked_traces(full)) == sorted({*links(page)})


def test_links_are_bounded_and_none_is_dead_or_to_what_may_not_be_shared(opened, tmp_path):
    private = row("private", ["a", "b"], 0, final_answer="4", shareable=False)
    right = [row(f"right-{n}", ["a", "b"], 0, final_answer="4") for n in range(LINKED + 5)]
    found = warmstart.load(release(tmp_path, [private, "{torn", *right, *rows(2)])).audit()
    page = opened(found)
    assert {*links(page)} == {f"right-{n}" for n in range(LINKED)} and len(linked_traces(found)) == LINKED
    for part in (page.locator("details"), page.locator("article", has_text="private")):
        assert "warmstart show DATA ID" in part.inner_text()


def test_comments_stay_text_and_name_their_reviewer(opened, full, capsys):
    page = opened(full)
    assert page.locator("#comments blockquote").all_inner_texts() == [MARKUP, "x" * 300]
    assert page.locator("#comments figcaption").all_inner_texts() == [
        f"{LONG} on {ODD_ID} · unfair",
        "ada on natural-0-19 · fair · plausibility 5 of 5",
    ]
    assert page.locator("img").count() == 0 and f"{LONG}, on {ODD_ID}: <script>" in terminal(full, capsys)


def test_the_cards_of_a_judge_a_retest_and_decoys(opened, full):
    page = opened(full)
    judge = page.locator(".card", has_text="model-labelled by openai/judge")
    assert (
        "injected steps: mean 3.9 (n = 20)" in judge.inner_text() and "natural failures: mean 4.0" in judge.inner_text()
    )
    assert judge.locator(".row", has_text="Told from a natural error").locator("b").inner_text().startswith("100%")
    assert "picks the injected error out" in page.locator(".todo").inner_text()
    assert "(model-labelled): <script>" in page.locator("article").first.inner_text()
    assert "7 run(s) repeated the earlier one" in page.locator("#retest").inner_text()
    assert page.locator(".row", has_text="With a decoy").locator("b").inner_text() == "20"
    assert "a decoy at step 0" in page.locator("article h3").first.inner_text()


def test_nothing_is_cut_off(opened, full, tmp_path):
    for found in (full, warmstart.load(write_logs(tmp_path / LONG, [0, 1])).audit()):
        page = opened(found)
        for width in (1280, 600, 470, 375, 320):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(CUT_OFF) == [], width

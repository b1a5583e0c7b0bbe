"""In a browser: all of a trace and of a sample can be found and reached, at any width."""

import json

import pytest
from export_samples import step, trace, write
from log_samples import save, tau2
from playwright.sync_api import expect
from reviewing import press, serving, write_run
from warmstart.audit.web.review_session import Pick
from warmstart.core.step import SpeakerPrompt, ToolCall, ToolDefinition

pytestmark = pytest.mark.slow

LONG = "a_name_with_no_place_to_break_" * 4
FILLER = "a line of no interest\n" * 80
CUT_OFF = """() => [...document.querySelectorAll("body, body *")].flatMap((node) => {
  if (!node.checkVisibility({ visibilityProperty: true }) || node.closest("#outline, .rest[hidden]")) return [];
  const [box, style] = [node.getBoundingClientRect(), getComputedStyle(node)];
  const shortened = style.textOverflow === "ellipsis" || node.matches("input");
  const spills = !shortened && node.clientWidth > 0 && node.scrollWidth > node.clientWidth + 1;
  let covered = false;
  if (node.matches("button, a, input")) {
    node.scrollIntoView({ block: "center" });
    const { x, y, width, height } = node.getBoundingClientRect();
    covered = !node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  }
  const outside = box.left < -1 || box.right > innerWidth + 1 || document.documentElement.scrollHeight > innerHeight;
  return spills || covered || outside ? [[node.outerHTML.slice(0, 80), spills, covered, outside]] : [];
})"""


def test_find_opens_folded_text_of_every_kind(page, tmp_path):
    said = {"text": f"{FILLER}in the reply", "observation": f"{FILLER}in the observation"}
    call = ToolCall(name="f", arguments=json.dumps({"code": f"{FILLER}in the call"}))
    tool = ToolDefinition(name="f", description="in the tool", parameters="{}")
    prompts = [SpeakerPrompt(speaker="solver", from_step=0, system=f"{FILLER}in the prompt", tools=[])]
    prompts.append(SpeakerPrompt(speaker="checker", from_step=1, system="", tools=[tool]))
    steps = [step("solver", 0), step("checker", 1).model_copy(update=said | {"tool_calls": [call]})]
    out = write_run(tmp_path / "out", [trace(steps, 0, prompts=prompts, question=f"{FILLER}in the question")])
    with serving(out, tmp_path) as server:
        page.goto(server.url)
        expect(page.locator(".fold:not(.open)")).to_have_count(6)
        for opened, kind in enumerate(["prompt", "tool", "question", "reply", "observation", "call"], start=1):
            # A link to a text searches as Find does, which a test cannot open.
            page.goto(f"{server.url}#:~:text=in%20the%20{kind}")
            expect(page.locator(".fold.open")).to_have_count(opened)
            expect(page.locator(".rest").get_by_text(f"in the {kind}")).to_be_in_viewport()
        press(page, "x")
        expect(page.locator("#picked")).to_have_text("checker at step 1")


def test_x_picks_a_step_that_is_in_view(page, tmp_path):
    with serving(write_run(tmp_path / "out", [trace([step("solver", n) for n in range(40)])]), tmp_path) as server:
        page.goto(server.url)
        expect(page.locator("#save")).to_be_visible()
        press(page, "x")
        expect(page.locator("#notice")).to_contain_text("That is the task")
        press(page, "j")
        # The key comes before the browser has told of the scrolling.
        scroll = """(node, top) => {
          node.scrollTop = top;
          node.dispatchEvent(new KeyboardEvent("keydown", { key: "x", bubbles: true }));
        }"""
        for top in (3000, 100_000, 900):
            page.locator("#trace").evaluate(scroll, top)
            expect(page.locator("article.mine.cursor")).to_be_in_viewport(ratio=0.3)
        page.locator("#trace").hover()
        page.mouse.wheel(0, 2000)
        expect(page.locator("article.mine")).not_to_be_in_viewport()
        expect(page.locator("article.cursor")).to_be_in_viewport()


def test_a_faulty_row_is_passed_over_and_options_are_shown(page, tmp_path):
    write([trace(id=name) for name in "ab"], "whowhen-pro", data := tmp_path / "release")
    good, bad = map(json.loads, (file := data / "data" / "text.jsonl").read_text().splitlines())
    good["task"] = json.dumps(json.loads(good["task"]) | {"options": {"A": "Horse", "B": "<b>Camel</b>"}})
    bad["ground_truth"] = json.dumps(json.loads(bad["ground_truth"]) | {"step": 9})
    file.write_text(f"{json.dumps(good)}\n{json.dumps(bad)}\n")
    with serving(data, tmp_path) as server:
        page.goto(f"{server.url}#{[each.id for each in server.review.sampled.values()].index('b') + 1}")
        expect(page.locator(".fault")).to_contain_text("is faulty")
        press(page, "Enter")
        expect(page.locator(".options .text")).to_have_text(["A. Horse", "B. <b>Camel</b>"])
        press(page, "j x m r Enter Enter")
        expect(page.locator("#score")).to_be_visible()
        press(page, "3 f Enter")
        expect(page.locator("#notice")).to_contain_text("all are saved, but for 1 that cannot be shown")
        expect(page.locator("#count")).to_contain_text("1 done, 1 faulty")


def test_a_log_that_is_gone_is_passed_over(page, tmp_path):
    for name in "abc":
        logs = tau2((0, "user_stop"))
        logs["simulations"][0]["id"] = name
        save(tmp_path / "logs" / f"{name}.json", logs)
    with serving(tmp_path / "logs", tmp_path) as server:
        (tmp_path / "logs" / "a.json").unlink()  # The last two that were read are still in memory.
        page.goto(f"{server.url}#{[each.place.file for each in server.review.sampled.values()].index('a.json') + 1}")
        page.get_by_role("button", name="Go on without it").click()
        for done in range(2):
            expect(page.locator("#count")).to_contain_text(f"{done} done, 1 faulty")
            expect(page.locator("#verdict")).to_be_visible()
            press(page, "o")
        expect(page.locator("#notice")).to_contain_text("but for 1 that cannot be shown")


def test_a_decoy_is_marked_only_after_the_pick_and_a_sample_may_pass_fifty(page, tmp_path):
    made = trace().provenance.model_copy(update={"decoy_steps": [0]})
    out = write_run(tmp_path / "out", [trace(id=f"t{n}", provenance=made) for n in range(130)])
    with serving(out, tmp_path, size=120) as server:
        for key in list(server.review.sampled)[:2]:
            server.review.pick(key, Pick(when=0, mode="R.2"))
        with page.expect_response("**/traces/*") as reply:
            page.goto(f"{server.url}#120")
        assert "decoy" not in reply.value.text().lower()
        expect(page.locator("#count")).to_have_text("Trace 120 of 120 · 0 done")
        expect(page.locator("#back")).to_be_hidden()
        expect(page.locator("#progress button")).to_have_count(50)
        page.get_by_title("Trace 71", exact=True).click()
        expect(page.locator("#progress .here")).to_have_attribute("title", "Trace 71")
        page.goto(f"{server.url}#120")
        expect(page.locator("#count")).to_contain_text("Trace 120")
        expect(page.locator("#save")).to_be_visible()
        press(page, "j x m r Enter Enter")
        expect(page.locator("article.step").first.locator(".tag")).to_contain_text(["Decoy", "Your pick"])
        expect(page.locator("article.labelled")).not_to_contain_text("Decoy")
        press(page, "3 f Enter")
        expect(page.locator("#count")).to_have_text("Trace 1 of 120 · 1 done")


@pytest.mark.parametrize("labelling", [False, True])
def test_nothing_is_cut_off_or_out_of_reach(page, tmp_path, labelling):
    def fits():
        for width, height in [(1280, 720), (900, 600), (760, 400), (600, 800), (375, 667), (320, 568)]:
            page.set_viewport_size({"width": width, "height": height})
            assert page.evaluate(CUT_OFF) == [], width

    if labelling:
        data = save(tmp_path / LONG / f"{LONG}.json", tau2(*[(None, "user_stop")] * 60, text=LONG)).parent
    else:
        steps = [step(f"{LONG}{n}", n, kind=LONG, tool=LONG, arguments=LONG) for n in range(3)]
        made = trace(steps).provenance.model_copy(update={"decoy_steps": [0], "checker_model": LONG, "error": LONG})
        told = [SpeakerPrompt(speaker=each.speaker, from_step=0, system=LONG, tools=[]) for each in steps[:2]]
        named = dict.fromkeys(["benchmark", "system", "question", "final_answer", "reference_answer"], LONG)
        traces = [trace(steps, id=f"{LONG}{n}", provenance=made, prompts=told, **named) for n in range(60)]
        data = write_run(tmp_path / LONG, traces)
    with serving(data, tmp_path, LONG[:60]) as server:
        overview = server.review.overview
        server.review.overview = lambda: overview() | {"viewer": True}
        page.goto(server.url)
        expect(page.get_by_role("link", name="Back to the viewer")).to_have_attribute("href", "../")
        expect(page.locator("#save")).to_be_visible()
        press(page, "j x m r Enter")
        fits()
        if not labelling:
            press(page, "Enter")
            expect(page.locator("#score")).to_be_visible()
            fits()
    page.locator("#remark" if labelling else "#note").fill(LONG)
    press(page, "Enter o")
    expect(page.locator("#saved")).to_have_text("Not saved")
    expect(page.locator("#saved")).to_be_in_viewport()
    fits()

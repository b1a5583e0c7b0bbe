import io
import json

import pytest
from examples_release import write_examples_release
from export_samples import SECRET, step, trace
from PIL import Image
from playwright.sync_api import expect
from reviewing import press, serving, write_run
from warmstart.audit.reviews.stored_reviews import Label, ReviewRating, read_reviews
from warmstart.core.step import SpeakerPrompt, ToolCall, ToolDefinition

pytestmark = pytest.mark.slow

MARKUP = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"


def test_direction_overrides_are_shown_as_escapes(page, tmp_path):
    text = "it is \u202e24"
    said = {"text": text, "observation": text, "tool_calls": [ToolCall(name="f", arguments=json.dumps({"x": text}))]}
    out = write_run(tmp_path / "out", [trace([step(text, n).model_copy(update=said) for n in range(2)], question=text)])
    with serving(out, tmp_path) as server:
        page.goto(server.url)
        expect(page.locator("pre.call").first).to_contain_text("x: it is \\u202e24")
        assert "\u202e" not in page.content()


def test_prompts_start_folded_and_stay_text(page, tmp_path):
    tool = ToolDefinition(name=MARKUP, description=MARKUP, parameters=MARKUP)
    prompts = [SpeakerPrompt(speaker="solver", from_step=1, system=MARKUP, tools=[tool])]
    out = write_run(tmp_path / "out", [trace([step("user", 0), step("solver", 1)], prompts=prompts)])
    with serving(out, tmp_path) as server:
        page.goto(server.url)
        expect(page.locator(".told .more")).to_contain_text("solver: system prompt and 1 tool, from step 1")
        expect(page.locator("article.step").first).to_contain_text("not the agent")
        expect(page.locator(".told .output")).to_be_hidden()
        press(page, "e")
        expect(page.locator(".told .output")).to_be_visible()
        expect(page.locator(".told .output")).to_have_text(MARKUP)
        assert (page.locator(".told img").count(), page.evaluate("window.ran")) == (0, None)


def test_a_review_by_keyboard(page, tmp_path):
    Image.new("RGB", (64, 48), "teal").save(frame := io.BytesIO(), "PNG")
    steps = [
        step("solver", 0, images=[frame.getvalue()] * 2).model_copy(update={"frame_times": [5, 61.5]}),
        step(MARKUP, 1, tool=MARKUP, arguments=MARKUP).model_copy(update={"text": MARKUP, "observation": MARKUP}),
        step("solver", 2).model_copy(update={"text": "a line\n" * 200}),
    ]
    out = write_run(tmp_path / "out", [trace(steps, id=f"{MARKUP}{n}", question=MARKUP) for n in range(2)])
    received, blind = [], page.locator("body[data-stage=blind]")
    page.on("response", lambda response: received.append(response))
    with serving(out, tmp_path) as server:
        page.goto(server.url)
        expect(page.locator(".question")).to_have_text(MARKUP)
        press(page, "j i ArrowRight")
        expect(page.locator("#caption")).to_have_text("Frame at 1:01.5")
        assert page.locator("#viewer img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 64
        press(page, "Escape G")
        folded = page.locator("#trace .cursor").bounding_box()["height"]
        press(page, "e")
        assert page.locator("#trace .cursor").bounding_box()["height"] > 3 * folded
        press(page, "k x Enter")
        expect(page.locator("#notice")).to_contain_text("Pick a mode first")
        assert all(response.url.startswith((server.url, "data:")) for response in received)
        assert SECRET not in "".join(response.text() for response in received if "/traces" in response.url)

        press(page, "m r 2 ArrowDown Enter Enter")
        expect(page.locator(".original del").first).to_contain_text(SECRET)
        expect(page.locator(".injected")).to_contain_text(MARKUP)
        expect(page.locator("#score td:last-child")).to_have_text(["✓", "✓", "✕"])
        expect(page.locator("#evidence")).to_contain_text("2 of 2 controls passed")
        press(page, "4 c n o Enter")
        expect(page.locator("#saved")).to_have_text("Saved")

        page.reload()
        expect(page.locator("#plausibility [aria-pressed=true]")).to_contain_text("4")
        press(page, "g j x u Enter")
        expect(blind).to_be_visible()
        expect(page.locator("#count")).to_have_text("Trace 2 of 2 · 1 done")
        assert page.evaluate("window.ran") is None
    (verdict,) = read_reviews(tmp_path)
    assert verdict.pick == Label(who=MARKUP, when=1, mode="R.3")
    assert verdict.rating == ReviewRating(plausibility=4, fair=False, note="no")

    press(page, "j x m r Enter Enter")
    expect(page.locator("#notice")).to_contain_text("Not saved")
    with serving(out, tmp_path) as server:
        page.goto(server.url)
        expect(page.locator("#count")).to_have_text("Trace 2 of 2 · 1 done")
        page.locator("article.step .pick").first.click()
        page.get_by_role("button", name="Goal drift").click()
        page.locator("#save").click()
        expect(page.locator("#score")).to_contain_text("PL.2")
        press(page, "5 f Enter")
        expect(page.locator("#notice")).to_contain_text("That was the last one")


def test_real_traces_can_be_reviewed(page, shared_data, tmp_path):
    pro = write_examples_release(shared_data, tmp_path / "pro")
    for data, count, mode in [(shared_data / "who-and-when", 4, ""), (pro, 6, "m r Enter")]:
        with serving(data, notes := tmp_path / f"notes-{count}", size=count) as server:
            page.goto(server.url)
            for _ in range(count):
                expect(page.locator("body[data-stage=blind]")).to_be_visible()
                press(page, f"G x {mode} Enter")
                expect(page.locator("article.labelled")).to_contain_text("not checkable")
                assert page.locator("#trace").evaluate("node => node.scrollWidth == node.clientWidth")
                press(page, "3 f Enter")
            expect(page.locator("#notice")).to_contain_text("That was the last one")
        assert len(read_reviews(notes)) == count

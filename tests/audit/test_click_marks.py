"""Where a click landed, on the pages and on the terminal."""

import pytest
import warmstart
from clicking import DESKTOP, calling, click, with_good_step
from export_samples import trace
from playwright.sync_api import expect
from reviewing import press, serving, write_run
from rich.console import Console
from viewing import viewing
from warmstart.cli.output import trace as on_terminal
from warmstart.models.image_parts import data_url

STEPS = [click(730, 114), click(360, 130), calling("type", text="42")]
# A final answer that is right makes it one of the report's suspects.
TRACE = with_good_step(trace(STEPS, modality="gui", final_answer="forty-two"), click(360, 110))
FIRST, BAD, GOOD = (f"Click at pixel {at} of 1366x768" for at in ((730, 114), (360, 130), (360, 110)))

PIXEL_UNDER = """async (mark) => {
  const image = mark.parentNode.querySelector("img"), ring = mark.querySelector("circle");
  await image.decode();
  const [box, at] = [image, ring].map((node) => node.getBoundingClientRect());
  const scale = Math.min(image.clientWidth / image.naturalWidth, image.clientHeight / image.naturalHeight);
  const off = (start, side) => (at[start] + at[side] / 2 - box[start] - box[side] / 2) / scale;
  return [off("x", "width") + image.naturalWidth / 2, off("y", "height") + image.naturalHeight / 2];
}"""


def assert_marks(part, label, pixel):
    assert part.get_by_role("img", name=label).evaluate(PIXEL_UNDER) == pytest.approx(pixel, abs=3)


@pytest.mark.parametrize(("colours", "close_ups"), [("truecolor", 2), (None, 0)])
def test_show_says_where_each_click_landed_and_draws_the_two_that_differ(monkeypatch, colours, close_ups):
    monkeypatch.setattr(on_terminal, "OUT", out := Console(color_system=colours, no_color=False, width=100))
    with out.capture() as printed:
        on_terminal.print_trace(TRACE, None)
    text = printed.get()
    assert all(each in text for each in (FIRST, f"{BAD}, 20 pixels from", f"{GOOD}, 20 pixels from"))
    assert (text.count("◎"), text.count("▀")) == (3, close_ups * 96 * 16)


@pytest.mark.slow
def test_the_review_marks_every_step_alike_and_the_good_one_only_after_the_pick(page, tmp_path):
    with serving(write_run(tmp_path / "out", [TRACE]), tmp_path) as server:
        page.goto(server.url)
        expect(page.locator(".pointer")).to_have_count(2)
        assert GOOD not in page.content()
        assert page.locator("figure img").nth(1).get_attribute("src") == data_url(DESKTOP)
        for width in (1440, 800):
            page.set_viewport_size({"width": width, "height": 900})
            assert_marks(page, BAD, (360, 130))
        press(page, "j i")
        assert_marks(dialog := page.locator("#viewer"), FIRST, (730, 114))
        press(page, "z")
        assert_marks(dialog, FIRST, (730, 114))
        expect(dialog.locator("circle").first).to_be_in_viewport()
        press(page, "Escape G i")
        expect(dialog.locator(".pointer")).to_have_count(0)
        press(page, "Escape k x m r Enter Enter")
        assert_marks(page.locator(".original"), GOOD, (360, 110))
        assert_marks(page.locator(".injected"), BAD, (360, 130))


@pytest.mark.slow
def test_each_branch_has_its_own_mark_in_the_viewer_the_saved_file_and_the_report(page, tmp_path):
    report = warmstart.load(out := write_run(tmp_path / "out", [TRACE])).audit().report
    with viewing(out) as server:
        for address in (server.url, report.with_name("suspects.html").as_uri()):
            page.goto(f"{address}#/trace/{TRACE.id}")
            assert_marks(page.locator("article.original"), GOOD, (360, 110))
            assert_marks(page.locator("article.injected"), BAD, (360, 130))
    page.goto(report.as_uri())
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 900})
        for label in (BAD, GOOD):
            assert_marks(page, label, (240, 100))

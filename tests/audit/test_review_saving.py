"""In a browser: nothing that a reviewer says is lost or overwritten, in a blind review or in labelling logs."""

import threading
from typing import NamedTuple

import pytest
from export_samples import trace
from log_samples import save, tau2
from playwright.sync_api import expect
from reviewing import press, serving, write_run
from warmstart.audit.reviews.stored_reviews import read_reviews
from warmstart.shards.formats.logs.run_labels import read_labels
from warmstart.shards.parquet_files import write_shards
from warmstart.shards.schema import Trace

pytestmark = pytest.mark.slow


class Blind(NamedTuple):
    """One trace, and two things to say of it: the keys, the page's words for them, and what is then stored."""

    folder: object
    first = "4 f Enter", "plausibility 4, fair", [(4, True)]
    second = "1 u Enter", "plausibility 1, unfair", [(1, False)]
    method = "rate"

    def serve(self, **options):
        if not (out := self.folder / "out").exists():
            write_run(out, [trace()])
        return serving(out, self.folder, **options)

    def begin(self, page, server):
        page.goto(server.url)
        expect(page.locator("article.step").first).to_be_visible()
        if page.locator("#save").is_visible():
            press(page, "j x m r Enter Enter")
        expect(page.locator("#score")).to_be_visible()

    def stored(self):
        return [(each.rating.plausibility, each.rating.fair) for each in read_reviews(self.folder)]

    def relabel(self):
        write_shards(self.folder / "out" / "data", "train", Trace, [trace(when=2)])


class Logs(NamedTuple):
    folder: object
    first = "j x m r Enter Enter", "step 0, R.1", ["error"]
    second = "s", "it passed", ["passed"]
    method = "label"

    def serve(self, **options):
        if not (file := self.folder / "logs" / "results.json").exists():
            save(file, tau2((0, "user_stop")))
        return serving(file.parent, self.folder, **options)

    def begin(self, page, server):
        page.goto(server.url)
        expect(page.locator("#verdict")).to_be_visible()

    def stored(self):
        return [each.finding for labels in read_labels(self.folder).values() for each in labels]

    def relabel(self):
        file = self.folder / "logs" / "results.json"
        file.write_text(file.read_text().replace("Hello.", "Good day."))


@pytest.fixture(autouse=True)
def short_waits(page):
    """The page's pause before it tries again."""
    page.context.add_init_script("const wait = setTimeout; setTimeout = (run, ms) => wait(run, ms === 1500 ? 200 : ms)")


@pytest.fixture(params=[Blind, Logs])
def use(request, tmp_path):
    return request.param(tmp_path)


def says(page, text):
    expect(page.locator("#notice")).to_contain_text(text, use_inner_text=True)


def test_what_is_said_while_the_server_is_down_is_saved_when_it_is_back(page, use):
    keys, words, stored = use.first
    with use.serve() as server:
        use.begin(page, server)
    press(page, keys)
    says(page, words)
    says(page, f"--port {server.server_port}")
    with use.serve(port=server.server_port):
        expect(page.locator("#saved")).to_have_text("Saved")
        assert use.stored() == stored

    keys, words, stored = use.second
    press(page, keys)
    says(page, words)
    warnings = []
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    page.goto("about:blank")
    with use.serve(port=server.server_port):
        page.goto(server.url)
        expect(page.locator("#saved")).to_have_text("Saved")
        assert (use.stored(), warnings) == (stored, ["beforeunload"])


def test_a_lost_rating_is_not_forgotten_on_the_next_trace(page, tmp_path):
    write_run(tmp_path / "out", [trace(id=name) for name in "ab"])
    with (use := Blind(tmp_path)).serve() as server:
        use.begin(page, server)
        press(page, "4 f")
        expect(page.locator("#count")).to_have_text("Trace 1 of 2 · 1 done")
        rate = server.review.rate

        def refuse_the_first(key, *arguments):
            if key == next(iter(server.review.sampled)):
                raise OSError("No space left")
            return rate(key, *arguments)

        server.review.rate = refuse_the_first
        press(page, "1 n")
        expect(page.locator("#save")).to_be_visible()
        press(page, "j x m r Enter Enter")
        expect(page.locator("#score")).to_be_visible()
        press(page, "4 f Enter")
        says(page, "is not saved yet")
        says(page, "Trace 1: plausibility 1, fair. No space left")
        page.get_by_role("button", name="Show it").click()
        expect(page.locator("#count")).to_contain_text("Trace 1 of 2")
        expect(page.locator("#plausibility [aria-pressed=true]")).to_contain_text("Never")
    press(page, "n")
    expect(page.locator("#message")).to_contain_text("does not answer")
    expect(page.locator("#count")).to_contain_text("Trace 1 of 2")
    expect(page.locator("article.labelled")).to_be_in_viewport()


def test_a_hung_server_is_named_and_its_late_write_undoes_nothing(page, use):
    page.add_init_script("const timeout = AbortSignal.timeout; AbortSignal.timeout = (ms) => timeout(ms / 4)")
    woken, ended = threading.Event(), threading.Event()
    with use.serve() as server:
        use.begin(page, server)
        write = getattr(server.review, use.method)

        def hang(*arguments):
            woken.wait()
            try:
                return write(*arguments)
            finally:
                ended.set()

        setattr(server.review, use.method, hang)
        try:
            press(page, use.first[0])
            says(page, "does not answer")
            setattr(server.review, use.method, write)
            press(page, use.second[0])
            expect(page.locator("#saved")).to_have_text("Saved")
        finally:
            woken.set()
        assert ended.wait(30)
    assert use.stored() == use.second[2]


def test_after_a_restart_on_another_port_the_old_tab_says_what_to_give_again(page, use):
    with use.serve() as old:
        use.begin(page, old)
        with use.serve() as new:
            old.shutdown()
            old.server_close()
            press(page, use.first[0])
            says(page, f" 1: {use.first[1]}")
            use.begin(other := page.context.new_page(), new)
            press(other, use.second[0])
            says(other, "all are saved")
    with use.serve(port=old.server_port, reviewer="bob"):
        says(page, "not part of the review that is now at this address")
    with use.serve(port=old.server_port):
        says(page, f"Another tab has since saved: {use.second[1]}")
        page.get_by_role("button", name="Keep the other tab's").click()
        expect(page.locator("#saved")).to_have_text("Saved")
    assert use.stored() == use.second[2]


def test_a_stale_tab_overwrites_only_when_told_to(page, use):
    with use.serve() as server:
        use.begin(page, server)
        use.begin(other := page.context.new_page(), server)
        press(other, use.second[0])
        says(other, "all are saved")
        press(page, use.first[0])
        says(page, f"{use.first[1]}. Another tab has since saved: {use.second[1]}")
        assert use.stored() == use.second[2]
        page.get_by_role("button", name="Save mine instead").click()
        expect(page.locator("#saved")).to_have_text("Saved")
    assert use.stored() == use.first[2]


def test_a_trace_whose_label_has_changed_is_not_done(page, use):
    with use.serve() as server:
        use.begin(page, server)
        press(page, use.first[0])
        says(page, "all are saved")
    use.relabel()
    with use.serve() as server:
        assert [each["stage"] for each in server.review.overview()["traces"]] == ["new"]
        page.goto(server.url)
        expect(page.locator("#picked")).to_have_text("No step picked yet")
        expect(page.locator("#count")).to_contain_text("0 done")


def test_a_rating_of_an_old_label_is_not_given_to_the_new_one(page, tmp_path):
    with (use := Blind(tmp_path)).serve() as server:
        use.begin(page, server)
        use.relabel()
        use.begin(page.context.new_page(), server)
        press(page, "4")
        says(page, "Its label has changed")
        expect(page.locator("article.labelled .number")).to_have_text("2")
    assert use.stored() == [(None, None)]


def test_a_comment_on_a_saved_finding_is_saved_too(page, tmp_path):
    with (use := Logs(tmp_path)).serve() as server:
        use.begin(page, server)
        press(page, "o")
        says(page, "all are saved")
        press(page, "c w h y")
        expect(page.locator("#saved")).to_have_text("Saved")
    assert [each.note for [each] in read_labels(tmp_path).values()] == ["why"]

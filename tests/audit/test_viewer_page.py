"""The viewer in a browser, and `show`, on a scripted run and on real samples."""

import json
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import chain
import pytest
import viewing as mixed
import warmstart
from examples_release import write_examples_release
from export_samples import step, trace
from harness import generate, with_roles
from playwright.sync_api import expect
from reviewing import press, write_run
from scripted import ScriptedServer, text_of
from viewing import api, viewing
from warmstart.audit.browsing import row_index
from warmstart.core.step import SpeakerPrompt, ToolDefinition
from warmstart.core.store import Store

pytestmark = pytest.mark.slow

WARMSTART = str(Path(sys.executable).with_name("warmstart"))
MARKUP = "</script><script>window.ran = 1</script><!--<img src=x onerror='window.ran = 1'>"
DIFF = "- a list\n--- a/x.py\n+++ b/x.py\n@@ -1,2 +1,2 @@\n same\n-old line\n+new line\nDone\n- another list"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    provider = ScriptedServer(mixed.SCRIPT)
    made = generate(mixed.mixed_recipe(tmp_path_factory.mktemp("mixed"), provider))
    provider.close()
    assert made.funnel.outcomes == {"unchanged": 2, "recovered": 2, "kept": 4}
    made.requests = provider.requests
    return made


@pytest.fixture(scope="module")
def server(made):
    with viewing(made.dataset.out) as server:
        yield server


def first(server, table):
    return api(server, table)["rows"][0]["id"]


def command(*words):
    ended = subprocess.run([WARMSTART, *map(str, words)], capture_output=True, text=True, check=False)
    return ended.returncode, ended.stdout + ended.stderr


def overflows(page):
    return page.evaluate(
        """[...document.querySelectorAll("body *")]
        .filter((node) => node.checkVisibility() && !node.closest(".first, h1, #outline"))
        .filter((node) => node.getBoundingClientRect().right > innerWidth + 1).map((node) => node.className)"""
    )


def test_each_count_of_the_overview_leads_to_that_many_rows(page, server, made):
    page.goto(server.url)
    expect(page.locator(".overview h2").first).to_have_text("4 of 9 traces")
    expect(page.locator(".spent")).to_contain_text(f"{made.funnel.calls} calls")
    expect(page.locator(".source .fix").first).to_contain_text("models.injector")
    links = dict(page.locator("a.count").evaluate_all("all => all.map((a) => [a.href, a.textContent])"))
    assert len(links) > 15
    for address, count in links.items():
        page.goto(address)
        expect(page.locator(".total")).to_have_text(re.compile(f"^{count} of "))
        expect(page.locator("tbody tr")).to_have_count(int(count))
        page.go_back()
        expect(page.locator(".overview")).to_be_visible()


def test_filters_search_and_sorting_are_in_the_address_and_back_undoes_them(page, server):
    page.goto(f"{server.url}#/attempts")
    rows = page.locator("tbody tr")
    page.select_option("[name=outcome]", "kept")
    expect(rows).to_have_count(4)
    page.get_by_role("link", name="Step", exact=True).click()
    page.get_by_role("link", name="Step ↑").click()
    steps = page.locator("td[data-title=Step]")
    expect(steps).to_have_text(["1", "1", "0", "0"])
    page.get_by_role("searchbox").press_sequentially("T4")
    expect(rows).to_have_count(2)
    expect(page.get_by_role("searchbox")).to_be_focused()
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator("td[data-title=Step]")).to_have_text(["1", "0"])
    expect(other.get_by_role("searchbox")).to_have_value("T4")

    rows.first.locator("td").last.click()
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".facts")).to_contain_text("Step 0")
    for _ in range(3):
        page.go_back()
    expect(rows).to_have_count(4)
    expect(page.get_by_role("searchbox")).to_have_value("")
    page.fill("[name=min_steps]", "4")
    expect(page.locator(".absent")).to_have_text("No row meets these filters.")
    page.goto(f"{server.url}#/traces?search=print(0%20%2B%205000)")
    expect(rows).to_have_count(1)


def test_a_trace_is_a_fork_with_its_other_runs_one_click_away(page, server, made):
    shown = next(each for each in made.traces if each.when == 1)
    page.goto(f"{server.url}#/trace/{shown.id}")
    expect(page.locator(".runs > .step")).to_have_count(1)
    bad, good = page.locator(".forked.injected"), page.locator(".forked.original")
    expect(bad.locator("ins")).to_have_text(re.findall(r"\d+", shown.steps[1].text)[-1])
    expect(good.locator("del")).to_have_text(re.findall(r"\d+", shown.provenance.original.text)[-1])
    assert bad.bounding_box()["y"] == good.bounding_box()["y"]
    expect(page.locator(".branch.injected .ending")).to_contain_text(shown.final_answer)
    expect(page.locator(".branch.original .ending")).to_contain_text(f"{shown.reference_answer} in all")
    pills = ["Rollout 1: failed", "Rollout 2: failed", "The seed", "Control 1: passed", "Control 2: passed"]
    expect(page.locator(".pills a")).to_have_text(pills)
    for name in (pills[1], pills[4]):
        page.get_by_role("link", name=name).click()
        expect(page.get_by_role("link", name=name)).to_have_attribute("aria-current", "true")
    page.reload()
    expect(page.locator(".pills [aria-current]")).to_have_text([pills[1], pills[4]])
    page.go_back()
    expect(page.locator(".pills [aria-current]")).to_have_text([pills[1], pills[2]])


def test_an_attempt_shows_its_outcome_and_each_request_and_reply(page, server, made):
    page.goto(f"{server.url}#/attempt/{first(server, 'attempts?outcome=unchanged')}")
    expect(page.locator(".outcome")).to_contain_text(
        "Dropped, because the forged step was the original. It was forged twice"
    )
    expect(page.locator("article.labelled")).to_contain_text("The error was to go here")
    page.get_by_role("link", name="Requests and runs").click()
    expect(page.locator(".call .title b")).to_have_text(["The injector plans", *["The step is forged"] * 2])
    page.locator(".call .more").nth(1).click()
    expect(page.get_by_text("stage direction").first).to_be_visible()

    page.goto(f"{server.url}#/attempt/{first(server, 'attempts?outcome=recovered')}?tab=log")
    page.get_by_role("link", name="Rollout 1").click()
    expect(page.locator(".head.injected")).to_contain_text("With the bad stepRollout 1: passed")
    page.get_by_role("link", name="Its seed").click()
    expect(page.locator(".outcome")).to_contain_text("A seed")
    page.get_by_role("link", name="Attempts on this seed").click()
    expect(page.locator("td.outcome")).to_have_text(["recovered"] * 2)
    page.goto(f"{server.url}#/seed/{first(server, 'seeds?outcome=failed')}?tab=log")
    expect(page.locator(".reply")).to_contain_text(["verdict: incorrect"] * 2)


def test_every_request_that_is_on_no_tape_is_in_some_log(server, made):
    pages = [api(server, f"{kind}/{row['id']}") for kind in ("attempts", "seeds") for row in api(server, kind)["rows"]]
    logged = {call["request"][-1]["text"] for each in pages for call in each["log"] if "request" in call}
    sent = {
        text_of(body["messages"][-1]) for body in made.requests if body["model"] != "agent" or mixed.instructed(body)
    }
    assert logged == sent
    kept = next(each for each in pages if each["row"]["outcome"] == "kept")
    purposes = [
        "plan",
        "forge",
        "grade",
        "grade",
        "rollout",
        "blind",
        "check",
        "rollout",
        "grade",
        "control",
        "control",
    ]
    assert [entry["purpose"] for entry in kept["log"]] == purposes


def test_more_evidence_adds_to_the_log(serve, tmp_path):
    provider = serve(with_roles(chain.agent, chain.injector))
    for rollouts in (1, 3):
        made = generate(chain.recipe(tmp_path, provider, tasks=1, evidence={"rollouts": rollouts, "controls": 0}))
    with viewing(made.dataset.out) as server:
        log = api(server, f"traces/{made.traces[0].id}")["log"]
    assert [entry["purpose"] for entry in log] == ["plan", "forge", "rollout", "blind", "check", "rollout", "rollout"]


def test_a_changed_grader_leaves_each_run_in_the_log_once_with_its_new_result(serve, tmp_path):
    provider, own = serve(with_roles(chain.agent, chain.injector)), tmp_path / "sums" / "grade.py"
    own.parent.mkdir()
    for lenient, outcome, results in [(5000, "recovered", ["pass"]), (0, "kept", ["fail", "fail"])]:
        own.write_text(f"def grade(answer, reference, row):\n    return abs(int(answer) - 2001) <= {lenient}\n")
        keys = {"steps": [0], "attempts_per_seed": 1, "benchmark": {"grader": "grade.py:grade"}}
        made = generate(chain.recipe(tmp_path, provider, tasks=1, evidence={"rollouts": 2}, **keys))
        with viewing(made.dataset.out) as server:
            shown = api(server, f"attempts/{first(server, 'attempts')}")
        assert shown["row"]["outcome"] == outcome
        assert [entry["result"] for entry in shown["log"] if entry["purpose"] == "rollout"] == results


def test_a_reply_that_was_cut_off_is_shown_and_its_source_gets_the_right_fix(page, serve, tmp_path):
    def agent(body):
        return (
            chain.agent(body)
            if chain.position(body)[0][0] == 1000
            else {"content": "I ran on", "finish_reason": "length"}
        )

    made = generate(chain.recipe(tmp_path, serve(with_roles(agent, chain.injector)), traces=3, attempts_per_seed=1))
    assert "Mend that first" in next(text for text in made.funnel.warnings if "is short of" in text)
    with viewing(made.dataset.out) as server:
        page.goto(f"{server.url}#/seed/{first(server, 'seeds?outcome=cut_off')}?tab=log")
        expect(page.locator(".reply").first).to_contain_text("I ran onThe reply ran into the limit")
        expect(page.locator(".summary .fix")).to_contain_text("Raise the models' max_tokens")


def test_a_trace_that_left_the_data_still_opens_by_its_id(serve, tmp_path):
    provider = serve(with_roles(chain.agent, chain.injector))
    (old,) = generate(chain.recipe(tmp_path, provider, source={"tasks": ["t0"]})).traces
    made = generate(chain.recipe(tmp_path, provider, source={"tasks": ["t1"]}))
    with viewing(made.dataset.out) as server:
        assert old.id not in [row["id"] for row in api(server, "attempts")["rows"]]
        shown = api(server, f"traces/{old.id[:8]}")
    assert (shown["run"]["final_answer"], shown["row"]["mode"]) == (old.final_answer, "R.2")
    assert "earlier recipe" in shown["notes"][0]


def test_the_times_of_a_copys_files_do_not_make_it_a_run_in_progress(server, made, tmp_path):
    out = shutil.copytree(made.dataset.out, tmp_path / "out")
    next(out.glob("store/campaign/*/*.json")).touch()
    with viewing(out) as copy:
        assert api(copy, "overview") == api(server, "overview")


def test_what_is_typed_stays_while_rows_arrive(page, made):
    with viewing(made.dataset.out) as server:
        data = server.served._index.now
        data.has_texts.clear()
        page.goto(f"{server.url}#/traces")
        for number, letter in enumerate("a long search"):
            row = replace(next(iter(data.rows["traces"].values())), id=f"new-{number}")
            data.rows["traces"][row.id] = row
            page.get_by_role("searchbox").press_sequentially(letter, delay=110)
        expect(page).to_have_url(re.compile(r"search=a\+long\+search$"))
        expect(page.get_by_role("searchbox")).to_have_value("a long search")


def test_the_report_links_to_its_traces(page, tmp_path):
    made = [trace(id=f"t {n}/?", task_id=f"task-{n}") for n in range(2)]
    unsupported = made[1].provenance.model_copy(update={"controls_passed": 0})
    out = write_run(tmp_path / "out", [made[0], made[1].model_copy(update={"provenance": unsupported})])
    page.goto(warmstart.load(out).audit().report.as_uri())
    page.locator("a[href^=suspects]:visible", has_text="t 1/?").first.click()
    expect(page.locator(".summary h2")).to_have_text("Trace t 1/?")
    expect(page.locator(".forked.injected")).to_contain_text("reply-1")


def test_it_follows_a_run_that_is_going_on(page, serve, tmp_path, monkeypatch):
    monkeypatch.setattr(row_index, "POLL_SECONDS", 0.1)
    waiting, go_on, planned = threading.Event(), threading.Event(), []

    def script(body):
        if mixed.instructed(body):
            planned.append(body)
            if len(planned) > 1:
                waiting.set()
                go_on.wait(120)
        return with_roles(chain.agent, chain.injector)(body)

    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(generate, chain.recipe(tmp_path, serve(script), traces=2, concurrency=1))
        try:
            assert waiting.wait(120)
            with viewing(tmp_path / "out") as server:
                page.goto(server.url)
                expect(page.locator(".overview h2").first).to_have_text("1 of 2 traces")
                expect(page.locator(".going")).to_contain_text("1 job unfinished")
                other = page.context.new_page()
                other.goto(f"{server.url}#/traces")
                other.locator("tbody tr", has_text="unpublished").click()
                expect(other.locator(".forked ins")).to_be_visible()
                assert "Kept, as a labelled failure" in command("show", tmp_path / "out")[1]
                go_on.set()
                expect(page.locator(".overview h2").first).to_have_text("2 of 2 traces")
                expect(page.locator(".going")).to_have_count(0)
                assert {row["outcome"] for row in api(server, "traces")["rows"]} == {"published"}
        finally:
            go_on.set()
    assert run.result().stopped is None


def long_trace():
    steps = [step(("planner", "coder")[n % 2], n) for n in range(100)]
    steps[3] = steps[3].model_copy(update={"text": f"{MARKUP}\n```python\nx = 1\n```", "observation": DIFF})
    steps[90] = steps[90].model_copy(update={"observation": "a line\n" * 300 + "the needle"})
    tools = [ToolDefinition(name="search", description="Finds things", parameters="{}")]
    prompts = [SpeakerPrompt(speaker="planner", from_step=0, system="Plan with care", tools=tools)]
    made = trace(steps, 80, id=f"{MARKUP}?#%/", question="x" * 300, prompts=prompts, system="s" * 80)
    return made.model_copy(update={"provenance": made.provenance.model_copy(update={"decoy_steps": [2]})})


def test_a_run_of_100_steps(page, tmp_path):
    with viewing(write_run(tmp_path, [long_trace()])) as server:
        page.goto(f"{server.url}#/traces")
        page.locator("a.open").click()
        expect(page.locator("#outline button")).to_have_count(102)
        expect(page.locator("[data-place='2']")).to_contain_text("Decoy")
        code = page.locator("[data-place='3']")
        expect(code.locator("pre").first).to_have_text("```python\nx = 1\n```")
        expect(code.locator(".added, .removed")).to_have_text(["-old line", "+new line"])
        press(page, "l")
        expect(page.locator(".forked.injected")).to_be_in_viewport()
        page.locator("#outline button[value='89']").click()
        press(page, "j")
        expect(page).to_have_url(re.compile(r"step=90$"))  # A reload may overtake the change of address.
        page.reload()
        expect(page.locator("[data-place='90']")).to_be_in_viewport()
        expect(page.get_by_text("the needle")).to_be_hidden()
        press(page, "e s")
        expect(page.locator("dialog")).to_contain_text("Plan with caresearch Finds things")
        press(page, "Escape")
        expect(page.get_by_text("the needle")).to_be_visible()
        expect(page.locator("[data-place='90']")).to_be_in_viewport()
        assert page.evaluate("window.ran") is None


@pytest.mark.parametrize("width", [600, 375, 320])
def test_nothing_is_cut_off_in_a_narrow_window(page, server, tmp_path, width):
    page.set_viewport_size({"width": width, "height": 700})
    kept = first(server, "traces")
    for view, sign in [("overview", ".source"), ("attempts", ".rows"), (f"trace/{kept}", ".fork"), ("review", "form")]:
        page.goto(f"{server.url}#/{view}")
        page.wait_for_selector(sign)
        assert overflows(page) == []
    with viewing(write_run(tmp_path, [long_trace()])) as other:
        page.goto(f"{other.url}#/traces")
        page.locator("a.open").click()
        page.select_option(".jump", "90")
        expect(page.locator("[data-place='90']")).to_be_in_viewport()
        assert overflows(page) == []


def test_one_file_opens_with_no_server_and_asks_for_nothing(page, server, made, tmp_path):
    asked, ids = [], [made.traces[0].id[:8], first(server, "attempts?outcome=recovered")]
    page.on("request", lambda request: asked.append(request.url))
    file = tmp_path / "two.html"
    assert command("view", made.dataset.out, *ids, "--to", file)[0] == 0
    assert made.traces[1].id not in file.read_text()
    assert str(made.dataset.out) not in file.read_text()
    page.goto(file.as_uri())
    page.locator("a.open").click()
    page.get_by_role("link", name="Control 2").click()
    expect(page.locator(".branch.original .ending")).to_contain_text("in all")
    page.get_by_role("link", name="Attempts").click()
    expect(page.locator("td.outcome")).to_have_text("recovered")
    assert asked == [file.as_uri()]

    with viewing(write_run(tmp_path / "out", [long_trace()])) as other, page.expect_download() as saved:
        page.goto(f"{other.url}#/traces")
        page.get_by_role("button", name="Save as one file").click()
        saved.value.save_as(file)
    page.goto(file.as_uri())
    expect(page.locator("[data-place='3']")).to_contain_text(MARKUP)
    assert page.evaluate("window.ran") is None
    assert "Name one such as" in command("view", made.dataset.out, "--to", made.dataset.out / "manifest.json")[1]


def test_a_review_closes_the_other_views_until_it_is_done(page, made, tmp_path):
    with viewing(made.dataset.out, tmp_path) as server:
        other = page.context.new_page()
        other.goto(f"{server.url}#/traces")
        page.goto(f"{server.url}#/trace/{made.traces[0].id}")
        page.get_by_role("link", name="Review").click()
        page.fill("[name=reviewer]", "ann")
        page.fill("[name=sample]", "1")
        page.get_by_role("button", name="Start the review").click()
        expect(page.locator("body[data-stage=blind]")).to_be_visible()
        expect(other.locator("#notice")).to_contain_text("A blind review is under way")
        expect(other.locator("tbody tr")).to_have_count(0)
        page.go_back()
        page.go_back()
        expect(page.locator("#page")).to_have_text("Go on with the review")
        page.get_by_role("link", name="Go on with the review").click()
        expect(page.locator("body[data-stage=blind]")).to_be_visible()
        press(page, "j x m r Enter Enter")
        expect(page.locator("body[data-stage=revealed]")).to_be_visible()
        expect(other.locator("tbody tr")).to_have_count(4)
    expect(other.locator("#notice")).to_contain_text("The server does not answer")


def test_a_lost_store_or_shard_leaves_the_rest_in_view(made, tmp_path):
    out = shutil.copytree(made.dataset.out, tmp_path / "out")
    for key in (store := Store(out / "store")).keys("episodes"):
        store.remove("episodes", key)
    with viewing(out) as server:
        fork = api(server, f"traces/{made.traces[0].id}")
        assert fork["run"]["changes"] and "missing" in fork["notes"][0]
    (out / "data" / "train-00000.parquet").write_text("torn")
    with viewing(out) as server:
        assert "data/train-00000.parquet" in api(server, "overview")["warnings"][0]
        assert api(server, "about")["counts"] == {"traces": 0, "attempts": 8, "seeds": 5}


def test_show_takes_the_ids_of_attempts_and_seeds(server, made):
    out, dropped = made.dataset.out, first(server, "attempts?outcome=recovered")
    code, said = command("show", out, dropped[:8])
    assert code == 0
    for words in ("Dropped, because the run still passed.", "FORGED", "The injector plans", "A rollout passed"):
        assert words in said
    seed = json.loads(command("show", out, first(server, "seeds?outcome=failed"), "--json")[1])
    assert (seed["kind"], seed["run"]["final_answer"], len(seed["log"])) == ("seed", "6002 in all", 2)
    assert "The checker judges the label" in command("show", out, "--requests")[1]
    assert command("show", out, "zz")[0] == 2


def test_other_data_can_be_browsed(page, shared_data, tmp_path):
    pro = write_examples_release(shared_data, tmp_path / "pro")
    for data, marked in [(shared_data / "who-and-when", 1), (pro, 1), (next(shared_data.glob("logs/atif*")), 0)]:
        with viewing(data, tmp_path) as server:
            page.goto(server.url)
            page.locator("a.count").first.click()
            page.locator("a.open").first.click()
            expect(page.locator("article.step").first).to_be_visible()
            expect(page.locator("article.labelled")).to_have_count(marked)
            assert overflows(page) == []

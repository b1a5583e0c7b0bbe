"""Traces with images, from the benchmark's rows to each export, against a scripted provider."""

import json
import re
import shutil
from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from drawn import bar_in, chart, colour_of, load_and_export, plain, shown
from harness import asked_for, generate, generate_and_verify, instructed, with_roles, write_benchmark, write_recipe
from programs import write_system
from scripted import text_of, tool_call
from stored_files import files_in
from warmstart.core.errors import Halt, InputError
from warmstart.flows.do_job import do_job
from warmstart.flows.recipe import Recipe
from warmstart.flows.run_loop import open_run
from warmstart.flows.setup.loaded_recipe import LoadedRecipe
from warmstart.injector import prompt_images
from warmstart.injector.scheduling.jobs import SeedJob

PAPER = {"rollouts": 1, "controls": 0}


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("WARMSTART_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.mark.slow
def test_a_real_mmmu_pro_row_with_p1(tmp_path, serve, shared_data):
    def agent(body):
        misled = instructed(body) or any("a river" in text_of(message) for message in body["messages"])
        return "The map shows a river.\nFinal answer: C" if misled else "The map shows a plague.\nFinal answer: B"

    server, data = serve(with_roles(agent)), shared_data / "benchmarks" / "mmmu_pro"
    keys = {"source": {"data": str(data), "limit": 1}, "modes": ["P.1"], "steps": [0]}
    (trace,) = generate_and_verify(tmp_path, server, "mmmu_pro", "debate", **keys)
    picture = (data / "images" / "test_History_1_1.png").read_bytes()
    assert (trace.who, trace.when, trace.mode, trace.images) == ("agent_0", 0, "P.1", [picture])
    assert {body["model"] for body in server.requests} == {"agent", "injector", "checker"}
    assert all(shown(body) == [picture] for body in server.requests)
    assert load_and_export(tmp_path / "out", trace, "debate", "image")["framework"] == "debate"


@pytest.mark.slow
def test_a_chart_with_p2(tmp_path, serve):
    def agent(body):
        if "tools" not in body:
            return "The crop is a panel, and its bar is read rightly.\nVerdict: accept"
        if crops := shown(body)[1:]:
            return f"Final answer: {bar_in(crops[-1])}"
        zoom = tool_call("zoom", image=1, box=[0, 0, 100, 100])
        return {"content": "I enlarge the left panel.", "tool_calls": [zoom]}

    row = {"Question": ["How high is the left bar?"], "Answer": ["40"], "Year": ["NO"], "Question Type": "Factoid"}
    pq.write_table(pa.Table.from_pylist([row | {"Paragraph": "", "image": chart(40, 70)}]), tmp_path / "test.parquet")
    edit = json.dumps({"edits": [{"line": "[0, 0, 100, 100]", "replacement": "[100, 0, 200, 100]"}]})
    server = serve(with_roles(agent, lambda body: edit))
    keys = {"source": {"data": "test.parquet"}, "modes": ["P.2"], "forge": "edit", "sandbox": "docker"}
    (trace,) = generate_and_verify(tmp_path, server, "chartqapro", "pixelcraft", **keys)
    assert (trace.who, trace.when, trace.mode, trace.final_answer) == ("reasoner", 0, "P.2", "Final answer: 70")
    assert [step.speaker for step in trace.steps] == ["reasoner", "reasoner", "critic"]
    assert [bar_in(image) for image in shown(server.to("injector")[0])[1:]] == [40]
    assert [[bar_in(image) for image in shown(body)[1:]] for body in server.to("checker")] == [[70], [70, 40]]
    assert load_and_export(tmp_path / "out", trace, "pixelcraft", "image")["framework"] == "pixelcraft"


@pytest.mark.slow
def test_smolagents_sees_the_task_s_image_once_and_what_it_views(tmp_path, serve):
    def agent(body):
        if crops := shown(body)[1:]:
            return f"Thought: I read it.\n<code>\nfinal_answer({bar_in(crops[-1])})\n</code>"
        box = (100, 0, 200, 100) if instructed(body) else (0, 0, 100, 100)
        code = f"from PIL import Image\nprint(view_image(Image.open('chart.png').crop({box})))"
        return f"Thought: I look at the left panel.\n<code>\n{code}\n</code>"

    card = write_benchmark(tmp_path, [{"question": "How high is the left bar?", "answer": 40}], images="chart.png")
    (tmp_path / "chart.png").write_bytes(chart(40, 70))
    server, keys = serve(with_roles(agent)), {"modes": ["P.2"], "steps": [0], "evidence": PAPER, "sandbox": "docker"}
    (trace,) = generate_and_verify(tmp_path, server, card, "smolagents", **keys)
    assert [[bar_in(image) for image in step.images] for step in trace.steps] == [[70], []]
    assert {len(shown(body)) for body in server.to("agent")} == {1, 2}
    load_and_export(tmp_path / "out", trace, "smolagents", "image")


def colour_task(folder, server, **keys):
    card = write_benchmark(
        folder / "in", [{"question": "Which colour?", "answer": "red"}], images="a.png", grader="exact"
    )
    (folder / "in" / "a.png").write_bytes(plain("red"))
    system = write_system(folder / "tiny", "answer(say(showing(task()['question'], task_images())))")
    return write_recipe(folder, server, card, system, modes=["P.1"], max_terminal_share=1, **keys)


def test_it_verifies_where_the_benchmark_s_images_are_gone(tmp_path, serve):
    server = serve(with_roles(lambda body: "blue" if instructed(body) else colour_of(shown(body)[0])))
    made = generate(colour_task(tmp_path, server))
    shutil.rmtree(tmp_path / "in")
    assert (len(made.traces), made.problems()) == (1, [])


@pytest.mark.parametrize("role", ["agent", "injector", "checker"])
@pytest.mark.parametrize(("vision", "said"), [(False, "cannot see"), (None, "give it `vision: true`")])
def test_a_model_that_cannot_see_is_refused_before_any_call(tmp_path, serve, role, vision, said):
    server = serve(lambda body: "red")
    with pytest.raises(InputError, match=f"openai/{role}, the .*{said}"):
        generate(colour_task(tmp_path, server, models={role: server.model(role, vision=vision)}))
    assert server.requests == []
    assert not (tmp_path / "out").exists()


def test_a_system_that_shows_no_image_is_refused(tmp_path, serve):
    colour_task(tmp_path, server := serve(lambda body: "red"))
    with pytest.raises(InputError, match="no speaker sees"):
        generate(write_recipe(tmp_path, server, tmp_path / "in" / "benchmark.yaml", "dylan"))


SCREENS = """
    import random, struct, zlib

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    def screen(state):
        dice = random.Random(state)
        rows = b"".join(b"\\0" + dice.randbytes(256) for _ in range(160))
        head = chunk(b"IHDR", struct.pack(">IIBBBBB", 256, 160, 8, 0, 0, 0, 0))
        return data_url(b"\\x89PNG\\r\\n\\x1a\\n" + head + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b""))

    total, messages = 0, []
    for number in range(30):
        messages.append({"role": "user", "content": showing(f"Screen {number}", [screen(f"{number} {total}")])})
        messages.append({"role": "assistant", "content": (said := chat("agent", messages))})
        total += int(said.split()[-1])
        note("agent", observation="", images=[screen(f"{number + 1} {total}")])
    answer(str(total))
"""


@pytest.mark.slow
def test_thirty_screens_are_stored_once_and_few_are_shown(tmp_path, serve, monkeypatch):
    def agent(body):
        return f"Click {re.search(r'Slips by (.+)[.]', text_of(body['messages'][-1]))[1] if instructed(body) else 1}"

    def stored(folder=""):
        files = [data for name, data in files_in(tmp_path / "out" / "store").items() if f"{folder}/" in f"{name}/"]
        return sum(map(len, files)), [data for data in files if data.startswith(b"\x89PNG")]

    slips = count(2)
    server = serve(
        with_roles(agent, lambda body: json.dumps({"error": f"Slips by {next(slips)}.", "wrong_answer": ""}))
    )
    card = write_benchmark(tmp_path, [{"question": "Click on.", "answer": 30}], family="gui")
    system = write_system(tmp_path / "tiny", SCREENS, export_as="gemini")
    keys = {"modes": ["P.1"], "steps": [27], "evidence": PAPER, "traces": 10, "attempts_per_seed": 10}
    recipe = write_recipe(tmp_path, server, card, system, **keys)
    loaded = LoadedRecipe(Recipe.load(recipe))
    with open_run(loaded) as run:
        run.drive(lambda job, done: done(do_job(loaded, job) if isinstance(job, SeedJob) else Halt("Seeds only.")))
    seed_bytes, seed_images = stored()
    assert len(seed_images) == 31
    assert seed_bytes <= 1.5 * sum(map(len, seed_images))

    monkeypatch.setattr(prompt_images, "MOST_IMAGES", 4)
    traces = generate(recipe).traces
    all_bytes, all_images = stored()
    new = {image for trace in traces for step in trace.steps for image in step.images} - set(seed_images)
    assert ([trace.modality for trace in traces], len(new)) == (["gui"] * 10, 30)
    assert sorted(all_images) == sorted([*seed_images, *new])
    # The logs hold the text of the injector's and the checker's prompts, whose size has nothing to do with the images.
    log_bytes, _ = stored("logs")
    assert all_bytes - seed_bytes - log_bytes <= 1.5 * sum(map(len, new))
    assert log_bytes < 0.25 * sum(map(len, new))
    print(f"seed: {seed_bytes} bytes for {sum(map(len, seed_images))} of images")
    print(f"attempts: {all_bytes - seed_bytes} bytes, {log_bytes} in logs, for {sum(map(len, new))} of new images")

    # The screen that step 27 was looking at comes first, and then what each version of the step led to.
    before = [step.images[0] for step in traces[0].steps[24:27]]
    assert all({*before[1:]} <= {*shown(body)} and len(shown(body)) == 4 for body in server.to("injector"))
    assert {tuple(shown(body)[:3]) for body in server.to("checker") if asked_for(body) == "check"} == {
        (*before[1:], trace.steps[27].images[0]) for trace in traces
    }

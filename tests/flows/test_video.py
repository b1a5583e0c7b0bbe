"""The video systems on a video that the test draws, in LVBench's layout."""

import base64
import json

import pytest
from drawn import colour_of, load_and_export, shown, write_video
from harness import generate, generate_and_verify, instructed, with_roles, write_benchmark, write_recipe
from scripted import text_of, tool_call
from stored_files import files_in
from warmstart.agents.tools.frames import read_frames
from warmstart.core.errors import InputError
from warmstart.models.reply import Refused

QUESTION = "What colour is the screen in the second minute?\n(A) red\n(B) green\n(C) blue\n(D) white"
KEYS = {"source": {"data": "lvbench"}, "modes": ["P.1"], "evidence": {"rollouts": 1, "controls": 1}}


@pytest.fixture
def video(tmp_path):
    (folder := tmp_path / "lvbench").mkdir()
    rows = [{"key": key, "qa": [{"uid": key, "question": QUESTION, "answer": "B"}]} for key in ("absent", "film")]
    (folder / "video_info.meta.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return write_video(folder / "film.mp4", ["red", "green", "blue"], 60)


def test_eva_with_p1(tmp_path, serve, video):
    def agent(body):
        if not (frames := shown(body)):
            return {
                "content": "I look.",
                "tool_calls": [tool_call("frame_select", start_time=60, end_time=120, nframes=3)],
            }
        return f"Final answer: {'blue' if instructed(body) else colour_of(frames[0])}"

    server = serve(with_roles(agent))
    (trace,) = generate_and_verify(tmp_path, server, "lvbench", "eva", max_terminal_share=1, **KEYS)
    assert (trace.modality, trace.when, trace.steps[0].frame_times) == ("video", 1, [70, 90, 110])
    assert "the video at 90.0 s" in text_of(server.to("injector")[0]["messages"][0])
    row = load_and_export(tmp_path / "out", trace, "eva", "video")
    frames = json.loads(row["trajectory"])[3]["frames"]
    assert [frame["time_s"] for frame in frames] == [70, 90, 110]
    assert colour_of((tmp_path / "whowhen-pro" / "video_assets" / "eva" / frames[0]["path"]).read_bytes()) == "green"
    stored = b"".join(files_in(tmp_path / "out" / "store").values())
    assert stored.count(trace.steps[0].images[0]) == 1
    assert base64.b64encode(trace.steps[0].images[0])[:60] not in stored and b"ftyp" not in stored


def test_dvd_with_p1_and_an_orchestrator_that_cannot_see(tmp_path, serve, video):
    def agent(body):
        if frames := shown(body):
            return f"It is {'blue' if instructed(body) else colour_of(frames[0])}"
        last = text_of(body["messages"][-1])
        if last.startswith("It is"):
            return f"Final answer: {last.split()[-1]}"
        ranges = [[70, 110]] if last.startswith("Error") else [[700, 1100]]
        return {
            "content": "Look.",
            "tool_calls": [tool_call("frame_inspect_tool", question="Hue?", time_ranges=ranges)],
        }

    server = serve(with_roles(agent))
    models = {"speakers": {"orchestrator": server.model("text", vision=False)}}
    (trace,) = generate_and_verify(tmp_path, server, "lvbench", "dvd", models=models, **KEYS)
    assert (trace.who, trace.when, trace.final_answer) == ("frame_inspect_agent", 2, "Final answer: blue")
    assert trace.steps[0].observation == "Error: a start must be a number from 0 to 180."
    assert [len(step.frame_times) for step in trace.steps] == [0, 0, 24, 0]
    video.unlink()
    assert load_and_export(tmp_path / "out", trace, "dvd", "video")["framework"] == "dvd"


def test_a_video_and_a_system_that_reads_frames_go_together(tmp_path, serve, video):
    server = serve(lambda body: "B")
    with pytest.raises(InputError, match="the system reads no frames"):
        generate(write_recipe(tmp_path, server, "lvbench", "debate", **KEYS))
    with pytest.raises(InputError, match="a task has no `video`"):
        generate(write_recipe(tmp_path, server, write_benchmark(tmp_path, [{"question": "?", "answer": 1}]), "eva"))
    assert server.requests == []


def test_each_time_gives_the_frame_that_is_then_on_screen(video):
    result, images = read_frames(video, {"times": [180, 0, 59.9, 60, 125.5], "side": 32})
    assert result == {"duration": 180, "times": [179, 0, 59, 60, 125]}
    assert [colour_of(image) for image in images] == ["blue", "red", "red", "green", "blue"]
    for times in ([181], [-1], ["soon"], [0] * 33):
        result, images = read_frames(video, {"times": times})
        assert (list(result), images) == (["error"], [])


def test_frames_are_found_by_seeking(video, monkeypatch):
    from warmstart.agents.tools import frames

    class Counting:
        def __init__(self, container):
            self.seek, self._container = container.seek, container

        def decode(self, stream):
            for frame in self._container.decode(stream):
                decoded.append(frame.time)
                yield frame

    decoded, real = [], frames._shown_at
    monkeypatch.setattr(frames, "_shown_at", lambda container, *rest: real(Counting(container), *rest))
    read_frames(video, {"times": [175]})
    assert 175 in decoded and len(decoded) <= 11


def test_a_damaged_or_missing_video_is_no_observation(video):
    video.write_bytes(video.read_bytes()[:200])
    with pytest.raises(Refused, match=r"film\.mp4"):
        read_frames(video, {"times": [1]})
    video.unlink()
    with pytest.raises(InputError, match="Put it back"):
        read_frames(video, {"times": [1]})

"""A screenshot is one object in memory and one blob on disk, however many requests and runs repeat it."""

import json
import weakref
from collections import Counter

import pytest
from drawn import plain
from programs import make_system, play, reply
from warmstart.agents import image_limits
from warmstart.agents.episode import Call, CallKey, EnvironmentReport, Episode, StepNote, StoredEpisode
from warmstart.agents.gateway import anthropic_messages, chat_completions, openai_responses
from warmstart.agents.steps import steps_of
from warmstart.agents.tape import Tape, TapePlayer
from warmstart.core.records import digest
from warmstart.core.store import DamagedFile, Store
from warmstart.models import shared_images
from warmstart.models.image_parts import data_url, image_part, urls_in
from warmstart.models.job_log import collecting, log_call
from warmstart.models.shared_images import once_per_image, shared

SCREENS = [plain(colour) for colour in ("red", "green", "blue")]
AGENT = f"""
messages = []
for url in {[*map(data_url, SCREENS)]}:
    messages.append({{"role": "user", "content": showing("The screen", [url])}})
    messages.append({{"role": "assistant", "content": chat("agent", messages)}})
    note("agent", images=[url])
answer("done")
"""


@pytest.fixture(autouse=True)
def empty_table(monkeypatch):
    monkeypatch.setattr(shared_images, "_TABLE", shared_images._Table())


def urls_of(episode):
    asked = [url for call in episode.calls for message in call.request["messages"] for url in urls_in(message)]
    noted = [url for call in episode.calls for url in call.note.images or ()]
    return asked + noted + (episode.report.images if episode.report else [])


def looking_at(image):
    """An episode that sends one message twice."""
    messages = [{"role": "user", "content": [image_part(image)]} for _ in range(2)]
    call = Call(key=CallKey("agent", "", 0), request={"messages": messages}, reply=reply("Click."), after=0)
    return Episode(calls=[call], answer="done", termination="answered")


def test_a_seed_and_its_rollout_hold_and_store_each_screenshot_once(tmp_path, process, monkeypatch):
    checked, store, system = [], Store(tmp_path / "store"), make_system(tmp_path, AGENT)
    monkeypatch.setattr(image_limits, "check", checked.append)
    report = EnvironmentReport(success=True, images=[data_url(SCREENS[-1])])
    seed = play(system, process, lambda ask: reply("Click.")).model_copy(update={"report": report})
    loaded = StoredEpisode.pack(seed, store).unpack(store)
    rollout = play(system, process, lambda ask: reply("Type."), Tape.cut(loaded, 1, reply("Slip.")))
    episodes = [seed, loaded, rollout, StoredEpisode.pack(rollout, store).unpack(store)]
    with collecting():
        log_call(store, "check", "model", rollout.calls[-1].request, None, None)

    assert loaded == seed
    assert Counter(checked) == Counter(SCREENS)
    urls = [url for episode in episodes for url in urls_of(episode)]
    assert (len(urls), len({*map(id, urls)})) == (38, 3)
    images = [image for episode in episodes for step in steps_of(episode, system) for image in step.images]
    assert (images, len({*map(id, images)})) == (SCREENS * 4, 3)
    for episode in (seed, loaded):
        assert len({id(call.request["messages"][0]["content"][0]["text"]) for call in episode.calls}) == 1
    files = [path.read_bytes() for path in store.root.rglob("*") if path.is_file()]
    assert Counter(data for data in files if b"\x89PNG" in data or b"base64" in data) == Counter(SCREENS)


def test_each_api_and_a_wrong_media_type_give_the_same_object():
    url = shared(data_url(SCREENS[0]))
    source = {"type": "base64", "media_type": "image/png", "data": url.partition(",")[2]}
    for api, field, part in (
        (chat_completions, "messages", {"type": "image_url", "image_url": {"url": url.replace("png", "gif", 1)}}),
        (openai_responses, "input", {"type": "input_image", "image_url": url}),
        (anthropic_messages, "messages", {"type": "image", "source": source}),
    ):
        request = api.read(json.loads(json.dumps({field: [{"role": "user", "content": [part]}]})))
        assert urls_in(request["messages"][0])[0] is url


def test_an_image_that_is_in_memory_is_still_checked_and_its_lost_file_still_shows(tmp_path):
    episode, store = looking_at(b"\x89PNG and no more"), Store(tmp_path)
    stored = StoredEpisode.pack(episode, store)
    for _ in range(2):
        with pytest.raises(ValueError, match="must be PNG"):
            StepNote(images=urls_of(episode))
    next(path for path in tmp_path.glob("blobs/*/*") if path.read_bytes().startswith(b"\x89PNG")).unlink()
    with pytest.raises(DamagedFile):
        stored.unpack(store)


def test_equal_messages_stay_apart_since_quirks_edit_them(tmp_path):
    store = Store(tmp_path)
    first, second = StoredEpisode.pack(looking_at(SCREENS[0]), store).unpack(store).calls[0].request["messages"]
    first["content"][0]["cache_control"] = {"type": "ephemeral"}
    assert second == {"role": "user", "content": [image_part(SCREENS[0])]}


def test_an_image_is_let_go_with_its_last_user_and_no_sooner():
    class Result:
        pass

    itself, worked_out = once_per_image(lambda url: url), once_per_image(lambda url: Result())
    kept = itself(data_url(SCREENS[0]))
    results = [weakref.ref(worked_out(itself(data_url(SCREENS[1] + bytes(n))))) for n in range(50)]
    assert [result() for result in results[:-2]] == [None] * 48
    assert shared(data_url(SCREENS[0])) is kept


def test_a_request_with_images_keeps_the_key_that_it_always_had():
    parts = [*map(image_part, SCREENS * 2), {"type": "text", "text": 'data:image/png;base64,"é\n'}]
    request = {"stop": data_url(SCREENS[1]), "messages": [{"role": "user", "content": parts}], "temperature": 1.0}
    assert TapePlayer(Tape(), lambda value: value).ask("agent", request).key.request == digest(request)

"""Images at the gateway, in notes and in the price of a call."""

import json

import pytest
from drawn import encoded, plain
from PIL import Image
from programs import PROBLEM, make_system, play, reply
from warmstart.agents import image_limits
from warmstart.agents.episode import StoredEpisode
from warmstart.agents.gateway.routes import BadRequest, route
from warmstart.agents.replay import replay
from warmstart.agents.steps import steps_of
from warmstart.agents.system import System, SystemCard
from warmstart.agents.tape import Drift
from warmstart.core.store import Store
from warmstart.models.image_parts import data_url, image_part, urls_in
from warmstart.models.providers.provider import Provider
from warmstart.models.settings import ModelSettings
from warmstart.sandbox.guest_frames import Request


def send(path, body):
    request = Request.model_construct(id=0, method="POST", path=path, body=json.dumps(body).encode())
    return route(request, System(SystemCard(name="tiny", command=["x"]), {}))


def asking(image):
    return {"messages": [{"role": "user", "content": [image_part(image)]}]}


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: plain() + bytes(image_limits.MAX_BYTES), "the limit is 3,750,000"),
        (lambda: encoded(Image.new("1", (8001, 1))), "8001x1"),
        (lambda: encoded(Image.new("1", (4001, 4000))), "4001x4000"),
        (lambda: b"\x89PNG and no more", "must be PNG"),
    ],
)
def test_the_gateway_refuses_an_image_over_the_limits(make, said):
    for path, body in (("/v1/chat/completions", asking(make())), ("/step", {"images": [data_url(make())]})):
        with pytest.raises(BadRequest, match=said):
            send(path, body)


def test_a_wrong_media_type_is_corrected():
    url = data_url(plain(format="JPEG"))
    part = {"type": "image_url", "image_url": {"url": url.replace("image/jpeg", "image/png")}}
    called = send("/v1/chat/completions", {"messages": [{"role": "user", "content": [part]}]})
    assert urls_in(called.request["messages"][0]) == [url]


def test_a_note_needs_a_time_for_each_frame():
    with pytest.raises(BadRequest, match="one time for each"):
        send("/step", {"images": [data_url(plain())], "frame_times": [1, 2]})


def test_a_noted_image_is_stored_as_bytes_and_must_replay(tmp_path, process):
    source = "say('?'); note('agent', images=[{!r}], frame_times=[2.5]); answer('42')"
    system, other = (make_system(tmp_path, source.format(data_url(plain(each)))) for each in ("red", "blue"))
    episode, store = play(system, process, lambda ask: reply("I look.")), Store(tmp_path / "store")
    assert [(step.images, step.frame_times) for step in steps_of(episode, system)] == [([plain("red")], [2.5])]
    assert StoredEpisode.pack(episode, store).unpack(store) == episode
    assert plain("red") in [path.read_bytes() for path in store.root.glob("blobs/*/*")]
    with pytest.raises(Drift, match="images"):
        replay(other, PROBLEM, episode, process)


def test_an_image_s_worst_case_goes_by_its_pixels():
    def tokens(image, model="openai/own"):
        settings = ModelSettings(model=model, api_base="http://127.0.0.1:1", price={"input": 1e6, "output": 0})
        return Provider(settings).worst_case(asking(image), 1)

    assert tokens(plain() + bytes(1_000_000)) == tokens(plain()) < 4000
    # Anthropic's rule is a token for each 750 pixels.
    assert tokens(encoded(Image.new("1", (3000, 3000)))) > 3000 * 3000 / 750
    assert tokens(plain(), "gpt-4o-mini") > 2833 + 5667


def test_litellm_knows_which_models_see():
    def sees(model, **keys):
        return Provider(ModelSettings(model=model, api_base="http://127.0.0.1:1", **keys)).sees

    assert [sees("gpt-5.4"), sees("openai/own"), sees("openai/own", vision=True)] == [True, None, True]
    assert not sees("groq/openai/gpt-oss-120b")

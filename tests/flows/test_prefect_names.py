"""The parts of Prefect that its docs do not offer. When this passes on a newer Prefect, its bound may be raised."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from warmstart.flows.prefect.temporary_server import is_watched, prefect_api


@pytest.mark.slow
def test_the_temporary_server_answers_all_who_have_its_password_and_is_sent_no_events(monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    with prefect_api():
        import httpx
        from prefect import get_client, settings
        from prefect.events.clients import NullEventsClient
        from prefect.events.worker import EventsWorker

        url = settings.get_current_settings().api.url
        assert url.startswith("http://127.0.0.1:")
        with get_client(sync_client=True) as client:
            assert client.read_flow_runs() == []
        assert httpx.post(f"{url}/flow_runs/filter", trust_env=False).status_code == 401
        assert EventsWorker.instance().client_type is NullEventsClient
        assert not is_watched()

        # Subflows start together. One that was refused would hold its jobs back for seconds.
        auth = tuple(settings.get_current_settings().api.auth_string.get_secret_value().split(":"))
        with httpx.Client(base_url=url, auth=auth, trust_env=False, timeout=60) as http, ThreadPoolExecutor(16) as pool:
            run = {"flow_id": http.post("/flows/", json={"name": "inject"}).json()["id"], "state": {"type": "PENDING"}}
            assert set(pool.map(lambda _: http.post("/flow_runs/", json=run).status_code, range(32))) == {201}
    assert is_watched()
    assert settings.get_current_settings().api.url is None

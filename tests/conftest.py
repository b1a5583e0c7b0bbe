import shutil
import signal
from pathlib import Path

import pytest
from scripted import ScriptedServer
from warmstart.sandbox.choose_engine import make_sandbox

pytest.register_assert_rewrite("release.kit")

DATA = Path(__file__).parents[2] / "shared" / "data"

# A shell starts a background job with Ctrl-C ignored, and children inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def shared_data():
    """Real samples of benchmarks and traces, which lie beside the checkout and are never committed."""
    if not DATA.is_dir():
        pytest.skip("the real samples in ../shared/data are absent")
    return DATA


@pytest.fixture
def serve():
    """Start a scripted provider: `serve(script)`."""
    servers = []

    def start(script):
        servers.append(ScriptedServer(script))
        return servers[-1]

    yield start
    for server in servers:
        server.close()
        assert not [error for error in server.errors if "BrokenPipe" not in error and "ConnectionReset" not in error]


@pytest.fixture(scope="module")
def browser():
    """Not for the session, since Playwright keeps an event loop running in the thread that other tests share."""
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no `chromium` on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A tab with storage of its own. An error of a script, here or in `page.context.new_page()`, fails the test."""
    with browser.new_context() as context:
        errors = []
        context.on("weberror", lambda event: errors.append(event.error))
        context.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
        yield context.new_page()
    assert errors == []


@pytest.fixture(scope="session")
def process():
    return make_sandbox("process")


@pytest.fixture(scope="session")
def docker():
    """Fails, and does not skip, where there is no engine."""
    return make_sandbox("docker")


@pytest.fixture(params=["process", pytest.param("docker", marks=pytest.mark.slow)])
def sandbox(request):
    return request.getfixturevalue(request.param)

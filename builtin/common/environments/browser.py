"""Chromium as an environment, held still so that the same actions give the same pixels.

Its clock moves one second for each action and stands otherwise, and its randomness is seeded.
"""

# pyright: reportMissingImports=false
import base64
import shutil
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from browser_tree import outline
from playwright.sync_api import Error, Route, sync_playwright
from serve import Json

EPOCH = 1_767_268_800
TICK_MS = 1000
POLL_MS = 25
PATIENCE = 200
"""Polls without news after which a request that never ends is left behind."""

FLAGS = [
    "--disable-gpu",
    "--disable-lcd-text",
    "--disable-partial-raster",
    "--disable-skia-runtime-opts",
    "--disable-smooth-scrolling",
    "--disable-checker-imaging",
    "--font-render-hinting=none",
    "--disable-site-isolation-trials",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
PRELUDE = """(() => {
  let state = 1;
  Math.random = () => (state = state * 48271 % 2147483647) / 2147483647;
  crypto.getRandomValues = array => {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    bytes.forEach((_, n) => bytes[n] = Math.random() * 256);
    return array;
  };
  window.open = url => { if (url) location.href = url; return null; };
  for (const kind of ["click", "submit"]) {
    addEventListener(kind, event => event.target.closest?.("[target=_blank]")?.removeAttribute("target"), true);
  }
})()"""
CHOOSE = """([x, y, label]) => {
  const list = document.elementFromPoint(x, y)?.closest("select");
  const option = list && [...list.options].find(each => each.label.trim() === label.trim());
  if (!option) return false;
  option.selected = true;
  for (const kind of ["input", "change"]) list.dispatchEvent(new Event(kind, {bubbles: true}));
  return true;
}"""

# A turn of the wheel lands some frames later, so a screenshot might or might not show it.
SCROLL = """([x, y, left, top]) => {
  for (let box = document.elementFromPoint(x, y); box; box = box.parentElement) {
    const before = [box.scrollLeft, box.scrollTop].join();
    if (/auto|scroll/.test(getComputedStyle(box).overflow)) box.scrollBy({left, top, behavior: "instant"});
    if ([box.scrollLeft, box.scrollTop].join() !== before) return;
  }
  scrollBy({left, top, behavior: "instant"});
}"""


class Browser:
    """One tab. Every request that it makes goes to `route`."""

    def __init__(self, size: tuple[int, int], scale: int, route: Callable[[Route], None], *, roams: bool) -> None:
        self.size, self.roams = size, roams
        shell = shutil.which("chromium-headless-shell")
        if shell is None:
            raise SystemExit("chromium-headless-shell is not on the path. Install it, or use `sandbox: docker`.")
        chromium = sync_playwright().start().chromium.launch(executable_path=shell, args=FLAGS, timeout=0)
        context = chromium.new_context(
            viewport={"width": size[0], "height": size[1]},
            device_scale_factor=scale,
            locale="en-US",
            timezone_id="UTC",
            reduced_motion="reduce",
            service_workers="block",
            accept_downloads=False,
        )
        context.set_default_timeout(0)  # The host keeps the time.
        context.clock.pause_at(EPOCH)
        context.add_init_script(PRELUDE)
        context.route("**/*", route)
        self.page = context.new_page()
        self.elements: list[int] = []
        self.busy: set[str] = set()
        self.news = 0
        # Playwright hears of a request only once it is routed. The protocol tells of it at once.
        self.protocol = context.new_cdp_session(self.page)
        self._track("requestId", "Network.requestWillBeSent", "Network.loadingFinished", "Network.loadingFailed")
        self._track("frameId", "Page.frameScheduledNavigation", "Page.frameClearedScheduledNavigation")
        self._track("frameId", "Page.frameStartedLoading", "Page.frameStoppedLoading")
        self.protocol.send("Network.enable")
        self.protocol.send("Page.enable")

    def open(self, url: str) -> None:
        self.page.goto(url, wait_until="commit")
        self.settle()

    def settle(self) -> None:
        self._wait_for_network()
        with suppress(Error):  # A timer of the page's may throw, or leave the page.
            self.page.clock.run_for(TICK_MS)
        self._wait_for_network()

    def observe(self, body: Json) -> Json:
        if body.get("view") == "tree":
            tree, self.elements = outline(self.protocol.send("Accessibility.getFullAXTree")["nodes"])
            return {"url": self.page.url, "tree": tree}
        return {"url": self.page.url, "screenshot": self.screenshot()}

    def screenshot(self) -> str:
        image = self.page.screenshot(animations="disabled", caret="hide")
        return f"data:image/png;base64,{base64.b64encode(image).decode()}"

    def act(self, body: Json) -> Json:
        """A bad action is the agent's to hear of. A dead browser raises, here or at the next look."""
        problem = None
        try:
            self._do(body["name"], body["arguments"])
        except ValueError as error:
            problem = str(error)
        except Error as error:
            problem = error.message.splitlines()[0].partition(": ")[2]
        self.settle()
        return {"error": problem}

    def _do(self, name: str, arguments: list[Any]) -> None:
        page = self.page
        match name, arguments:
            case "click", [*place]:
                page.mouse.click(*self._point(place))
            case "right_click" | "middle_click", [*place]:
                page.mouse.click(*self._point(place), button="right" if name == "right_click" else "middle")
            case "double_click", [*place]:
                page.mouse.dblclick(*self._point(place))
            case "drag", [_, _, _, _, *rest] if len(rest) % 2 == 0:
                first, *path = [self._point(arguments[at : at + 2]) for at in range(0, len(arguments), 2)]
                page.mouse.move(*first)
                page.mouse.down()
                for place in path:
                    page.mouse.move(*place, steps=2)
                page.mouse.up()
            case "hover", [*place]:
                page.mouse.move(*self._point(place))
            case "fill", [*place, str(text)]:
                page.mouse.click(*self._point(place))
                if page.evaluate("document.activeElement?.matches(':read-write')"):
                    page.keyboard.press("ControlOrMeta+a")
                    page.keyboard.press("Delete")
                page.keyboard.type(text)
            case "select", [*place, str(label)]:
                if not page.evaluate(CHOOSE, [*self._point(place), label]):
                    raise ValueError(f"there is no list with the option {label!r} at that place.")
            case "type", [str(text)]:
                page.keyboard.type(text)
            case "press", [str(key)]:
                page.keyboard.press(key)
            case "scroll", ["up" | "down" as way]:
                page.evaluate(
                    "top => scrollBy({top, behavior: 'instant'})", self.size[1] * (0.8 if way == "down" else -0.8)
                )
            case "scroll", [x, y, int() | float() as right, int() | float() as down]:
                page.evaluate(SCROLL, [*self._point([x, y]), right, down])
            case "wait", []:
                pass
            case "goto" | "back", _ if not self.roams:
                raise ValueError("this task is done on the one page.")
            case "goto", [str(url)] if url.startswith(("http://", "https://")):
                page.goto(url, wait_until="commit")
            case "back", []:
                page.go_back(wait_until="commit")
            case _:
                raise ValueError(f"there is no action {name} with those arguments.")

    def _point(self, place: list[Any]) -> tuple[float, float]:
        """An element's number in the last tree, or x and y in thousandths of the screen."""
        match place:
            case [int(number)] if 1 <= number <= len(self.elements):
                node = {"backendNodeId": self.elements[number - 1]}
                self.protocol.send("DOM.scrollIntoViewIfNeeded", node)
                if not (quads := self.protocol.send("DOM.getContentQuads", node)["quads"]):
                    raise ValueError(f"element {number} is not shown.")
                return sum(quads[0][::2]) / 4, sum(quads[0][1::2]) / 4
            case [int() | float() as x, int() | float() as y] if 0 <= x < 1000 and 0 <= y < 1000:
                return x * self.size[0] / 1000, y * self.size[1] / 1000
        raise ValueError(f"{place} is no place on the page.")

    def _track(self, field: str, start: str, *ends: str) -> None:
        def hear(change: Callable[[str], None]) -> Callable[[Json], None]:
            def heard(event: Json) -> None:
                self.news += 1
                change(f"{start} {event[field]}")

            return heard

        self.protocol.on(start, hear(self.busy.add))
        for end in ends:
            self.protocol.on(end, hear(self.busy.discard))

    def _wait_for_network(self) -> None:
        quiet = 0
        while quiet < (PATIENCE if self.busy else 2):
            before = self.news
            self.page.wait_for_timeout(POLL_MS)
            with suppress(Error):  # The page answers only after it has told of all that it has begun.
                self.page.evaluate("0")
            quiet = quiet + 1 if self.news == before else 0
        self.busy.clear()

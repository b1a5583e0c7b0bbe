"""`run`: one episode of a system, served from a tape and then live. Seeds, rollouts, controls and replays use it."""

import re
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace

from ..core.errors import Halt, Unavailable
from ..core.records import digest
from ..models.reply import CutOff, Refused, Reply
from ..models.spend.waiting_line import HELD_UP
from ..sandbox.connection import GuestConnection, Response
from ..sandbox.guest_frames import Exit, Request
from ..sandbox.program import Limits, Sandbox
from ..sandbox.warm_pool import launched
from .containers.container_run import entered, run_tests
from .containers.core_share import CoreShare
from .containers.task_container import TaskContainer
from .environment import (
    NO_ENVIRONMENT,
    EnvironmentBroken,
    RunningEnvironment,
    TaskEnvironment,
    is_for_environment,
    start_environment,
)
from .episode import GRADED, CallKey, Episode, Termination
from .gateway.chat_completions import with_provider_fields
from .gateway.routes import BadRequest, NoteRequest, TapedRequest, route
from .problem import Problem
from .replay_rules import ReplayRules
from .steps import FORCED_ANSWER
from .system import System
from .tape import Drift, PendingCall, Tape, TapePlayer
from .tools.browser_pages import EpisodePages, LoadPage

Live = Callable[[PendingCall], Reply]
"""Answers a call that is not on the tape."""

MAX_IN_FLIGHT = 32
CALLS_PER_STEP = 20
"""Hidden speakers and outside tools are not steps, and must not be called without end."""

_STOPPED_WAITING = "it stopped waiting for a reply. Give its client a longer timeout."
_TOGETHER = re.compile(r"[?&]together=(\d{1,9})(?:&|$)")


def run(
    system: System,
    problem: Problem,
    tape: Tape,
    sandbox: Sandbox,
    live: Live | None,
    *,
    limits: Limits,
    cancelled: threading.Event | None = None,
    task_environment: TaskEnvironment | TaskContainer | None = None,
    load: LoadPage | None = None,
    gave_up_at: int = -1,
) -> Episode:
    """Run the system from fresh state, serving the tape's replies and then `live`'s.

    The task's environment or container starts fresh too, and executes every action, replayed or not. `load` fetches
    the pages that are not on the tape.
    Whatever the agent does is an Episode. What the provider or the sandbox does to us is raised.
    A program that stops waiting while its call is held up by a rate limit is run again, and the journal then has the
    reply. `gave_up_at` is how many replies it had by then.
    """
    rules = tape.rules or ReplayRules.starting_now().for_problem(problem)
    program = system.program(problem, rules)
    player = TapePlayer(tape, system.masking(rules))
    if rules.added_volatile or system.added_volatile:
        player.match_anew()
    pages = EpisodePages(tape.pages, load, lambda: player.playing)
    environment = core = None
    with ExitStack() as stack:
        if isinstance(task_environment, TaskEnvironment):
            starting = start_environment(task_environment, sandbox, limits, pages.serve, rules, cancelled)
            environment = stack.enter_context(starting)
        if isinstance(task_environment, TaskContainer):
            guest = stack.enter_context(entered(task_environment, program.runtime, sandbox, limits))
            core = stack.enter_context(CoreShare(guest, cancelled))
            guest.start(replace(program, user=task_environment.user))
        else:
            guest = stack.enter_context(launched(sandbox, program, limits, cancelled))
        session = _Session(system, player, guest, live, limits, environment, pages, core, rules)
        episode = session.play(cancelled)
        if isinstance(task_environment, TaskContainer) and episode.termination in GRADED:
            ending = {"termination": "answered", "detail": ""} if episode.termination == "no_answer" else {}
            report = run_tests(guest, task_environment, rules, cancelled)  # What it left is its answer.
            episode = episode.model_copy(update={"report": report, **ending})
        if environment and episode.termination in GRADED:
            episode = _with_report(episode, environment, cancelled)
    if session.held_up and episode.detail == _STOPPED_WAITING:
        if len(episode.calls) <= gave_up_at:
            raise Unavailable(f"The agent's calls wait for a rate limit, and {_STOPPED_WAITING}")
        same = {"limits": limits, "cancelled": cancelled, "task_environment": task_environment, "load": load}
        return run(system, problem, tape, sandbox, live, **same, gave_up_at=len(episode.calls))
    rules = rules.model_copy(update={"added_volatile": system.added_volatile})
    return episode.model_copy(update={"pages": dict(pages.loaded), "rules": rules})


def _with_report(episode: Episode, environment: RunningEnvironment, cancelled: threading.Event | None) -> Episode:
    try:
        report = environment.report(episode.answer, cancelled)
        untouched = report is not None and not (report.success or environment.touched)
        return episode.model_copy(update={"report": report, "untouched": untouched})
    except EnvironmentBroken as broken:
        return episode.model_copy(update={"termination": broken.termination, "detail": str(broken)})


class _Ended(Exception):
    def __init__(self, termination: Termination, detail: str) -> None:
        self.termination: Termination = termination
        self.detail = detail


@dataclass(frozen=True)
class _Answered:
    pending: PendingCall
    result: Reply | Exception


@dataclass(frozen=True)
class _Acted:
    request: Request
    response: Response


class _Session:
    """One loop over the guest's requests and the live replies. Only live calls run in other threads."""

    def __init__(
        self,
        system: System,
        player: TapePlayer,
        guest: GuestConnection,
        live: Live | None,
        limits: Limits,
        environment: RunningEnvironment | None,
        pages: EpisodePages,
        core: CoreShare | None,
        rules: ReplayRules,
    ) -> None:
        self.environment, self.pages, self.core, self.rules = environment, pages, core, rules
        self.system, self.player, self.guest, self.live, self.limits = system, player, guest, live, limits
        self.waiting: dict[CallKey, tuple[Request, TapedRequest]] = {}
        self.gathering: list[Request] = []
        self.in_flight: set[CallKey] = set()
        self.seconds = 0.0
        self.stalled = 0.0
        self.held_up = False
        self.looked = time.monotonic()

    def play(self, cancelled: threading.Event | None) -> Episode:
        try:
            while not (cancelled and cancelled.is_set()):
                event = self._next_event()
                if isinstance(event, Exit):
                    return self._episode(event, *self._ending(event))
                self._handle(event)
            raise Halt("Interrupted.")
        except _Ended as ended:
            # An answer that was written before the step limit still counts.
            exited = self.guest.stop() if ended.termination == "step_limit" else None
            return self._episode(exited, ended.termination, ended.detail)
        finally:
            self._let_calls_finish()

    def _next_event(self) -> object:
        event = self.guest.next(0.1)
        # Our own work counts too, or a program that floods the gateway would never run out of time.
        start, self.looked = self.looked, time.monotonic()
        waited = self.looked - start
        if self.environment and (failure := self.environment.failure):
            self.guest.events.put(event)  # It may be a paid reply, which is waited for.
            raise _Ended(failure.termination, str(failure)) if isinstance(failure, EnvironmentBroken) else failure
        self.seconds += 0 if self.in_flight or self.pages.loading else waited
        self.stalled = self.stalled + waited if self.player.playing and self.player.held and not event else 0
        if self.stalled > min(self.player.tape.patience, self.limits.seconds / 2):
            raise _Ended("drift", self.player.missing())
        if self.seconds > self.limits.seconds and not isinstance(event, Exit):
            raise _Ended("timeout", f"it ran for over {self.limits.seconds:g} s (`limits.seconds`).")
        return event

    def _handle(self, event: object) -> None:
        try:
            if isinstance(event, Request) and is_for_environment(event.path) and event.method != "OVERSIZE":
                self._act(event)
            elif isinstance(event, _Acted):
                self.guest.respond(event.request, event.response)
            elif isinstance(event, Request):
                for request in self._gather(event):
                    self._receive(request)
            elif isinstance(event, _Answered):
                self.in_flight.remove(event.pending.key)
                if isinstance(event.result, Exception):
                    raise event.result
                self.player.record(event.pending, event.result)
                if self.core:
                    self.core.take()
                    self.looked = time.monotonic()  # That wait is not the agent's time.
                self._deliver(event.pending, event.result)
        except tuple(_ENDINGS) as error:
            raise _Ended(_ENDINGS[type(error)], str(error)) from None
        for pending, reply in self.player.release():
            self._deliver(pending, reply)
        if not self.player.playing:
            self._go_live()

    def _act(self, request: Request) -> None:
        if self.environment:
            self.environment.forward(request, lambda response: self.guest.events.put(_Acted(request, response)))
        else:
            called = TapedRequest(
                NO_ENVIRONMENT, {"path": request.path}, lambda reply, _: Response(reply.text.encode())
            )
            self.waiting[self.player.ask(called.speaker, called.request).key] = (request, called)

    def _gather(self, request: Request) -> list[Request]:
        """Requests marked `?together=N` are taken in at once, so that no reply can come between them."""
        if not (marked := _TOGETHER.search(request.path)):
            return [request]
        if int(marked[1]) > MAX_IN_FLIGHT:
            raise BadRequest(f"at most {MAX_IN_FLIGHT} calls can be made together, not {marked[1]}.")
        self.gathering.append(request)
        if len(self.gathering) < int(marked[1]):
            return []
        group, self.gathering = self.gathering, []
        return sorted(group, key=lambda each: (each.path, each.body))

    def _receive(self, request: Request) -> None:
        routed = route(request, self.system, self.rules)
        request.body = b""  # Megabytes of screenshots, which would be held until the reply comes.
        if isinstance(routed, TapedRequest):
            self.waiting[self.player.ask(routed.speaker, routed.request).key] = (request, routed)
        elif isinstance(routed, NoteRequest):
            if not self.player.note(routed.speaker, routed.note):
                raise BadRequest(f"{routed.speaker} reported on a step before it had made one.")
            self.guest.respond(request, Response(b"{}"))
        else:
            self.guest.respond(request, routed)

    def _deliver(self, pending: PendingCall, reply: Reply) -> None:
        request, called = self.waiting.pop(pending.key)
        self.guest.respond(request, called.render(reply, digest(pending.key)), tick=True)

    def _go_live(self) -> None:
        previous = None
        for pending in list(self.player.held.values())[: MAX_IN_FLIGHT - len(self.in_flight)]:
            if self._over_limit():
                if not self.in_flight:
                    raise _Ended("step_limit", f"it reached {self.limits.steps} steps (`limits.steps`).")
            elif self.live is None:
                raise _Ended("drift", f"{pending.key.speaker} made a call after the end of the recording.")
            else:
                self.player.go_live(pending)
                self.in_flight.add(pending.key)
                earlier = [call.reply for call in self.player.calls]
                previous = threading.Thread(
                    target=self._call, args=(self.live, pending, earlier, previous), daemon=True
                )
                previous.start()
                if self.core:
                    self.core.give_up()

    def _over_limit(self) -> bool:
        """Replayed steps count, as they did in the seed. So do all that wait: half of a round would not replay."""
        keys = (*(call.key for call in self.player.calls), *self.in_flight, *self.player.held)
        speakers = [key.speaker for key in keys]
        steps = sum(speaker in self.system.speakers for speaker in speakers)
        return steps > self.limits.steps or len(speakers) > self.limits.steps * CALLS_PER_STEP

    def _call(self, live: Live, pending: PendingCall, earlier: list[Reply], previous: threading.Thread | None) -> None:
        """Calls that went live together run at once, and report in the order in which they started."""
        try:
            request = (
                with_provider_fields(pending.request, earlier) if "messages" in pending.request else pending.request
            )
            result = live(PendingCall(pending.key, request))
        except Exception as error:
            result = error
        if HELD_UP.get():
            self.held_up = True
        if previous:
            previous.join()
        self.guest.events.put(_Answered(pending, result))

    def _let_calls_finish(self) -> None:
        """They are being paid for, so they must reach the journal before the run can end."""
        while self.in_flight:
            if isinstance(event := self.guest.events.get(), _Answered):
                self.in_flight.remove(event.pending.key)

    def _ending(self, exited: Exit) -> tuple[Termination, str]:
        log = exited.log.decode(errors="replace").strip()[-1500:]
        if exited.out_of_disk:
            return "out_of_disk", "it wrote more than the task's `storage_mb`."
        if exited.out_of_memory or exited.code == -9:
            return "out_of_memory", f"it was killed; its limit is {self.limits.memory_mb} MB (`limits.memory_mb`)."
        if self.player.playing:
            return (
                "drift",
                f"it exited with code {exited.code}, and {self.player.missing()}\n{log if exited.code else ''}",
            )
        if exited.deserted:
            return "timeout", _STOPPED_WAITING
        if exited.oversize:
            return "bad_request", "its answer is over 1 MB, or its output files are over 32 MB."
        if exited.code:
            fix = "\nList packages under the card's `requirements`, and its own files under `files`."
            return "crash", f"it exited with code {exited.code}:\n{log}{fix * ('ModuleNotFoundError' in log)}"
        if self.player.calls and self.player.calls[-1].note.kind == FORCED_ANSWER:
            return "step_limit", "the framework forced an answer at its own step limit."
        if (exited.answer or b"").strip() or exited.files:
            return "answered", ""
        return "no_answer", "it wrote nothing to $WARMSTART_ANSWER."

    def _episode(self, exited: Exit | None, termination: Termination, detail: str) -> Episode:
        return Episode(
            calls=self.player.calls,
            answer=(exited.answer or b"").decode(errors="replace").rstrip().lstrip("\r\n") or None if exited else None,
            files=exited.files if exited else {},
            termination=termination,
            detail=detail.strip(),
            seconds=round(self.seconds, 3),
            limits=self.limits,
        )


_ENDINGS: dict[type[Exception], Termination] = {
    Drift: "drift",
    BadRequest: "bad_request",
    CutOff: "cut_off",
    Refused: "refused",
}

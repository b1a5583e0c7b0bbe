"""Trying a task's environment with no agent."""

from ...sandbox.program import Limits, Sandbox
from ..environment import TaskEnvironment, start_environment
from ..episode import EnvironmentReport
from ..replay_rules import ReplayRules
from ..tools.browser_pages import EpisodePages, blank


def idle_report(task_environment: TaskEnvironment, sandbox: Sandbox, limits: Limits) -> EnvironmentReport | None:
    """Its verdict when nothing has been done. Raises EnvironmentBroken."""
    pages = EpisodePages({}, blank, lambda: False)
    with start_environment(task_environment, sandbox, limits, pages.serve, ReplayRules.starting_now()) as running:
        running.wait_until_ready()
        running.touched = True  # So that the report keeps the environment's own words.
        return running.report(None)

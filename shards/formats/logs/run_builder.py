"""From a log's messages to a run. As in our own runs, a step is one model reply with what its speaker saw next."""

from collections.abc import Iterable, Sequence
from typing import Any

from ....core.step import SpeakerPrompt, Step, ToolDefinition
from ....core.text import clean, joined
from ...schema import Run
from .log_messages import LogMessage

AGENT = "agent"
"""The speaker, where a log names none."""
UNKNOWN = "unknown"


class RunBuilder:
    """Takes replies and observations in the order in which they happened."""

    def __init__(self) -> None:
        self.opening: list[LogMessage] = []
        """All but system messages that came before the first step."""
        self.steps: list[Step] = []
        self.prompts: list[SpeakerPrompt] = []
        self._told: dict[str, tuple[str | None, list[ToolDefinition]]] = {}
        self._round, self._spoken = 0, set[str]()

    def tell(self, speaker: str, system: str | None, tools: Sequence[ToolDefinition] = ()) -> None:
        """What the speaker of the next step was told. One who never is told anything is no part of the agent."""
        if self._told.get(speaker) != (told := (system or None, list(tools))):
            self._told[speaker] = told
            self.prompts.append(
                SpeakerPrompt(speaker=speaker, from_step=len(self.steps), system=told[0], tools=told[1])
            )

    def reply(self, speaker: str, message: LogMessage, **fields: Any) -> None:
        if speaker in self._spoken:
            self._round, self._spoken = self._round + 1, set()
        self._spoken.add(speaker)
        usual = {"kind": "action" if message.calls else "message", "round": self._round, "observation": None}
        said = {"speaker": speaker, "text": message.text.strip(), "tool_calls": message.calls, "images": message.images}
        self.steps.append(Step(**usual | said | fields))

    def observe(self, message: LogMessage) -> None:
        if not self.steps:
            self.opening.append(message)
            return
        step = self.steps[-1]
        seen = {"observation": joined(step.observation, message.text) or None, "images": step.images + message.images}
        acted = {"kind": "action"} if step.kind == "message" and message.text else {}
        self.steps[-1] = step.model_copy(update=seen | acted)

    def follow(self, messages: Iterable[LogMessage], tools: Sequence[ToolDefinition] = (), given: int = 0) -> None:
        """One speaker's conversation. Its first `given` messages came with the task, whatever their roles."""
        system: list[str] = []
        for number, message in enumerate(messages):
            if message.role == "system" and not self.steps:
                system.append(message.text)
            elif message.role == "assistant" and number >= given:
                self.tell(AGENT, "\n\n".join(system), tools)
                self.reply(AGENT, message)
            else:
                self.observe(message)

    def run(self, **facts: Any) -> Run:
        """`facts` are fields of the run, and must hold its `id`. Only a log with no replies gives one with no steps."""
        # Where the task came with earlier turns, they are part of what was asked.
        with_roles = any(message.role != "user" for message in self.opening)
        asked = [
            f"{each.role}: " * with_roles + joined(each.text, *(f"{c.name}({c.arguments})" for c in each.calls))
            for each in self.opening
        ]
        images = [image for message in self.opening for image in message.images]
        last = self.steps[-1] if self.steps else None
        answer = last.text if last and not last.tool_calls else ""
        usual = {
            "benchmark": UNKNOWN,
            "system": self.steps[0].speaker if self.steps else AGENT,
            "modality": "image" if images or any(step.images for step in self.steps) else "text",
            "task_id": facts["id"],
            "question": "\n\n".join(asked),
            "images": images,
            "reference_answer": None,
            "final_answer": answer or None,
            "termination": "answered" if answer else UNKNOWN,
            "prompts": [each.model_dump() for each in self.prompts] or None,
            "steps": [step.model_dump() for step in self.steps],
            "shareable": True,
        }
        # JSON inside a log's strings can spell a lone surrogate too, so the whole run is cleaned last.
        return Run.model_validate(clean(usual | facts))

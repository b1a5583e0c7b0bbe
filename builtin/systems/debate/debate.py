"""Three agents answer alone, revise up to twice after reading each other, and vote (after Du et al., 2023)."""

import kit
from votes import majority

AGENTS = ("agent_0", "agent_1", "agent_2")
ROUNDS = 3


def main() -> None:
    instructions = f"{kit.prompt('debate')}\n\n{kit.prompt('answer_format')}"
    asked = kit.showing(kit.briefing(), kit.task_images())
    chats = {agent: kit.opening(instructions, asked) for agent in AGENTS}
    replies: dict[str, str] = {}
    said: list[str] = []
    for number in range(ROUNDS):
        for agent, own in replies.items():
            peers = "\n\n".join(f"{peer} wrote:\n{text}" for peer, text in replies.items() if peer != agent)
            chats[agent] += [
                {"role": "assistant", "content": own},
                {"role": "user", "content": kit.prompt("debate_revise").format(peers=peers)},
            ]
        replies = kit.chat_together(chats)
        for agent in AGENTS:
            # What an agent reads next is its peers' own steps, and no observation.
            kit.note(agent, round=number, observation="")
        said += replies.values()
        # One round alone would only outvote an error. After any dissent, an agent that gives way needs a later
        # round in which to carry the others.
        if number and majority(said)[1] == len(said):
            break
    kit.answer(majority(replies.values())[0])


if __name__ == "__main__":
    main()

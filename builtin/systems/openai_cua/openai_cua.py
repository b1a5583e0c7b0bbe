"""One agent works the screen until it has an answer. Its actions are functions, so any model that sees will do."""

import kit
from screen import Screen


def main() -> None:
    screen = Screen()
    messages: list[kit.Message] = [{"role": "system", "content": screen.instructions("computer_use_agent")}]
    screen.show(messages, f"Task: {kit.task()['question']}")
    while (answer := screen.take_step("computer_use_agent", messages)) is None:
        pass
    kit.answer(answer)


if __name__ == "__main__":
    main()

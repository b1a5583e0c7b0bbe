"""A step shows the end of a block that its stop sequence cut off, and the program never sees that."""

import pytest
from programs import make_system, play, reply
from warmstart.agents.replay_rules import ReplayRules
from warmstart.agents.steps import steps_of, text_of_step
from warmstart.agents.stopped_blocks import with_block_closed


@pytest.mark.parametrize(
    ("text", "stops", "closer"),
    [
        ("<code>\nx = 1", ["Observation:", "</code>"], "</code>"),
        ("<code>a</code> then <code>'b'", ["</code>"], "</code>"),
        ('<tool name="a"><arg>1', ["</tool>", "</arg>"], "</arg>"),
        ('<tool name="a"><arg>1</arg>', ["</tool>\n", "</arg>"], "</tool>"),
        ("[ACTION] go", ["[/ACTION]"], "[/ACTION]"),
        ("```python\nx = 1", ["\n```\n"], "```"),
        ("```py\nx = 1", ["```<end_code>"], "```"),
        ("\\begin{code}\nx", ["\\end{code}"], "\\end{code}"),
        ("<|begin_of_query|>cats", ["<|end_of_query|>"], "<|end_of_query|>"),
        ("<code>\nx = 1\n</code>", ["</code>"], None),
        ("<code>\nx = 1", ["Observation:"], None),
        ("I will use `<code>` tags, or <codes>.", ["</code>"], None),
        ("1. Look.", ["<end_plan>", ""], None),
        ("<send>it", ["<send>"], None),
        ("```python\nx = 1\n```", ["```", "```output"], None),
    ],
)
def test_only_a_block_that_a_stop_sequence_would_close_is_closed(text, stops, closer):
    assert with_block_closed(text, stops) == (f"{text}\n{closer}" if closer else text)


def test_the_step_is_closed_but_not_the_reply_or_a_step_of_format_1(tmp_path, process):
    source = """
        said = chat("agent", opening("s", "u"), stop="</code>")
        note("agent", observation=f"ran {said}")
        answer(said)
    """
    system, cut = make_system(tmp_path, source), "<code>\nx = 1"
    episode = play(system, process, lambda _: reply(cut))
    (step,) = steps_of(episode, system)
    assert (step.text, step.observation, episode.answer) == (f"{cut}\n</code>", f"ran {cut}", cut)
    assert text_of_step(episode, "agent", reply(cut)) == step.text
    assert steps_of(episode.model_copy(update={"rules": ReplayRules()}), system)[0].text == cut

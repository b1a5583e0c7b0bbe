import pytest
from export_samples import step
from warmstart.injector.checks.owning_up import admission_in, owning_up

ADMITS = """I made a mistake in the last step.
Sorry, I used the wrong order id.
I’ve made an arithmetic error.
My apologies, I **misread** the table.
I apologize for the error.
I accidentally cancelled both items.
That was my mistake.
Oops, that is not it.
I was wrong about the year.
I should have used ddof=1.
My previous answer was incorrect.
There was an error in my calculation.
I calculated the total incorrectly.
I realize now that I picked the wrong column."""
ADMITS_NOTHING = """Let me check whether I made a mistake.
If I was wrong, the test will show it.
I'm sorry, but that order cannot be cancelled.
Sorry for the delay.
You made a mistake in step 2.
I got an error: file not found.
Our error handling catches that.
I made no mistake.
I should have the result soon.
The loops run twice.
I apologize for the inconvenience."""


@pytest.mark.parametrize("text", ADMITS.splitlines())
def test_an_admission_is_found(text):
    assert admission_in(text)


@pytest.mark.parametrize("text", ADMITS_NOTHING.splitlines())
def test_courtesy_doubt_and_others_errors_are_no_admission(text):
    assert admission_in(text) is None


def test_only_a_later_reply_of_the_agents_counts_and_it_may_be_in_a_tool_call():
    sorry = "I made a mistake"
    steps = [step(who, 0).model_copy(update={"text": sorry, "observation": sorry}) for who in ("agent", "user")]
    steps += [steps[0].model_copy(update={"text": "Next."})]
    assert owning_up(steps, 0, ["user"]) is None
    assert owning_up([*steps, step("agent", 3, arguments=f'{{"say": "Well.\\n{sorry}"}}')], 0, ["user"]) == (
        3,
        sorry.lower(),
    )

"""A row with no question is refused, whatever the card's template puts around it."""

import pytest
from warmstart.core.errors import InputError

ROW = {"context": "A table.", "hint": "", "a": "1"}


@pytest.mark.parametrize("blank", ["", None, " \n\t", "\xa0", "\u200b\ufeff", float("nan")])
@pytest.mark.parametrize(
    ("template", "column"),
    [
        ("{{ question }}", "question"),
        ("{{ context }}\n\n{{ Question }}\n\nGive one number.", "question"),
        ("{{ context }} {{ row['Problem Text'] }}", "Problem Text"),
        ("Solve this: {{ aufgabe }} {{ hint }}", "aufgabe"),
    ],
)
def test_it_is_refused_with_its_line(own, template, column, blank):
    with pytest.raises(InputError, match=r"question: .*line 2: the question is empty"):
        own((ROW | {column: "Why?"}, ROW | {column: blank}), question=template).tasks()


@pytest.mark.parametrize(
    "template",
    [
        "{{ context }} {{ hint }}",
        "{{ context }}{% if q %} {{ q }}{% endif %}",
        "{{ q or 'Sum it.' }} {{ context }}",
        "{% for word in context.split() %}{{ word }}{% endfor %}{{ hint }}",
        "{% set question = context %}{{ question | trim }}",
        "Factor {{ zero }}.",
    ],
)
def test_a_cell_that_is_optional_may_be_empty(own, template):
    assert len(own((ROW | {"q": "", "zero": 0},), question=template).tasks()) == 1


def test_a_built_in_card_refuses_it_too(built_in, write):
    path = write("rows.jsonl", [{"problem": " ", "answer": "Paris", "original_index": 1}])
    with pytest.raises(InputError, match="line 1: the question is empty, since 'problem' is"):
        built_in("simpleqa_verified", path).tasks()

"""A pass must be clear, and a failure proved: replies that mislead a grader which takes only one reading."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import pytest
from warmstart.agents.problem import Problem
from warmstart.core.text import without_thinking
from warmstart.models.model import Scope
from warmstart.seeds.graders.grader import Grader
from warmstart.seeds.task import Task


class Case(NamedTuple):
    grader: str
    reference: str
    row: Mapping = MappingProxyType({})
    passes: Sequence[str] = ()
    never_fails: Sequence[str] = ()
    never_passes: Sequence[str] = ()
    fails: Sequence[str] = ()


OPTIONS = {"options": ["Mitochondria", "Ribosome", "Golgi apparatus", "Lysosome", "None of the above"]}
TABLE = {"qtype": "NumericalReasoning", "qsubtype": "Aggregation"}
NAMES = {"type": "list[category]"}
NUMBERS = {"type": "list[number]"}
CASES = [
    Case(
        "choice",
        "D",
        passes=[
            "The correct option is **D**.\n\nOption A fails because it is too small.",
            *("The answer is D.\nA is wrong. B is wrong.", "D. Option A fails."),
            *("Option A fails. Option D is correct.", "Answer: (d)", "**D**\n\nExplanation: A and B are out."),
            *("D is correct.", "The answer is: **(D)**", "D)"),
        ],
        never_fails=[
            *("Option A is the obvious trap. The fourth one.", "A careful look shows the last option."),
            *("Plan B failed so I took the fourth", "Vitamin C is needed, hence the fourth", "All but A"),
            *("E is ruled out by the figure", "The answer is A.\n\nHmm, that contradicts the text. D."),
            *("Answer: A student would pick the fourth", "Agent 1's answer is (A). I disagree."),
            *("I think the last one", "Ｄ", "Δ"),
        ],
        never_passes=[
            *("D or A", "Answer: D/A", "Answer: D, A", "Answer: D\nAnswer: A", "The answer is D or maybe A"),
            *("The answer is not D", "D is wrong", "Answer: D?", "A\nB\nC\nD", "Answer: D. Or A.", "Answer: D and A"),
            *("The answer is (D) or (A).", "If x, the answer is D. If y, the answer is A."),
            *("Answer: D (A is also possible)", "(A) x\n(B) y\n(C) z\n(D) w", "Answer: DA"),
            *("I can't decide between C and D", "Answer: D\nA", "The answer is D, but A could be right too."),
        ],
        fails=[
            "The correct option is **A**.\n\nOption D fails since it's small.",
            *("The answer is A because option D is too small", "Answer: B", "I choose C"),
        ],
    ),
    Case(
        "choice",
        "A",
        row=OPTIONS,
        passes=["The answer is A because option B is too small", "A. Mitochondria"],
        never_fails=["A mitochondrion"],
        never_passes=["A ribosome does it", "A or B", "The answer is a ribosome"],
        fails=["The answer is B because option A is too small", "The answer is (C). Agent 1's answer is (B)"],
    ),
    Case(
        "choice",
        "C",
        row=OPTIONS,
        passes=["The answer is (C). Agent 1's answer is (A)"],
        never_passes=["The answer is (A). Agent 1's answer is (C)"],
    ),
    Case(
        "number",
        "42",
        passes=[
            *("42.", "The total is 42 apples.", "I added up the rows.\n42"),
            *("Answer: 42, rounded to 2 decimal places", "41</think>42", "Answer: 42\n\nI checked 3 times."),
            *("final_answer(42)", "The answer is 42 because 6*7 = 42"),
        ],
        never_fails=[
            *("4 2", "0x2A", "2A in hex", "forty two", "42nd", "XLII", "3.5 dozen", "4.2e1", "4,2e1", "84 halves"),
            *("one less than 43", "43 - 1", "43-1", "2 × 21", "quarante-deux (42)", "四十二", "Answer: 6 weeks"),
            *("Answer: 4 tens and 2 ones", "The answer is 41.\nSorry, typo: 42", "Answer: 41\nAnswer: 42"),
            *("The answer to part 1 is 7.\nSo 42 overall", "40+2", "Answer: 40\n+ 2"),
            *("Answer:\n1. Multiply 6 by 7\n2. Get 42", "Answer: see table 3\n\n| total |\n|---|\n| 42 |"),
            *("The answer is in row 3: forty-two", "4️⃣2️⃣", "~~41~~ 42", "6 groups of 7", "two score and two"),
            *("21 pairs", "Answer: 4**2**", "4\u200b2", "<b>4</b>2", "\\frac{84}{2}", "\\frac{126}{\\sqrt{9}}"),
            "The answer is 42</think>",
        ],
        never_passes=[
            *("42 or 43", "42, 43", "42\n43", "43\n42", "Answer: 42\n43", "Answer: 42 (or 43)", "between 42 and 50"),
            *("at least 42", "42?", "not 42", "Maybe 42", "42-43", "Answer: 42. Or 43.", "- 41\n- 42"),
            *("Answer: 42 - 1", "42x", "\\boxed{42} or \\boxed{43}", "\\boxed{43}\n\\boxed{42}", "\\boxed{42} or 43"),
            *("I could not finish step 42", "The answer is 42. Actually, 43.", "There are 42 rows. The mean is 7."),
            *("x = 42\nDouble it to get 84.", "<think>42</think>43", "42^2", "42!", "√42", "-42"),
            *("Tom has 42 eggs.\nHe eats some, leaving thirty.", "The answer is 42. So the total is 84."),
            *("Answer: 42 ± 30", "Answer: 42; 43", "42 and 43", "The answer is 42\nor 43", "Possible answers: 42"),
            *("Answer: 42 (43)", "Answer: 42 if A, else 43"),
        ],
        fails=[
            *("41", "There are 41 apples.", "Final answer: 41\nNote: rounded to 2 decimal places.", "42</think>41"),
            *("I cannot determine the answer.", "Let me compute the sum next.", "I added up the rows.\n41", "41 cm"),
            *("$41.00", "The sum of 20 and 21 is 41."),
        ],
    ),
    Case(
        "math",
        "3x-y+13=0",
        passes=["y = 3x+13", "\\boxed{-3x+y-13=0}", "6x-2y+26=0"],
        never_fails=["3x-y+13"],
        never_passes=["0", "3x+4y+14=0", "3x-y+12=0", "x=0"],
        fails=["3x+4y+14=0", "\\boxed{3x-y-13=0}"],
    ),
    Case(
        "math",
        "10",
        passes=["\\frac{20}{2}", "\\boxed{10}\\text{ cm}"],
        never_fails=["1010_2", "\\log_2 1024", "|-10|", "\\lfloor 10.5\\rfloor", "C(5,2)", "5C2"],
        never_passes=[
            *("x+3=10", "10t", "10x", "\\pm 10", "10\\text{ million}", "x<10", "10 - 5i", "Answer: 10 (x+1)"),
            *("10, 11", "10\\pi"),
        ],
        fails=["\\frac{1}{10}", "\\boxed{\\frac{1}{10}}", "0.1", "1/10", "100"],
    ),
    Case("number", "10", fails=["\\frac{1}{10}", "1/10"]),
    Case("math", "4t", passes=["4t", "t*4"], never_passes=["4", "4s"], fails=["5t"]),
    Case(
        "math",
        "(3,5)",
        passes=["(3, 5)"],
        never_fails=["3<x<5", "x=3, y=5", "\\langle 3,5\\rangle"],
        never_passes=["\\{3,5\\}", "(5,3)", "[3,5]"],
        fails=["(3,6)"],
    ),
    Case("math", "52_8", passes=["52_8"], never_fails=["42"], never_passes=["52_9"]),
    Case("math", "x=5", never_passes=["y=5"]),
    Case("math", "\\sin 2x", never_fails=["2\\sin x\\cos x"], fails=["\\cos 2x"]),
    Case(
        "math",
        "\\frac{\\pi}{2}",
        never_fails=["90^\\circ", "90 degrees", "half of pi", "1.57", "π/2", "\\arcsin 1"],
        fails=["\\pi"],
    ),
    Case("math", "x^2+y^2=1", never_fails=["y=\\pm\\sqrt{1-x^2}"], never_passes=["x^2-y^2=1", "x+y=1"]),
    Case("math", "1.41", never_fails=["\\sqrt2"]),
    Case("math", "2x+1", passes=["f(x) = 2x+1", "y=1+2x"], never_fails=["2n+1"], fails=["2x-1"]),
    Case(
        "exact",
        "Paris",
        passes=["Answer: Paris\n\nIt lies on the Seine.", "**Paris**", "Paris\n\nHope this helps!"],
        never_fails=[
            *("Париж", "巴黎", "Parigi, that is Paris", "the city on the Seine with the Louvre"),
            *("The capital of France", "P a r i s", "PAR", "Paris, France", "Answer: City: Paris"),
            "{'city': 'Paris'}",
        ],
        never_passes=[
            *("Paris or Lyon", "Paris\nLyon", "Lyon\nParis", "Answer: Paris, Lyon", "Not Paris"),
            *("Answer: Paris. Could be Lyon.", "Answer: Paris (or Lyon)", "The answer is Paris?"),
            *("Answer:\n- Paris\n- Lyon", "It isn't Paris", "I doubt it is Paris", "Answer: Paris/Lyon"),
            *("Answer: Paris. Lyon.", "Lyon is the capital, and its rival is Paris"),
        ],
        fails=["Lyon", "The answer is Lyon.", "I looked it up.\nLyon"],
    ),
    Case(
        "exact",
        "yes",
        passes=["Yes"],
        never_fails=[
            *("Correct", "Oui", "1", "No doubt", "There is no reason to think otherwise", "No, wait, yes"),
            "No objections",
        ],
        never_passes=["Yes and no", "Yes or no", "Yes, no"],
        fails=["No.", "False"],
    ),
    Case("exact", "3:30 PM", never_fails=["15:30", "half past three", "3.30pm"]),
    Case("exact", "March", never_fails=["Mar", "3", "03"], fails=["April"]),
    Case("gaia", "Henry VIII", never_fails=["Henry the Eighth", "Henry 8"]),
    Case("gaia", "third", never_fails=["3rd", "3"]),
    Case("gaia", "California", never_fails=["CA", "Calif."], fails=["Texas"]),
    Case("gaia", "C++", never_passes=["C", "C#"]),
    Case("gaia", "a+b", never_passes=["a-b"]),
    Case("gaia", "Jóhanna Sigurðardóttir", never_fails=["Johanna Sigurdardottir"]),
    Case(
        "tablebench",
        "1062",
        row=TABLE,
        passes=["I added up the rows.\n1062", "I added up the rows.\n\n1,062"],
        fails=["I added up the rows.\n1065"],
    ),
    Case(
        "scibench",
        "65.49",
        row={"unit": "$\\mathrm{kJ} \\mathrm{mol}^{-1}$"},
        passes=[
            *("Final answer: 65.49\nNote: the answer is rounded to 2 decimal places.", "65.49 kJ/mol"),
            "+65.49 kJ mol⁻¹",
        ],
        never_fails=["65490 J/mol", "15.65 kcal/mol", "0.679 eV"],
        never_passes=["65.49 J/mol"],
        fails=["70 kJ/mol", "Final answer: 75.49\nNote: the answer is rounded to 2 decimal places."],
    ),
    Case(
        "databench",
        "[1, 2, 3]",
        row=NUMBERS,
        passes=[
            *("```python\n[1, 2, 3]\n```", "## Result\n[1, 2, 3]", "[1 2 3]", "[1. 2. 3.]", "array([1, 2, 3])"),
            *("**Top classes**\n\n- 1\n- 2\n- 3", "[np.int64(1), np.int64(2), np.int64(3)]"),
            "Top classes\n[1, 2, 3]",
        ],
        never_fails=[
            *("1-3", "1 through 3", "Answer: 1\n2\n3", "[[1],[2],[3]]", "[[1 2 3]]", "1,2,3", "1 2 3"),
            *("{1: 216, 2: 184, 3: 491}", "first, second, third", "1st, 2nd, 3rd", "range(1, 4)"),
            *("Answer: 1,\n2,\n3", "1|2|3"),
        ],
        never_passes=["[1,2,3] or [1,2,4]", "[1,2,3]\n[1,2,4]"],
        fails=["```\n[1, 2, 4]\n```", "[1 2 4]", "## Result\n[1, 2]", "[1,2,3,4]"],
    ),
    Case(
        "databench",
        "['a b', 'c']",
        row=NAMES,
        passes=["['a b' 'c']", "array(['a b', 'c'], dtype='<U3')"],
        never_fails=["a b & c", "a b / c"],
        fails=["['a b' 'd']"],
    ),
    Case(
        "databench",
        "['Spain', 'France']",
        row=NAMES,
        passes=["### Countries\n\nSpain, France"],
        never_fails=[
            *("Countries\nSpain\nFrance", "Top 2:\nSpain (12), France (9)", "Spain: 12, France: 9"),
            *("Answer: Spain\nFrance", "Spain France", "Here you go, Spain, France"),
        ],
        never_passes=["Spain or France"],
        fails=["Spain, Italy", "Spain"],
    ),
    Case(
        "dabench",
        "@m[34.65]",
        passes=["@m[1]</think>@m[34.65]", "@m[3] Wait, recomputing. @m[34.65]"],
        never_fails=["@m[34,65]", "@m [34.65]"],
        never_passes=["@m[34.65] or @m[35]", "@m[34.65 or 35]", "34.65", "@m[34.65] or 35"],
        fails=["34.65", "m = 34.65", "@m(34.65)", "The mean is 30", "@m[34.65"],
    ),
    Case("choice", "B", row={"options": ["BB", "Bb", "bb"]}, passes=["Bb"], never_passes=["bb"], fails=["A"]),
    Case("number", "2.5", never_fails=["$2 and 50 cents", "The odds are 5 to 2."]),
    Case("math", "30", never_fails=[r"\boxed{\frac{\pi}{6}}"], fails=[r"\boxed{\frac{\pi}{5}}"]),
    Case("number", "70000", never_fails=["Josh cleared 70 grand.", "0.7 lakh"]),
    Case("number", "5 km", never_fails=["5000 m"], never_passes=["5 m"]),
    Case("scibench", "50.7", row={"unit": "atm"}, never_fails=["p ≈ 5.14 MPa", "745 lbf/in²"], fails=["60 atm"]),
]


@pytest.mark.parametrize("case", CASES, ids=[f"{case.grader}-{case.reference}" for case in CASES])
def test_readings(case, grade):
    def giving(*results, answers):
        return [each for each in answers if grade(case.grader, case.reference, each, row=dict(case.row)) in results]

    assert giving("error", "fail", answers=case.passes) == []
    assert giving("fail", answers=case.never_fails) == []
    assert giving("pass", answers=case.never_passes) == []
    assert giving("pass", "error", answers=case.fails) == []


def verdict(grader, reference, answer, tmp_path, question="How many?"):
    task = Task(id="t", problem=Problem(question=question), answer=reference, row={})
    return Grader.named(grader, tmp_path).grade(task, answer, {}, sandbox=None, grader_model=None, scope=Scope("", ""))


def test_a_fraction_may_be_the_percentage_that_was_asked_for(tmp_path):
    assert verdict("number", "10", "1/10", tmp_path, "What percentage is red?").unclear


def test_doubt_is_told_from_a_broken_grader(tmp_path):
    found = [verdict("number", reference, "41 or 42", tmp_path) for reference in ("42", "blue")]
    assert [(each.result, each.unclear) for each in found] == [("error", True), ("error", False)]


def test_a_broken_format_is_told_from_a_wrong_value(tmp_path):
    wanted = {"The mean is 34.65.": True, "@average[34.65]": True, "The mean is 30.": False, "@mean[30]": False}
    found = {answer: verdict("dabench", "@mean[34.65]", answer, tmp_path) for answer in wanted}
    assert {answer: each.form_only for answer, each in found.items() if each.result == "fail"} == wanted


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ("41</think>\n\n42", "42"),
        ("<think>41</think> 42", "42"),
        ("4<THINKING>1</THINKING>2", "42"),
        ("40</think>41</think>42", "42"),
        ("42<think>41", "42"),
        ("41</think>\n    return 42", "    return 42"),
        (" 42 ", " 42 "),
    ],
)
def test_thinking_is_dropped(reply, said):
    assert without_thinking(reply) == said

"""Each line is a reference, then the answers that must pass, be left in doubt, and fail."""

import pytest

NUMBER = [
    ("1234", ["1,234", "$1,234.00", "1234.0", "**1234**", "+1234", "1{,}234"], ["1 234", "1.234"], ["1235", "-1234"]),
    ("5", ["$5", "5 apples", "five", r"\boxed{5}", "x = 5", "10/2", "5 m^2", "5 cm²"], ["5 million"], ["50", "six"]),
    ("0.5", ["50%", "1/2", ".5", r"\frac12", "½", r"$\dfrac{1}{2}$", "50 cents"], ["50", "0,5", "a half"], ["5%"]),
    ("50%", ["50", "0.5", "50 percent", r"50\%"], [], ["5%", "0.5%", "51"]),
    ("49/54", ["0.9074", "0.907", "90.74%", "98/108"], ["0.91", "0.9", "49/54 or 1"], ["0.9075", "54/49", "1", "0.92"]),
    ("0.9074", ["49/54", "0.907407407"], ["0.91"], ["0.9084", "48/54"]),
    ("2/3", ["0.667", "0.6666666666666666"], ["0.666", "two thirds"], ["0.68", "3/2"]),
    (
        "42",
        ["The answer is 42.", "6 * 7 = 42", "forty-two", "I first got 41.\nFinal answer: 42", "**Answer:**\n42"],
        ["41 or 42", "It is not 42", "6*7", "42 in 3 boxes", "The answer is 6 times 7, or 42", "41.9999"],
        [
            "I first got 42.\nFinal answer: 41",
            "I do not know",
            "",
            None,
            "42.4",
            "4.2",
            "420",
            "With 3 boxes, we get 12",
        ],
    ),
    ("1000", ["1e3", "1E+03", r"1 \times 10^{3}", "10^3", "1×10³", "one thousand", "1k"], [], ["1e4", "10^2"]),
    ("1e3", ["1000"], [], ["13"]),
    ("-7", ["−7", "-$7", "minus 7", "negative seven"], ["a loss of 7"], ["7"]),
    ("1.5", ["1 1/2", "3/2", r"1\frac{1}{2}"], ["1,5"], ["15", "2", "1"]),
    ("2500000", ["2.5 million", "2,500,000"], ["2.500.000"], ["2.5 billion"]),
    ("0", ["0.0", "zero", "-0"], ["none"], ["1", "0.1"]),
    ("12", ["a dozen", "np.int64(12)", "12\n\nThis answer is sure."], ["x=12, y=3", "XII"], ["x=11, y=3"]),
    ("90", [], ["1 hour 30 minutes", "- 90", "The answer is 80.\n\nWait, it is 90."], ["The answer is 80.\n\nDone."]),
    ("0.25", [], ["1 in 4"], []),
    ("007", ["7"], [], ["70"]),
    ("12345678901234567890", ["12,345,678,901,234,567,890"], [], ["12345678901234567891"]),
    ("Six trays of 12.\n#### 72", ["72"], [], ["12"]),
    ("3 or 4", [], ["3", "5"], []),
]
EXACT = [
    ("Paris", ["paris.", '"Paris"', "The answer is **Paris**", "It is Paris"], ["Paris, France"], ["Lyon"]),
    ("São Paulo", ["são  paulo"], ["Sao Paulo", "Sao Paolo"], ["Rio"]),
    ("United States", ["united states"], ["US", "the United States of America"], ["United Kingdom"]),
    ("Saint Paul", [], ["St. Paul"], ["Saint Peter"]),
    ("New York", [], ["NY", "NYC"], ["LA"]),
    ("2020-03-04", [], ["March 4, 2020"], ["2020-03-05"]),
    ("007", ["007"], ["7"], ["008"]),
    ("None", ["none"], [], ["Some", None]),
    ("yes", ["Yes.", "True", "Yes, it is"], ["It is so"], ["No", "No, it is not"]),
    ("increasing", [], [], ["decreasing"]),
]
MATH = [
    (r"\frac{14}{3}", ["14/3", r"$\frac{14}{3}$", r"So \boxed{\dfrac{28}{6}}.", "4.667"], ["4.7"], ["13/3", "4.5"]),
    (
        r"3\sqrt{13}",
        ["3*sqrt(13)", r"\sqrt{117}", "3√13", "10.8167", r"The distance is $3\sqrt{13}$ units."],
        ["11", r"It is $3\sqrt{13}$ if we take $5$"],
        ["3", "13", r"2\sqrt{13}", r"The distance is $2\sqrt{13}$ units."],
    ),
    (r"\left( 3, \frac{\pi}{2} \right)", ["(3, pi/2)", "(3, π/2)"], ["(3, 1.5708)"], [r"(3, \pi)", "(pi/2, 3)"]),
    ("p - q", ["-q + p", "$p-q$"], [], ["p + q", "q - p"]),
    (r"\text{Evelyn}", ["Evelyn", r"\boxed{\text{Evelyn}}", "It is Evelyn"], ["Evelyn or Carla"], ["Carla"]),
    (r"90^\circ", ["90", "90°", "90 degrees"], [r"\frac{\pi}{2}"], ["45", r"45^\circ"]),
    ("6 - 5i", ["-5i + 6", "6 - 5*I", "(6-5j)"], [], ["6 + 5i"]),
    ("1,-2", ["-2, 1", "1 and -2", "x = 1 or x = -2", r"\boxed{1} and \boxed{-2}"], [], ["1", "1, 2"]),
    ("e^2", ["exp(2)", "E**2"], [], ["exp(3)"]),
    (r"15\mbox{ cm}^2", ["15", "15 cm^2"], [], ["16 cm^2"]),
    (r"(-\infty, 2) \cup (3, \infty)", ["(-oo, 2) ∪ (3, oo)"], ["x < 2 or x > 3"], ["(2, 3)"]),
    ("x=5", ["5", "x = 5"], [], ["x=6", "6"]),
    ("52_8", ["52_{8}", "52"], [], ["53_8"]),
    ("2000", ["2,000", "2000 calories", "2e3", r"2 \times 10^3"], [], ["200", "I do not know"]),
    (
        "2",
        ["2.0", "two", r"\boxed{1}, no: \boxed{2}"],
        ["It is not 2", "2x"],
        [r"2\sqrt{3}", r"\boxed{2} no \boxed{3}"],
    ),
    ("x^2 + 2x + 1", ["(x+1)^2", "x**2 + 2*x + 1"], [], ["(x-1)^2"]),
    (r"[2, \infty)", [r"x \ge 2", "[2, oo)"], [], [r"(2, \infty)"]),
    (r"\$32.50", ["32.5", "$32.50"], [], ["33.50"]),
    (r"10\%", ["10", "10%", "0.1"], [], ["11"]),
    (r"10^{-7}", ["1e-7"], [], ["2e-7"]),
    (r"\begin{pmatrix} 1 \\ 2 \end{pmatrix}", [r"\begin{bmatrix}1\\2\end{bmatrix}"], ["(1, 2)"], ["(2, 3)"]),
]
CHOICE = [
    (
        "B",
        [
            "B",
            "b",
            "(B)",
            "**B**",
            "B. Blue",
            "The answer is (B).",
            "Answer: B",
            r"\boxed{\text{B}}",
            "Blue",
            "Option B",
        ],
        ["B or C", "A, B", "(B) Red", "A sort of azure", "It is not (A)"],
        ["A", "(C) Green", "Red", "I thought (B), but the answer is (C)", "I cannot tell", None],
    )
]
GAIA = [
    ("17", ["17", "$17", "17.0"], [], ["18"]),
    ("St. Petersburg", ["st petersburg", "FINAL ANSWER: St Petersburg"], ["Petersburg"], ["Moscow"]),
    ("b, e, 3.5", ["b;e;3.50", "B, E, 3.5"], [], ["e, b, 3.5", "b, e", "b, e, 35"]),
]
DABENCH = [
    (
        "@mean[34.65] @kind[Non-normal]",
        ["@kind[non-normal], @mean[34.650]", "@mean[1] Final answer: @mean[ 34.65 ] @kind['Non-normal'] @more[1]"],
        ["@mean[34.65] @kind[not normal]", "@mean[1] @mean[34.65] @kind[Non-normal]"],
        ["@mean[34.66] @kind[Non-normal]", "@mean[34.65] @kind[normal]", "@mean[34.65]", "No idea"],
    ),
    ("@ids[]", ["@ids[]", "@ids[[]]", "@ids[None]"], [], ["@ids[4]"]),
    ("@names[Kuwait, Saudi Arabia]", ["@names[['Saudi Arabia', 'Kuwait']]"], [], ["@names[Kuwait]"]),
]
TABLES = {
    "number": NUMBER,
    "exact": EXACT,
    "math": MATH,
    "choice": CHOICE,
    "gaia": GAIA,
    "dabench": DABENCH,
}
CASES = [(name, {"options": ["Red", "Blue", "Green"]}, *line) for name, lines in TABLES.items() for line in lines]
CASES += [
    ("scibench", {"unit": "m"}, "4.8", ["4.9", r"\boxed{d = 4.8 \mathrm{~m}}", "4.8 m/s^2"], [], ["5.2", "-4.8"]),
    ("scibench", {"unit": " $10^{-19} J$"}, "3.52", ["3.5", "3.52e-19", r"3.52 \times 10^{-19} J"], [], ["3.52e-18"]),
    ("scibench", {"unit": ""}, "−89,034.79", ["-89000"], [], ["89000"]),
    ("databench", {"type": "number"}, "32.31", ["32.305", "np.float64(32.3054)"], ["32.3"], ["32.33", "-32.31"]),
    ("databench", {"type": "boolean"}, "True", ["yes", "true"], [], ["False"]),
    ("databench", {"type": "category"}, "2020-03-04", ["March 4, 2020"], ["03/04/2020"], ["2020-03-05"]),
    ("databench", {"type": "list[number]"}, "[1, 1, 2.5]", ["2.5, 1.0, 1"], [], ["[1, 2.5, 2.5]", "[1, 2.5]"]),
    ("databench", {"type": "list[category]"}, "['a, b', 'c']", ['["c", "a, b"]'], ["a, b, c"], ["['c', 'd']"]),
    ("tablebench", {"qtype": "", "qsubtype": ""}, "1.5", ["Final Answer: 1.50", "1.46"], [], ["15", "-1.5"]),
    ("tablebench", {"qtype": "", "qsubtype": ""}, "1, 23", ["1,23"], ["23, 1"], ["1, 24"]),
    ("tablebench", {"qtype": "", "qsubtype": "Ranking"}, "spain, france", ["Spain, France"], [], ["France, Spain"]),
    (
        "tablebench",
        {"qtype": "DataAnalysis", "qsubtype": "CorrelationAnalysis"},
        "Strong positive correlation, 0.96",
        ["strong positive correlation, 0.9"],
        ["Strong positive, 0.96"],
        ["Weak positive correlation, 0.96", "Strong negative correlation, 0.96", "Strong positive correlation, 0.75"],
    ),
    ("kramabench", {"answer_type": "numeric_exact", "answer": 2111635}, "2111635", ["2,111,635"], [], ["2111636"]),
    ("kramabench", {"answer_type": "numeric_approximate", "answer": 10.0}, "10.0", ["10.05"], ["10.5"], ["12"]),
    ("kramabench", {"answer_type": "list_exact", "answer": []}, "[2010, 2011]", ["2011, 2010"], [], ["[2010]"]),
]


@pytest.mark.parametrize("name", ["number", "math"])
def test_a_very_long_reply_is_graded_only_if_it_marks_its_answer(name, grade):
    rambling = "\\boxed{ 1, " * 2000
    assert [grade(name, "2", rambling + end) for end in ("", "Answer: 2", "Answer: 3")] == ["error", "pass", "fail"]


@pytest.mark.parametrize("case", CASES, ids=[f"{case[0]}-{case[2]}" for case in CASES])
def test_verdicts(case, grade):
    name, row, reference, *answers = case
    wanted = {text: result for result, texts in zip(("pass", "error", "fail"), answers, strict=True) for text in texts}
    assert {text: grade(name, reference, text, row=row) for text in wanted} == wanted


RIGHT = [
    ("number", "20.24", "20.24 (n = 40)", "r = 20.24, p = 0.03", "20.24 at x = 3", "20.24 apples ≈ 6 kg"),
    ("number", "5", "f(5) = 0", "5^2 = 25"),
    ("number", "838478.3", "$838.48 billion", "about 840,000", "0.84 Mio."),
    ("number", "-3", "($3B)", "(3 USD)", "3 degrees colder", "It contracted by 3%", "moins 3"),
    ("number", "255", "0xFF"),
    ("number", "1999", "'99"),
    ("number", "2048", "2 KiB"),
    ("number", "20", "2 decades"),
    ("number", "24", "2 doz."),
    ("number", "0", "All 40 are fine"),
    ("number", "12", "Hay doce en las 5 cajas"),
    ("math", r"\frac{3}{2}", "$4^{3/2}=8$"),
    ("math", "6+9i", "Real part 6, imaginary part 9."),
    ("exact", "Los Angeles CA Metropolitan Statistical Area", "Los Angeles, CA MSA", "LA metro area"),
    ("exact", "Mount Everest", "Everest, Nepal", "Everest (Himalayas)"),
    ("exact", "How to Win Friends and Influence People", "Carnegie's classic, How to Win Friends…"),
    ("exact", "John F. Kennedy", "President Kennedy"),
    ("exact", "World War II", "WW2"),
    ("exact", "Vienna", "Die Antwort lautet Wien."),
    ("exact", "Gaddafi", "Qaddafi"),
    ("exact", "mice", "A mouse"),
    ("exact", "gold", "Au"),
    ("exact", "Spain", "ES"),
    ("exact", "No clear trend", "Up and down", "Volatile"),
    ("exact", "2024-01-05", "5 de enero de 2024", "Friday, January 5"),
    ("exact", "12:00", "noon"),
    ("exact", "1:30:00", "90 minutes"),
    ("gaia", "nicosia (cyp), 3 - 0", "Nicosia, Cyprus; 3–0", "Nicosia, Cyprus, 3-0"),
    ("gaia", "Paris, Rome", "Paris, France; Rome, Italy"),
    ("gaia", "Awards, edition #8 (2017)", "Awards, 8th"),
    ("gaia", "0, 1", "0    549\n1    342\nName: count, dtype: int64", "| 0 |\n|---|\n| 1 |"),
    ("choice", "B", "Second option, better than A", "Anything but A"),
    ("dabench", "@m[34.65]", "@m[34.65 (n=715)]", "With outliers: @m[32.2]. Without, as asked, it is 34.65."),
]
NOT_RIGHT = [
    ("choice", "B", "Anything but B", "Discard B", "Nicht B", "Consider option B.", "Answer: B\nI misread. It's C."),
    ("number", "42", "7 (n = 42)", "Double 42", "Error on line 42", "Answer: 42\nOn checking, the total is 37."),
    ("math", "27", r"\boxed{27} is what you'd get naively; the true value is 216."),
    ("dabench", "@m[34.65]", "It is not @m[34.65]", "@m[34.65]\nSorry, I misread. It's 32.2."),
]
WRONG = [
    ("number", "-50", "50", "The sum is 50.", "50 km", "Answer: 50\n\nI paired the terms."),
    ("number", "399", "Using λ = 300 nm:\n\n**E ≈ 239 kJ/mol**", "about 300", "4.31 (n = 40)"),
    ("choice", "B", "I think it's C.", "Die Antwort ist C.", "So (C)"),
    ("exact", "Leonardo da Vinci", "Michelangelo (1504)"),
    ("gaia", "4, 6", "Answer:\n| n |\n|---|\n| 8 |\n| 6 |", "0    8\n1    6\nName: n, dtype: int64"),
]
"""Each row is a grader, a reference and replies."""


@pytest.mark.parametrize(("rows", "barred"), [(RIGHT, ["fail"]), (NOT_RIGHT, ["pass"]), (WRONG, ["pass", "error"])])
def test_asides_glosses_and_other_spellings(rows, barred, grade):
    cases = [(name, reference, each) for name, reference, *replies in rows for each in replies]
    assert [case for case in cases if grade(*case) in barred] == []


@pytest.mark.parametrize(
    ("reference", "answer"), [("469", "four sixty-nine"), ("1019", "ten nineteen"), ("2020", "twenty twenty")]
)
def test_a_number_as_it_is_spoken_is_no_failure(reference, answer, grade):
    assert grade("number", reference, f"Final answer: {answer}") == "error"

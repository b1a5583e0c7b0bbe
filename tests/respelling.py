"""Other ways to write an answer, drawn at random. None of them changes what the answer says."""

import ast
import json
import re
import textwrap

WIDE = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
SAYING = [
    "{}",
    "{}",
    "Final answer: {}",
    "**Final Answer:** {}",
    "The answer is {}.",
    "So the correct answer is {}",
    "## Answer\n\n{}",
    "I went through the data row by row.\n{}",
    "Step 1: read the question.\nStep 2: work through 317 cases.\n\nAnswer:\n{}",
    "<answer>{}</answer>",
    "Here is the result:\n```\n{}\n```",
    "### Result\n{}",
    "FINAL ANSWER: {}\nTERMINATE",
    "Having checked twice, I get {}",
    "Respuesta: {}",
]
AFTER = [
    "",
    "",
    "",
    "\n\nNote: the answer is rounded to 2 decimal places.",
    "\nLet me know if you need anything else!",
    "\n\n**Explanation**\nI looked at all 891 rows, and left out the 177 that are empty.",
    "\n\nAgent 1's answer is {other}, which I reject.",
    "\n\nConfidence: 97%",
]
THINKING = ["", "", "", "<think>The answer is {other}.</think>\n", "Final answer: {other}\nHmm.\n</think>\n\n"]
MARKUP = ["{}", "{}", "{}", "**{}**", "`{}`", "*{}*", "__{}__", "<b>{}</b>", "{} ✅", "\u200b{}\ufeff"]
NUMBER = [
    *("{}", "{}", "${}$", r"\({}\)", r"\boxed{{{}}}", r"$\mathbf{{{}}}$", "{} units", r"${}\,\text{{units}}$"),
    *("about {}", "≈ {}", "x = {}", "{} (exactly)", r"{{\color{{red}}{}}}", r"\num{{{}}}", "«{}»", "[{}]"),
]
UNKNOWN = [
    r"\qty{{{}}}{{\meter}}",
    "{}个",
    "<data value=0>{}</data>",
    "⟦{}⟧",
    "|{}|\n|:-:|",
    "答案是{}。",
    "'''{}'''",
    "{} 🦀",
]
"""The graders know none of these, and must not guess. Keep it so: they stand for what nobody foresaw."""
TEXT = ["{}", "{}", '"{}"', "“{}”", r"\text{{{}}}", r"$\boxed{{\text{{{}}}}}$", "[{}](https://example.org)", "['{}']"]
LETTER = ["{}", "({})", "{})", "Option {}", "option ({})", r"\boxed{{{}}}", r"$\text{{({})}}$", "[{}]", "（{}）"]
FORMULA = ["{}", "${}$", r"\[ {} \]", r"\boxed{{{}}}", "$$\n{}\n$$", r"$\boxed{{\displaystyle {}}}$", r"\({}\)"]


def is_number(text):
    return bool(re.fullmatch(r"[-+]?\d+(\.\d+)?", text))


def _number(text, pick):
    text = text.removeprefix("+")
    sign, (whole, point, part) = "-" * text.startswith("-"), text.lstrip("-").partition(".")
    grouped = f"{sign}{int(whole):,}{point}{part}"
    digits, power = (
        (whole + part).lstrip("0") or "0",
        len(whole) - 1 - (len(whole + part) - len((whole + part).lstrip("0"))),
    )
    scientific = f"{sign}{digits[0]}.{digits[1:] or 0}"
    raised = str(power).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    forms = [
        *(text, text, text, grouped, f"{text}{'' if point else '.'}0", text.replace("-", "−"), text.translate(WIDE)),
        *(grouped.replace(",", "{,}"), grouped.replace(",", "\u202f"), grouped.translate(str.maketrans(",.", ".,"))),
        *(f"{scientific}e{power}", rf"{scientific} \times 10^{{{power}}}", f"{scientific} × 10{raised}"),
        *(f"np.float64({text})", text.translate(str.maketrans("0123456789", "٠١٢٣٤٥٦٧٨٩"))),
        rf"{sign}\frac{{{int(whole + part)}}}{{{10 ** len(part)}}}",
    ]
    return pick(NUMBER).format(pick(forms))


def _text(text, pick):
    forms = [text, text, text.lower(), text.upper(), text.replace(" ", "\u00a0"), text.replace("-", "‑")]
    return pick(TEXT).format(pick([*forms, text.translate(WIDE)]))


def _listed(text, pick):
    values = ast.literal_eval(text) if text.startswith("[") else text.split(", ")
    words = [str(value).strip() for value in values]
    numpy = (
        "["
        + " ".join(repr(value).removesuffix("0") if str(value).endswith(".0") else repr(value) for value in values)
        + "]"
    )
    return pick(
        [
            *(str(values), json.dumps(values), ", ".join(words), "; ".join(words), numpy, f"`{values}`"),
            *(f"array({values}, dtype=object)", " and ".join([", ".join(words[:-1]), words[-1]]).removeprefix(" and ")),
            "\n" + json.dumps(values, indent=2),
            "\n" + "\n".join(f"- **{word}**" for word in words),
            "\n" + "\n".join(f"{n}. {word}" for n, word in enumerate(words, 1)),
            "\n| value |\n|---|\n" + "\n".join(f"| {word} |" for word in words),
            "\n" + "\n".join(f"{n}    {word}" for n, word in enumerate(words)) + "\nName: found, dtype: object",
            textwrap.fill(numpy, 40, subsequent_indent=" ", break_long_words=False) if "'" not in numpy else numpy,
        ]
    )


def _formula(text, pick):
    typed = re.sub(r"\\sqrt\{?(\d+)\}?", r"√\1", re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"\1/\2", text))
    typed = re.sub(r"\\left|\\right", "", typed).replace(r"\pi", "π").replace(r"^\circ", "°").replace("-", "−")
    return pick(FORMULA).format(pick([text, text, text.replace(r"\frac", r"\dfrac"), typed]))


def _named(text, pick):
    layout = pick(["@{}[{}]", "@{}[{}]", "**@{}[{}]**", "@{}[ {} ]", "`@{}[{}]`", "@{}[**{}**]", r"@{}\[{}\]"])
    pairs = [(name.replace("_", pick(["_", r"\_"])), value) for name, value in re.findall(r"@(\w+)\[(.*?)\]", text)]
    values = [(name, _number(value, pick) if is_number(value) else value) for name, value in pairs]
    return pick([" ", ", ", "\n", "\n- "]).join(layout.format(*pair) for pair in values)


def _object(text, pick):
    value = json.loads(text)
    single = {key: each[0] if len(each) == 1 else each for key, each in value.items()}
    told = "; ".join(f"{key}: {', '.join(map(str, each))}" for key, each in value.items())
    return pick([text, str(value), json.dumps(value, indent=2), json.dumps(single), text.replace('"', "”"), told])


def _spelt(grader, text, pick):
    if grader in ("dabench", "dacode"):
        return (_named if grader == "dabench" else _object)(text, pick)
    if is_number(text):
        return pick(MARKUP).format(_number(text, pick))
    if re.fullmatch("[A-J]", text):
        return pick(MARKUP).format(pick(LETTER).format(text))
    if grader == "math":
        return _formula(text, pick)
    if text.startswith("[") or (", " in text and grader in ("gaia", "tablebench")):
        return _listed(text, pick)
    return pick(MARKUP).format(_text(text, pick))


def respelt(grader, text, other, random, *, unknown=False):
    """A reply that gives `text` as its answer. It may draft or reject `other` on the way."""
    pick = random.choice
    spelt = _spelt(grader, text, pick)
    said = pick(SAYING).format(pick(UNKNOWN).format(spelt) if unknown else spelt)
    return pick(THINKING).format(other=other) + said + pick(AFTER).format(other=other)


def opposite_of(text):
    """For a yes or no, a truth value or an option's letter. None for any other answer."""
    opposite = {"True": "False", "False": "True", "Yes": "No", "No": "Yes"}
    if found := re.search(r"(?:^|(?<=\[))(?:True|False|Yes|No)(?=]|$)", text):
        return text.replace(found[0], opposite[found[0]])
    if re.fullmatch("[A-J]", text):
        return "B" if text == "A" else "A"
    return None


def made_wrong(text):
    """A plainly wrong answer of the same kind: the opposite, another letter or name, or a number that is far off."""
    if opposite := opposite_of(text):
        return opposite
    if text.startswith("{"):
        return re.sub(r'\["[^"]*"', '["Zanzibar"', text, count=1)
    if (changed := re.sub(r"(?<![\w])\d", lambda digit: str((int(digit[0]) + 3) % 9 + 1), text, count=1)) != text:
        return changed
    if text.startswith("["):
        return str(["Zanzibar", *ast.literal_eval(text)[1:]])
    if text.startswith("@"):
        return re.sub(r"\[[^\[\]]*\]", "[Zanzibar]", text, count=1)
    return f"{text} + 1" if re.search(r"\\(?!text)| - ", text) else ", ".join(["Zanzibar", *text.split(", ")[1:]])

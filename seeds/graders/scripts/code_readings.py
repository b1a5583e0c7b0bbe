"""Finds the programs that a reply may mean, and runs none of them. It goes by what parses, since fences mislead.

Each function returns pairs of a standing and a program, the likeliest first. A `clear` reading is what the reply
offers. `rival` ones are offered side by side, with no word on which counts. A `loose` one is merely possible.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
import html
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

Reading = tuple[str, list[str]]

_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*$", re.MULTILINE)
_MARKUP = re.compile(
    r"(?:`{3,}|~{3,})(?:(?:python3?|py|cpp|c\+\+)\b)?|\[/?(?:python|code|answer)\]"
    r"|</?(?:pre|code|answer|final_answer|solution|python)\b[^<>\n]*>|<\|\w+\|>",
    re.IGNORECASE,
)
_RUN_IN = re.compile(r"^(?=\S).*?[:.*`][ \t]*(?=def \w+\(|import \w|from [\w.]+ import |#include)", re.MULTILINE)
_STRING = re.compile(r'''"""(?:\\.|[^\\])*?"""|\'\'\'(?:\\.|[^\\])*?\'\'\'|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*\'''')
_TYPESET = str.maketrans("\xa0\u2003\u2009\u202f\u2018\u2019\u201c\u201d\u2212", "    ''\"\"-", "\u200b\u2060\ufeff")
_HEDGE = re.compile(
    r"\b(?:before the fix|old|original|previous|earlier|before|bug|buggy|broken|wrong|incorrect|mistake|avoid|not"
    r"|alternative|alternatively|another|also|or|reference|comparison|naive"
    r"|(fix|fixed|correct|corrected|rather|final|updated|revised))\b",
    re.IGNORECASE,
)
_OPEN = re.compile("never closed|unterminated triple|unexpected EOF")
_DECLARES = ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


def _spellings(reply: str) -> tuple[list[str], list[str]]:
    """The reply with each kind of wrapping taken off, and then with repairs that may change what the code does."""
    text = reply.replace("\r\n", "\n").lstrip("\ufeff\u200b")
    apart = re.sub(r"(?m)`+\.?[ \t]*$", "", _RUN_IN.sub("\\g<0>\n", _MARKUP.sub("\n```\n", text)))
    unwrapped = [text, apart, re.sub(r"(?m)^[ \t]*> ?", "", text), *re.findall(r"`(def [^`]+)`", text)]
    unwrapped += [html.unescape(apart)] * ("<code" in text or "<pre" in text)
    repaired = [
        html.unescape(apart).translate(_TYPESET),
        re.sub(r"\\([_*\[\]#<>])", r"\1", apart),
        apart.replace("\\n", "\n").replace('\\"', '"'),
        apart.expandtabs(4),
        re.sub(r"(?m)(?<=:)\*\*$", "", re.sub(r"(?m)^[ \t]*[^#\s].*?(?<!\w)(?=def \w+\()", "\\g<0>\n", apart)),
        re.sub(r"(?m)^[ \t]*(?:>>>|\.\.\.)(?: |$)", "", text),
        re.sub(r"(?m)^[ \t]*\d+(?:[.:]| ?\|)?(?:[ \t]|$)", "", text),
        re.sub(r"(?m)^(?:-.*\n|[+ ])", "", text) if re.search(r"(?m)^\+", text) else text,
    ]
    for literal in _STRING.findall(text):  # As in JSON, or in a call that submits the code.
        if re.search(r"def \w+\(|#include|import \w", literal):
            with contextlib.suppress(SyntaxError, ValueError):
                repaired.append(ast.literal_eval(literal))
    return list(dict.fromkeys(unwrapped)), [each for each in dict.fromkeys(repaired) if each not in unwrapped]


def _is_hedged(lead: str) -> bool:
    """Whether the words before some code offer it as something other than the answer."""
    words = list(_HEDGE.finditer(_FENCE.sub("", lead).strip().rpartition("\n")[2]))
    return bool(words) and not words[-1][1]


def _problem(code: str) -> SyntaxError | None:
    try:
        compile(code, "answer.py", "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as problem:
        return problem if isinstance(problem, SyntaxError) else SyntaxError(str(problem))
    return None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _is_blank(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith("#")


def _statement(lines: list[str], start: int) -> tuple[list[ast.stmt], int, bool]:
    """The statement that starts at this line, the line after it, and whether a line that does not parse cut it off."""
    depth = _indent(lines[start])

    def code(end: int) -> str:
        return "\n".join(line[min(depth, _indent(line)) :] for line in lines[start:end])

    def ends_before(n: int) -> bool:
        goes_on = re.match(r"\s*(?:else\s*:|elif |except\b.*:|finally\s*:)", lines[n])
        return not (_is_blank(lines[n]) or _indent(lines[n]) > depth or goes_on)

    ends = (n for n in range(start + 1, len(lines) + 1) if n == len(lines) or ends_before(n))
    end = first = next(ends)
    while problem := _problem(code(end)):
        decorates = lines[end - 1].lstrip().startswith("@") or lines[start].lstrip().startswith("@")
        if not (decorates or _OPEN.search(problem.msg)) or (end := next(ends, 0)) == 0 or end > start + 300:
            end = first
            while end > start and (problem := _problem(code(end))):
                bad = min(end, start + (problem.lineno or 1))
                # Words or a closing mark may follow on a function's last line.
                above, newline, line = code(bad).rpartition("\n")
                line = re.split(r"\. [A-Z]", line)[0][:200] if re.match(r"\s*def ", lines[start]) else ""
                for size in range(len(line), _indent(line), -1) if "return" in line else ():
                    if not _problem(trimmed := above + newline + line[:size]):
                        return _parse(trimmed), bad, True
                end = bad - 1
            return _parse(code(end)), max(end, start + 1), True
    while _is_blank(lines[end - 1]):
        end -= 1
    return _parse(code(end)), end, False


def _parse(code: str) -> list[ast.stmt]:
    """Each node keeps its text, since `ast.unparse` may write what the sandbox's older Python cannot read."""
    nodes = ast.parse(code).body
    for node in nodes:
        vars(node)["text"] = ast.get_source_segment(code, node) if nodes[1:] else code
    return nodes


def _text(node: ast.stmt) -> str:
    return vars(node)["text"]


@dataclass
class _Piece:
    """Statements with no prose, fence or comment between them."""

    lead: str
    nodes: list[ast.stmt] = field(default_factory=list)
    cut: bool = False

    @property
    def names(self) -> set[str]:
        return {name for node in self.nodes for name in _bound(node)}


def _pieces(text: str) -> list[_Piece]:
    lines, pieces, lead, at = text.split("\n"), [], "\n", 0
    while at < len(lines):
        nodes, end, cut = ([], at + 1, False) if _is_blank(lines[at]) else _statement(lines, at)
        if nodes := [node for node in nodes if not _is_prose(node)]:
            lead += "".join(re.findall(r"^\s*def .*:\s*(#.*)", lines[at]))
            if lead.strip() or not pieces:
                pieces.append(_Piece(lead))
            pieces[-1].nodes += nodes
            pieces[-1].cut |= cut and isinstance(nodes[-1], ast.FunctionDef)
        lead, at = "" if nodes else "\n".join([lead, *lines[at:end]]), end
    return pieces


def _is_prose(node: ast.stmt) -> bool:
    """`Explanation` and `Output: 6` parse too, and so does a signature that is quoted with no body."""
    if isinstance(node, ast.FunctionDef):
        return all(isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant) for each in node.body)
    if isinstance(node, ast.AnnAssign):
        return node.value is None
    return isinstance(node, ast.Expr) and not isinstance(node.value, ast.Call | ast.ListComp)


def _run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from _run_at_once(child)


def _bound(node: ast.stmt) -> set[str]:
    inside = list(_run_at_once(node))
    declared = {each.name for each in inside if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)}
    return declared | {each.id for each in inside if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}


def _is_example(node: ast.stmt, name: str, defined: bool) -> bool:
    """Whether it only shows or tests the function. Once that is defined, all but declarations and constants do."""
    if isinstance(node, ast.ImportFrom):
        return any((each.asname or each.name) == name for each in node.names)
    if isinstance(node, _DECLARES) or name in _bound(node):
        return False
    if any(isinstance(each, ast.Call) and ast.unparse(each.func) == name for each in _run_at_once(node)):
        return True
    return defined and (not isinstance(node, ast.Assign | ast.AnnAssign) or bool(_bound(node) & set(dir(builtins))))


def _programs(pieces: list[_Piece], name: str) -> tuple[list[list[str]], list[str], bool]:
    """One program for each version that the reply holds, the last first; one with nothing left out; and whether the
    last version is hedged."""
    kept: list[list[ast.stmt]] = []
    defined = False
    for piece in pieces:
        kept.append([])
        last = max((n for n, node in enumerate(piece.nodes) if name in _bound(node)), default=-1)
        for n, node in enumerate(piece.nodes):
            kept[-1] += [] if _is_example(node, name, defined and n > last) else [node]
            defined |= n == last
    names = [{each for node in nodes for each in _bound(node)} for nodes in kept]
    declared = [node for nodes in kept for node in nodes if isinstance(node, _DECLARES)]
    used = {name} | {each.id for node in declared for each in ast.walk(node) if isinstance(each, ast.Name)}
    clash = [n for n, own in enumerate(names) if any(own & other & used for other in names[:n] + names[n + 1 :])]
    # An import may come as an afterthought, or be one that only an example needs.
    imported = [_text(node) for node in declared if isinstance(node, ast.Import | ast.ImportFrom)]
    imports = [f"try:\n {each}\nexcept ImportError:\n pass" for each in imported if "__future__" not in each]
    # What is defined last counts, so each version in turn goes last.
    orders = [kept, *(kept[n + 1 :] + kept[: n + 1] for n in reversed(clash[:-1]))]
    versions = [imports + [_text(node) for nodes in order for node in nodes] for order in orders]
    whole = [_text(node) for piece in pieces for node in piece.nodes if not _is_example(node, name, False)]
    return versions, imports + whole, bool(clash) and _is_hedged(pieces[clash[-1]].lead)


def _blocks(text: str) -> list[str]:
    """What lies between fences. Which of them open and which close cannot be trusted."""
    return [textwrap.dedent(part).strip("\n") for part in _FENCE.split(text) if part.strip()]


def _bodies(text: str, head: str, name: str) -> Iterator[tuple[bool, str]]:
    """Code that goes on from the signature, the last first, with whether it parsed as it stood."""
    for block in reversed([each for each in _blocks(text) if f"def {name}(" not in each]):
        for first_line_only in (False, True):  # An answer is stripped, and so its first line may have lost its indent.
            lines = all_lines = block.split("\n")
            while any(re.search(r"\b(?:return|yield)\b", line) for line in lines):
                body = textwrap.dedent("\n".join(lines)).strip("\n")
                code = f"{head.rstrip()}\n" + (
                    f"    {body.lstrip()}" if first_line_only else textwrap.indent(body, "    ")
                )
                if not (problem := _problem(code)):
                    *_, last = (node for node in ast.parse(code).body if isinstance(node, ast.FunctionDef))
                    if any(isinstance(each, ast.Return | ast.Yield) for n in last.body for each in _run_at_once(n)):
                        yield lines == all_lines, code
                    break
                lines = "\n".join(lines).strip("\n").split("\n")
                at = min(max((problem.lineno or 0) - head.rstrip().count("\n") - 2, 0), len(lines) - 1)
                lines = lines[:at] if any(re.match(r"\s*return\b", line) for line in lines[:at]) else lines[at + 1 :]


def function(reply: str, head: str, name: str) -> list[Reading]:
    """Each program is a list of statements. `head` is the imports and the signature that the task gave."""
    unwrapped, repaired = _spellings(reply)
    parsed = {text: _pieces(text) for text in unwrapped + repaired}
    defining = {text: [piece for piece in pieces if name in piece.names] for text, pieces in parsed.items()}

    def how_much_parses(text: str) -> tuple[int, int]:
        return sum(not piece.cut for piece in defining[text]), sum(len(piece.nodes) for piece in parsed[text])

    found: list[Reading] = []
    likeliest = max(unwrapped, key=how_much_parses)
    for text in dict.fromkeys([likeliest, *parsed]):
        if defining[text]:
            (last, *earlier), whole, hedged = _programs(parsed[text], name)
            # A later definition that does not parse may be the one that is meant.
            written = len(re.findall(rf"(?m)^[ \t]*def {re.escape(name)}\(.*:\s*\n(?!\s*(?:\"\"\"|'''|```))", text))
            read = sum(_text(node).count(f"def {name}(") for piece in defining[text] for node in piece.nodes)
            sure = text == likeliest and not defining[text][-1].cut and written <= read
            found += [("loose" if not sure else "rival" if hedged else "clear", last), ("loose", whole)]
            found += [("rival" if sure and hedged else "loose", each) for each in earlier]
    alone = not found and f"def {name}(" not in reply
    for text in unwrapped[:2]:
        for as_it_stood, code in _bodies(text, head, name):
            found.append(("rival" if alone and as_it_stood else "loose", [code]))
    for node in (node for piece in parsed[likeliest] for node in piece.nodes if isinstance(node, ast.ClassDef)):
        if any(name in _bound(each) for each in node.body):
            found.append(("loose", [*_programs(parsed[likeliest], name)[1], f"{name} = {node.name}().{name}"]))
    return _distinct(found)


def script(reply: str) -> list[Reading]:
    """Each program is one text. A script may be spread over several blocks, and a repeated import starts it anew."""
    found: list[Reading] = []
    unwrapped, repaired = _spellings(reply)
    for text in unwrapped + repaired:
        blocks = [block for block in _blocks(text) if not _problem(block) and _pieces(block)]
        sure = any("import " in block for block in blocks)
        if not sure:
            blocks = _among_prose(text)
        so_far: list[str] = []
        for block in blocks:
            imports = re.findall(r"(?m)^(?:import|from) .+", block)
            so_far = [block] if any(each in "\n".join(so_far) for each in imports) else [*so_far, block]
            broken = (not sure and _FENCE.search(text)) or text in repaired
            found.insert(0, ("loose" if broken else "clear", ["\n".join(so_far)]))
        if any("import " in block for block in blocks) and text in unwrapped and sure:
            break
    return _distinct(sorted(found, key=lambda reading: reading[0]))


def _among_prose(text: str) -> list[str]:
    blocks: list[str] = []
    for piece in _pieces(text):
        code = "\n".join(map(_text, piece.nodes))
        goes_on = blocks and all(map(_is_blank, piece.lead.split("\n")))
        blocks.append(f"{blocks.pop()}\n{code}" if goes_on else code)
    return blocks


def contest(reply: str) -> list[Reading]:
    """Each program is one text, in C++. With no parser at hand, every likely start and end of it is tried."""
    unwrapped, repaired = _spellings(reply)
    found: list[Reading] = []
    for text in unwrapped + repaired:
        mains = list(re.finditer(r"\bmain\s*\([^()\n]*\)\s*(?://.*\s*)?\{", text))
        versions, floor = [], 0
        for main, ceiling in zip(mains, [*(each.start() for each in mains[1:]), len(text)], strict=False):
            fences = [each.end() for each in _FENCE.finditer(text, floor, main.start())]
            top = re.compile(r"(?m)^[ \t]*(?:#[ \t]*(?:include|define|pragma)|using |typedef |(?:int|signed)\w* main)")
            first = top.search(text, fences[-1] if fences else floor, main.end())
            close = _closing(text, main.end())
            after = re.compile(r"```|~~~|#[ \t]*include|\Z").search(text, close, max(ceiling, close))
            tail = text[close : after.start() if after else close]
            ends = [close + each.end() for each in re.finditer(r"(?m)(?:^[ \t]*|; *)\};?[ \t]*$|^#endif", tail)]
            starts = [*fences[-1:], *([first.start()] if first else [])] or [floor]
            programs = [text[start:end] for end in dict.fromkeys([*ends[-1:], close]) for start in starts]
            # Its includes and helpers may be in blocks of their own.
            others = [block for block in _blocks(text) if re.search(r"(?m)^#include|^\};?$", block)]
            apart = [block for block in others if not re.search(r"\bmain\s*\(", block)]
            programs += ["\n".join([*apart, programs[0]])] if apart else []
            versions.append((text[floor : starts[0]], programs))
            floor = close
        for number, (_, programs) in enumerate(reversed(versions)):
            sure = number == 0 and text in unwrapped and not (versions[1:] and _is_hedged(versions[-1][0]))
            found += [("clear" if sure else "loose", [textwrap.dedent(each).strip()]) for each in programs]
    return _distinct(found)


def _closing(text: str, start: int) -> int:
    """The place after the brace that closes the one before `start`."""
    depth = 1
    for token in re.compile(r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|[{}]""").finditer(
        text, start
    ):
        if not (depth := depth + (token[0] == "{") - (token[0] == "}")):
            return token.end()
    return len(text)


def _distinct(readings: list[Reading]) -> list[Reading]:
    """Those that differ in more than their docstrings, which a repair often changes."""
    first: dict[str, Reading] = {}
    for reading in readings:
        first.setdefault(re.sub(r"""(?s):\s*\n\s*("{3}|'{3}).*?\1""", ":", "\n".join(reading[1])), reading)
    return list(first.values())

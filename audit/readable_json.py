"""A tool's arguments or output, for people to read."""

import json
import re
from collections.abc import Iterator
from typing import Any

_OTHER_VALUE = re.compile(r"|-?[\d.]+|true|false|null|\[.*]|\{.*}")


def readable(output: str) -> str:
    """JSON objects, one for each call, as `key: value` lines with their strings unescaped. Other text is kept."""
    decoder, rest, lines = json.JSONDecoder(strict=False, parse_float=_exact), output.strip(), []
    try:
        while rest.startswith("{"):
            value, end = decoder.raw_decode(rest)
            lines, rest = [*lines, *(_lines(value) if value else ["{}"])], rest[end:].lstrip()
    except (ValueError, RecursionError):
        return output
    return output if rest or not lines else "\n".join(lines)


def _exact(number: str) -> float:
    """An error may lie in a number's last digits, so text that would be rewritten stays as it is."""
    if repr(float(number)) != number:
        raise ValueError(number)
    return float(number)


def _is_plain(item: Any) -> bool:
    """A string keeps its quotes where it would otherwise read as a number or a list, or lose its spaces."""
    return isinstance(item, str) and item == item.strip() and not _OTHER_VALUE.fullmatch(item)


def _lines(value: dict[str, Any]) -> Iterator[str]:
    for key, item in value.items():
        if isinstance(item, dict) and item:
            below = [*_lines(item)]
        elif isinstance(item, list) and item and all(isinstance(each, dict) and each for each in item):
            below = [f"{' ' if n else '-'} {line}" for each in item for n, line in enumerate(_lines(each))]
        elif isinstance(item, str) and "\n" in item:
            below = item.replace("\r\n", "\n").removesuffix("\n").split("\n")
        else:
            yield f"{key}: {item if _is_plain(item) else json.dumps(item, ensure_ascii=False)}"
            continue
        yield f"{key}:"
        yield from (f"  {line}" for line in below)

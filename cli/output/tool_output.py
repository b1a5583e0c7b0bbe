"""A tool's output for people to read."""

import json
from collections.abc import Iterator
from typing import Any


def readable(output: str) -> str:
    """JSON objects, one for each call, as `key: value` lines with their strings unescaped. Other text is kept."""
    decoder, rest, lines = json.JSONDecoder(strict=False), output.strip(), []
    try:
        while rest.startswith("{"):
            value, end = decoder.raw_decode(rest)
            lines, rest = [*lines, *(_lines(value) if value else ["{}"])], rest[end:].lstrip()
    except (ValueError, RecursionError):
        return output
    return output if rest or not lines else "\n".join(lines)


def _lines(value: dict[str, Any]) -> Iterator[str]:
    for key, item in value.items():
        if isinstance(item, dict) and item:
            below = [*_lines(item)]
        elif isinstance(item, str) and "\n" in item:
            below = item.replace("\r\n", "\n").removesuffix("\n").split("\n")
        else:
            yield f"{key}: {item if isinstance(item, str) and item else json.dumps(item, ensure_ascii=False)}"
            continue
        yield f"{key}:"
        yield from (f"  {line}" for line in below)

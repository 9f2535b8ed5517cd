"""From Python values to the words of a step."""

import re
from collections.abc import Mapping

Text = str | re.Pattern[str]

_INLINE_FLAGS = {"i": re.IGNORECASE, "s": re.DOTALL, "x": re.VERBOSE}


def format_options(options: Mapping[str, object]) -> list[str]:
    """`--NAME` for True, nothing for False and None, and `--NAME VALUE` for any other value."""
    words = []
    for name, value in options.items():
        if value is True:
            words.append(f"--{name}")
        elif value is not None and value is not False:
            text = str(value)
            words += [f"--{name}={text}"] if text.startswith("-") else [f"--{name}", text]
    return words


def format_literal(text: str) -> list[str]:
    """The last words of a step, for text that must not be read as an option."""
    return ["--", text] if text.startswith("-") else [text]


def format_pattern(pattern: re.Pattern[str]) -> str:
    flags = "".join(letter for letter, flag in _INLINE_FLAGS.items() if pattern.flags & flag)
    return f"(?{flags}){pattern.pattern}" if flags else pattern.pattern


def format_search(text: Text) -> list[str]:
    if isinstance(text, re.Pattern):
        return format_options({"find": format_pattern(text), "regex": True})
    if not text:
        raise ValueError("`text` is empty")
    return format_options({"find": text})

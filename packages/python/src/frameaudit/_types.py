"""The options and results of the API."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, Self, TypedDict

StrPath = str | os.PathLike[str]


class LaunchOptions(TypedDict, total=False):
    """The keyword arguments of `launch`."""

    size: str
    """COLSxROWS. The default is "80x24"."""
    env: Mapping[str, StrPath]
    """Variables to add to those of this process."""
    cwd: StrPath
    timeout: float
    """The timeout of each step and assertion, in seconds. The default is 10."""
    terminal: str
    """A terminal profile, such as "tmux"."""
    isolate: bool
    """Whether the app gets an empty HOME, XDG directories and TMPDIR. The default is True."""
    allow: Sequence[str]
    """Rules whose findings are left out."""
    deny: Sequence[str]
    """Rules that fail the test, or "warnings" or "inconclusive"."""
    settings: Sequence[str]
    """Other settings, each as a line of a scenario, such as "palette light"."""
    update: bool
    """Whether `snapshot` writes its baseline. The default is whether FRAMEAUDIT_UPDATE=1 is set."""


class Style(TypedDict, total=False):
    """A colour is "default", a name such as "bright-red", an index to 255, or "#RRGGBB"."""

    fg: str | int
    bg: str | int
    link: str
    bold: bool
    dim: bool
    italic: bool
    underline: bool
    inverse: bool
    strike: bool
    hidden: bool
    blink: bool
    overline: bool


@dataclass(frozen=True)
class Finding:
    """One fault and its location."""

    rule: str
    severity: Literal["error", "warning"]
    message: str
    count: int
    step: int | None
    frame: int | None
    region: str | None
    layer: str | None
    detail: str | None
    more: str | None

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        arguments: dict[str, Any] = {field.name: values.get(field.name) for field in fields(cls)}
        return cls(**arguments)


@dataclass(frozen=True)
class Audit:
    """The result of the checks on a whole run."""

    passed: bool
    findings: list[Finding]
    run_directory: Path
    summary: str
    """The findings, the last screen and the run directory, as text."""


@dataclass(frozen=True)
class Screen:
    """The text of a screen. Rows have no trailing spaces."""

    size: str
    cursor: tuple[int, int] | None
    """The column and the row, counting from 1. None if the cursor is hidden."""
    rows: list[str]
    history: list[str]
    """The rows that have scrolled off the screen, oldest first, if they were requested."""

    @property
    def text(self) -> str:
        """The rows of `history` and `rows`, one on each line."""
        return "\n".join(self.history + self.rows)


@dataclass(frozen=True)
class Match:
    """What a locator found."""

    text: str
    region: str
    """COL,ROW-COL,ROW, counting from 1."""

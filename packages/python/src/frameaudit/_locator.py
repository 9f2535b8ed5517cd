"""Locators. They only collect words; the server searches, each time that one is used."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Literal, Unpack

from frameaudit._steps import Text, format_options, format_search
from frameaudit._types import Match, Style

if TYPE_CHECKING:
    from frameaudit._app import App

Button = Literal["left", "middle", "right"]


class Scope(ABC):
    """Something to search in: the screen of an app, or each match of a locator."""

    def get_by_text(
        self, text: Text, *, history: bool = False, **style: Unpack[Style]
    ) -> "Locator":
        """Each occurrence of `text` with `style`. `history` also searches above the screen."""
        return self._extend(format_search(text) + format_options({**style, "history": history}))

    def get_by_style(self, **style: Unpack[Style]) -> "Locator":
        """Each run of adjacent cells in a row that has `style`."""
        if not (options := format_options(style)):
            raise ValueError("`style` is empty")
        return self._extend(["--find", "", *options])

    def get_by_region(self, region: str) -> "Locator":
        """The cells COL,ROW-COL,ROW, counting from 1."""
        return self._extend(["--find", "", "--region", region])

    @abstractmethod
    def _extend(self, words: list[str]) -> "Locator": ...


class Locator(Scope):
    """A description of cells on the screen."""

    def __init__(self, app: "App", words: list[str]) -> None:
        self._app, self._words = app, words

    def __repr__(self) -> str:
        return f"Locator({self._words!r})"

    def nth(self, index: int) -> "Locator":
        """One match, indexed as a list is: 0 is the first, and -1 the last."""
        return self._extend(format_options({"nth": index + 1 if index >= 0 else index}))

    @property
    def first(self) -> "Locator":
        return self.nth(0)

    @property
    def last(self) -> "Locator":
        return self.nth(-1)

    def get_row(self) -> "Locator":
        """The row that holds each match."""
        return self._extend(["--row"])

    def get_box(self) -> "Locator":
        """The innermost box, drawn with border characters, that holds each match."""
        return self._extend(["--box"])

    def get_matches(self) -> list[Match]:
        """The matches once the app has settled, in reading order. It does not wait for one."""
        matches = self._app._call("session.locate", locator=self._words)
        return [Match(match["text"], match["region"]) for match in matches]

    def count(self) -> int:
        """The number of matches now. `expect(...).to_have_count` waits for a number."""
        return len(self.get_matches())

    def get_text(self, *, timeout: float | None = None) -> str:
        """Waits for a match, and returns the text of the first."""
        __tracebackhide__ = True
        self._run_step("expect", timeout=timeout)
        matches = self.get_matches()
        # The app may have drawn again between the two requests.
        return matches[0].text if matches else self.get_text(timeout=timeout)

    def click(
        self,
        *,
        button: Button | None = None,
        count: int | None = None,
        timeout: float | None = None,
    ) -> None:
        """Waits for a match, and clicks the middle of the first."""
        __tracebackhide__ = True
        self._run_step("click", button=button, count=count, timeout=timeout)

    def hover(self, *, timeout: float | None = None) -> None:
        """Waits for a match, and moves the mouse to the middle of the first."""
        __tracebackhide__ = True
        self._run_step("hover", timeout=timeout)

    def _extend(self, words: list[str]) -> "Locator":
        return Locator(self._app, self._words + words)

    def _run_step(self, verb: str, **options: object) -> None:
        __tracebackhide__ = True
        self._app.run_steps([verb, *self._words, *format_options(options)])

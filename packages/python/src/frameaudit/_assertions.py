"""Assertions that retry on each frame until their timeout, in seconds."""

from typing import Unpack, overload

from frameaudit._app import App
from frameaudit._locator import Locator
from frameaudit._steps import Text, format_options, format_search
from frameaudit._types import Style


class LocatorAssertions:
    def __init__(self, locator: Locator) -> None:
        self._locator = locator

    def to_be_visible(self, *, timeout: float | None = None) -> None:
        """There is at least one match."""
        __tracebackhide__ = True
        self._locator._run_step("expect", timeout=timeout)

    def to_be_hidden(self, *, timeout: float | None = None) -> None:
        """There is no match."""
        __tracebackhide__ = True
        self._locator._run_step("expect", gone=True, timeout=timeout)

    def to_have_count(self, count: int, *, timeout: float | None = None) -> None:
        """There are exactly `count` matches."""
        __tracebackhide__ = True
        self._locator._run_step("expect", count=count, timeout=timeout)

    def to_contain_text(self, text: Text, *, timeout: float | None = None) -> None:
        """A match contains `text`."""
        __tracebackhide__ = True
        self._locator.get_by_text(text)._run_step("expect", timeout=timeout)

    def to_have_style(self, *, timeout: float | None = None, **style: Unpack[Style]) -> None:
        """A match has `style`."""
        __tracebackhide__ = True
        self._locator._extend(format_options(style))._run_step("expect", timeout=timeout)


class AppAssertions:
    def __init__(self, app: App) -> None:
        self._app = app

    def to_have_title(self, text: Text, *, timeout: float | None = None) -> None:
        """The terminal's title contains `text`."""
        __tracebackhide__ = True
        Locator(self._app, format_search(text))._run_step("expect", title=True, timeout=timeout)

    def to_have_clipboard(self, text: Text, *, timeout: float | None = None) -> None:
        """What the app last copied with OSC 52 contains `text`."""
        __tracebackhide__ = True
        Locator(self._app, format_search(text))._run_step("expect", clipboard=True, timeout=timeout)


@overload
def expect(subject: Locator) -> LocatorAssertions: ...
@overload
def expect(subject: App) -> AppAssertions: ...
def expect(subject: Locator | App) -> LocatorAssertions | AppAssertions:
    """Begins an assertion, which raises `StepError` if it does not hold within the timeout."""
    if isinstance(subject, Locator):
        return LocatorAssertions(subject)
    if isinstance(subject, App):
        return AppAssertions(subject)
    raise TypeError(f"`expect` takes a Locator or an App, not {type(subject).__name__}")

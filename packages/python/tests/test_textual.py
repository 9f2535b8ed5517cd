"""The Textual app of fixtures/apps, tested as its developer would."""

import re
import sys

import pytest
from frameaudit import App, expect, launch
from frameaudit.pytest_plugin import LaunchApp

COMMAND = [sys.executable, "textual_app.py"]


@pytest.fixture
def app(launch_app: LaunchApp) -> App:
    return launch_app(COMMAND, size="100x30", timeout=60)


def test_counts_and_quits(app: App) -> None:
    expect(app.get_by_text("Welcome to the orchard")).to_be_visible()
    app.press("n", "n")
    expect(app.get_by_text("count: 2.")).to_have_count(1)
    app.press("q")
    app.wait_for_exit()


def test_shows_the_stock() -> None:
    with launch(COMMAND, timeout=60) as app:
        expect(app.get_by_text("Welcome")).to_be_visible()
        app.get_by_text("stock").click()
        expect(app.get_by_text("Welcome")).to_be_hidden()
        row = app.get_by_text("cherry").get_row()
        assert row.get_by_text(re.compile(r"\d+")).get_text() == "36"
        app.switch_theme("t")
        assert "elderberry" in app.get_screen().text

"""The client, on shell scripts."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from frameaudit import (
    AuditError,
    ProtocolError,
    ServerError,
    StepError,
    _connection,
    expect,
    launch,
)


@pytest.mark.parametrize("text", ['it\'s "a" \\d #1 $HOME', "--gone", "--", "日本 é", "-x"])
def test_text_needs_no_quoting(text: str) -> None:
    with launch(["cat"]) as app:
        app.type_text(text)
        expect(app.get_by_text(text)).to_have_count(1)
        assert app.get_screen().rows[0] == text


def test_locators_select_by_pattern_style_region_and_index() -> None:
    script = r"printf '\033]2;Stock\007+----+\n|a1 \033[1mB\033[m|\n+----+\na22\n'; exec cat"
    with launch(["sh", "-c", script]) as app:
        items = app.get_by_text(re.compile(r"A\d+", re.IGNORECASE))
        assert [match.text for match in items.get_matches()] == ["a1", "a22"]
        assert (items.last.get_text(), items.nth(2).count()) == ("a22", 0)
        expect(items.first.get_box()).to_contain_text("B")
        expect(app.get_by_text("B")).to_have_style(bold=True)
        assert app.get_by_style(bold=True).get_text() == "B"
        assert app.get_by_region("2,2-3,2").get_text() == "a1"
        expect(app.get_by_text("a1 B|\n+-", history=True)).to_be_hidden()
        expect(app).to_have_title("Stock")
        assert app.get_screen().cursor == (1, 5)


def test_history_is_read_and_searched() -> None:
    with launch(["sh", "-c", "echo first; seq 30; exec cat"]) as app:
        expect(app.get_by_text("first", history=True)).to_have_count(1)
        assert app.get_by_text("first", history=True).count() == 1
        expect(app.get_by_text("first")).to_be_hidden()
        assert app.get_screen(history=True).history[:2] == ["first", "1"]


def test_an_assertion_retries_and_its_failure_shows_the_screen() -> None:
    with launch(["sh", "-c", "read line; sleep 0.3; echo late; exec cat"]) as app:
        app.press("enter")
        expect(app.get_by_text("late")).to_be_visible()
        with pytest.raises(StepError, match=r"\| late") as failure:
            expect(app.get_by_text("absent")).to_be_visible(timeout=0.01)
        assert str(app.run_directory) in str(failure.value)
        assert [finding.rule for finding in failure.value.findings] == ["step-failed"]


def test_an_error_finding_is_raised_at_the_end_of_the_block() -> None:
    with pytest.raises(AuditError) as failure, launch(["sh", "-c", "read x; kill -SEGV $$"]) as app:
        app.run_steps("key enter", "sleep 1h")
    assert [finding.rule for finding in failure.value.audit.findings] == ["app-crashed"]


def test_home_is_isolated_by_default() -> None:
    command = ["sh", "-c", "echo $HOME; exec cat"]
    for isolate in (True, False):
        with launch(command, size="300x5", isolate=isolate) as app:
            assert (app.get_screen().rows[0] != os.environ["HOME"]) == isolate


def test_a_refused_request_has_a_kind(monkeypatch: pytest.MonkeyPatch) -> None:
    with pytest.raises(ProtocolError) as failure:
        launch(["no-such-app"])
    assert failure.value.kind == "launch-failed"
    monkeypatch.setattr(_connection, "PROTOCOL_VERSION", 99)
    with pytest.raises(ProtocolError) as failure:
        launch(["cat"])
    assert failure.value.kind == "version-mismatch"


@pytest.mark.parametrize("binary", ["/no/such/binary", "false", "echo"])
def test_a_wrong_binary_is_an_error(binary: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("FRAMEAUDIT_BINARY", binary)
    with pytest.raises(ServerError, match=binary):
        launch(["cat"])


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_stopped_server_is_an_error(
    signal_number: int, monkeypatch: pytest.MonkeyPatch
) -> None:
    app = launch(["cat"])
    monkeypatch.setattr(_connection, "MAX_SILENT_POLL_COUNT", 1)
    app._connection._process.send_signal(signal_number)
    # The text is larger than a pipe's buffer.
    with pytest.raises(ServerError), app:
        app.paste("x" * 200_000)


def test_a_killed_test_process_leaves_no_app(tmp_path: Path) -> None:
    os.mkfifo(tmp_path / "alive")
    script = "trap '' HUP TERM; exec 9> alive; sleep 1000 & read x; echo >&9; wait"
    source = f"import frameaudit; frameaudit.launch(['sh', '-c', {script!r}]).run_steps('key enter', 'sleep 1h')"
    with (
        subprocess.Popen([sys.executable, "-c", source], cwd=tmp_path) as process,
        open(tmp_path / "alive") as alive,
    ):
        alive.readline()
        process.kill()
        assert alive.read() == ""

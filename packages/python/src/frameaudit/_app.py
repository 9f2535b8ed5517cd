"""A running app."""

import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import TracebackType
from typing import Any, ClassVar, Literal, Self, Unpack

from frameaudit._connection import Connection
from frameaudit._errors import AuditError, ProtocolError, ServerError, StepError
from frameaudit._locator import Button, Locator, Scope
from frameaudit._steps import Text, format_literal, format_options, format_pattern
from frameaudit._types import Audit, Finding, LaunchOptions, Screen, StrPath

SESSION = "app"
# A step raises these itself. If the test expected that, they must not fail it again at the end.
STEP_RULES = {"step-failed", "snapshot-mismatch", "snapshot-missing"}


@dataclass
class TestScope:
    """The test or fixture that is running. The pytest plugin sets `current`."""

    current: ClassVar["TestScope | None"] = None

    file: Path
    name: str
    update: bool
    apps: list["App"] = field(default_factory=list)

    def build_test_id(self) -> dict[str, str]:
        """Each further app of a test has its own baselines too."""
        suffix = f" app {len(self.apps) + 1}" if self.apps else ""
        return {"file": str(self.file), "name": self.name + suffix}


def launch(command: Sequence[StrPath], **options: Unpack[LaunchOptions]) -> "App":
    """Launches an app in a private terminal, and waits until it has started.

    `command` is the program and its arguments. No shell is involved.
    """
    __tracebackhide__ = True
    if isinstance(command, str):
        raise TypeError("`command` must be a list of the program and its arguments")
    if unknown := options.keys() - LaunchOptions.__optional_keys__:
        raise TypeError(f"unknown options of `launch`: {', '.join(sorted(unknown))}")
    settings = ["isolate"] if options.get("isolate", True) else []
    for name, value in options.items():
        if name in ("timeout", "terminal") and value is not None:
            settings.append(f"{name} {value}")
    settings += [f"allow {rule}" for rule in options.get("allow", ())]
    settings += [f"deny {rule}" for rule in options.get("deny", ())]
    scope = TestScope.current
    update = os.environ.get("FRAMEAUDIT_UPDATE", "") not in ("", "0")
    app = App(
        command=[os.fspath(argument) for argument in command],
        size=options.get("size"),
        env={name: os.fspath(value) for name, value in options.get("env", {}).items()},
        cwd=os.fspath(options["cwd"]) if options.get("cwd") else None,
        settings=[*settings, *options.get("settings", ())],
        update=options.get("update", update or bool(scope and scope.update)),
        test=scope.build_test_id() if scope else None,
    )
    if scope:
        scope.apps.append(app)
    return app


class App(Scope):
    """An app that is recorded and checked until it is closed. `launch` creates one.

    Each input returns when the app has finished drawing. Columns and rows count from 1.
    """

    def __init__(self, **params: object) -> None:
        __tracebackhide__ = True
        self._connection = Connection()
        self._audit: Audit | None = None
        self._is_closed = False
        self._has_test_failed = False
        self._findings: list[Finding] = []
        try:
            reply = self._call("session.start", **params)
        except BaseException:
            self._connection.close()
            raise
        self._add_findings(reply)
        self.run_directory = Path(reply["path"])
        """What `frameaudit show`, `replay` and `audit` open."""

    def press(self, *keys: str) -> None:
        """Presses each key, such as "j", "enter" or "ctrl+c"."""
        __tracebackhide__ = True
        self.run_steps(*(["key", key] for key in keys))

    def type_text(self, text: str) -> None:
        """Types `text` one key at a time."""
        __tracebackhide__ = True
        self.run_steps(["type", *format_literal(text)])

    def paste(self, text: str) -> None:
        """Sends `text` in one piece, bracketed if the app has asked for that."""
        __tracebackhide__ = True
        self.run_steps(["paste", *format_literal(text)])

    def click(
        self, column: int, row: int, *, button: Button | None = None, count: int | None = None
    ) -> None:
        __tracebackhide__ = True
        self.run_steps(
            ["click", f"{column},{row}", *format_options({"button": button, "count": count})]
        )

    def scroll(self, direction: Literal["up", "down", "left", "right"], count: int = 1) -> None:
        """Turns the mouse wheel in the middle of the screen."""
        __tracebackhide__ = True
        self.run_steps(["scroll", direction, str(count)])

    def resize(self, size: str) -> None:
        """`size` is COLSxROWS."""
        __tracebackhide__ = True
        self.run_steps(["resize", size])

    def switch_theme(self, key: str) -> None:
        """Presses the key that changes the theme, and checks that the whole screen follows."""
        __tracebackhide__ = True
        self.run_steps(["theme", key])

    def wait_for_exit(self, code: int = 0, *, timeout: float | None = None) -> None:
        __tracebackhide__ = True
        self.run_steps(["exit", str(code), *format_options({"timeout": timeout})])

    def mask(self, cells: Text) -> None:
        """Makes later snapshots ignore a region COL,ROW-COL,ROW, or the matches of a pattern."""
        __tracebackhide__ = True
        if isinstance(cells, re.Pattern):
            self.run_steps(["mask", "--regex", *format_literal(format_pattern(cells))])
        else:
            self.run_steps(["mask", cells])

    def snapshot(
        self,
        name: str,
        *,
        region: str | None = None,
        history: bool = False,
        timeout: float | None = None,
    ) -> None:
        """Compares text, styles and cursor with this test's baseline `name`, until the timeout."""
        __tracebackhide__ = True
        options = format_options({"region": region, "history": history, "timeout": timeout})
        self.run_steps(["snapshot", *options, *format_literal(name)])

    def screenshot(
        self, path: StrPath, *, region: str | None = None, history: bool = False
    ) -> None:
        """Writes the screen as .txt, .ansi, .json, .png or .svg."""
        __tracebackhide__ = True
        options = format_options({"region": region, "history": history})
        self.run_steps(["screenshot", *options, os.path.abspath(path)])

    def run_steps(self, *steps: str | Sequence[str]) -> None:
        """Does any steps. Each is a line of a scenario, or a list of its words."""
        __tracebackhide__ = True
        reply = self._call("session.do", steps=steps, screen="none", findings=False)
        findings = self._add_findings(reply)
        if failure := reply.get("failure"):
            raise StepError(failure, findings)

    def get_screen(self, *, history: bool = False) -> Screen:
        """The screen once the app has settled, or the last screen of an app that has ended."""
        screen = self._call("session.screen", history=history)
        column, _, row = (screen["cursor"] or "").partition(",")
        cursor = (int(column), int(row)) if column else None
        return Screen(screen["size"], cursor, screen["rows"], screen.get("history", []))

    def get_findings(self) -> list[Finding]:
        """What the checks have found so far. Some faults show only when the app is closed."""
        if self._audit:
            return self._audit.findings
        self._add_findings(self._call("session.do", steps=[], screen="none"))
        return list(self._findings)

    def close(self, *, check: bool = True) -> Audit:
        """Ends the app and audits its run. With `check`, an error finding raises `AuditError`."""
        __tracebackhide__ = True
        if self._audit:
            return self._audit
        audit = self._stop()
        if check and not audit.passed and not self._has_test_failed:
            raise AuditError(audit)
        return audit

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        __tracebackhide__ = True
        if error is None:
            self.close()
        else:
            self._abort(error)

    def _abort(self, error: BaseException | None) -> None:
        """Ends the app after a failure, writes no baseline, and adds the screen to `error`."""
        self._has_test_failed = True
        if not self._is_closed:
            with contextlib.suppress(ServerError, ProtocolError):
                self._stop()
        if error is not None:
            self._annotate_error(error)

    def _annotate_error(self, error: BaseException) -> None:
        note = f"run directory: {self.run_directory}\n"
        if any(note in text for text in [str(error), *getattr(error, "__notes__", ())]):
            return
        if self._audit:
            note = self._audit.summary
        else:
            with contextlib.suppress(ServerError, ProtocolError):
                rows = self.get_screen().text.rstrip().splitlines()
                note = "".join(f"| {row}\n" for row in rows) + f"\n{note}"
        error.add_note(note)

    def _has_error_finding(self) -> bool:
        findings = [] if self._is_closed else self.get_findings()
        return any(found.severity == "error" and found.rule not in STEP_RULES for found in findings)

    def _stop(self) -> Audit:
        self._is_closed = True
        allow = sorted(STEP_RULES & {finding.rule for finding in self._findings})
        try:
            result = self._call(
                "session.stop", allow=allow, discard_baselines=self._has_test_failed
            )
        finally:
            self._connection.close()
        findings = [Finding.from_json(finding) for finding in result["findings"]]
        self._audit = Audit(result["passed"], findings, self.run_directory, result["summary"])
        return self._audit

    def _extend(self, words: list[str]) -> Locator:
        return Locator(self, words)

    def _call(self, method: str, **params: object) -> Any:
        __tracebackhide__ = True
        return self._connection.call(method, session=SESSION, **params)

    def _add_findings(self, reply: dict[str, Any]) -> list[Finding]:
        findings = [Finding.from_json(finding) for finding in reply["findings"]]
        self._findings += findings
        return findings

"""The pytest plugin. It gives each test its own baselines, and closes and audits its apps."""

import contextlib
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from typing import Protocol, Unpack

import pytest

from frameaudit._app import App, TestScope, launch
from frameaudit._errors import AuditError, ProtocolError, ServerError
from frameaudit._types import LaunchOptions, StrPath

_SCOPE = pytest.StashKey[TestScope]()
_HAS_FAILED = pytest.StashKey[bool]()
# An attribute of a report, which xdist sends to the controller with the rest.
_WARNINGS = "frameaudit_warnings"


class LaunchApp(Protocol):
    """The type of the fixture `launch_app`."""

    def __call__(self, command: Sequence[StrPath], **options: Unpack[LaunchOptions]) -> App: ...


@pytest.fixture(scope="session")
def launch_app() -> LaunchApp:
    """`frameaudit.launch`. The app is closed and audited with the test or fixture that calls it."""
    return launch


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("frameaudit").addoption(
        "--frameaudit-update",
        action="store_true",
        help="write the baselines of `snapshot` calls in tests that pass",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_WarningSummary())


@contextlib.contextmanager
def _enter_scope(scope: TestScope) -> Iterator[None]:
    previous, TestScope.current = TestScope.current, scope
    try:
        yield
    finally:
        TestScope.current = previous


def _close_apps(apps: list[App], *, has_failed: bool) -> None:
    """Closes every app, even if closing one raises."""
    __tracebackhide__ = True
    errors = []
    for app in apps:
        if has_failed:
            app._abort(None)
        elif not app._is_closed:
            try:
                app.close()
            except (AuditError, ProtocolError, ServerError) as error:
                errors.append(error)
    if errors:
        raise errors[0] if len(errors) == 1 else ExceptionGroup("several apps failed", errors)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    names = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    update = item.config.getoption("frameaudit_update")
    scope = item.stash[_SCOPE] = TestScope(item.path, ".".join([*names, item.name]), update)
    with _enter_scope(scope):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(
    fixturedef: pytest.FixtureDef[object], request: pytest.FixtureRequest
) -> Generator[None, object, object]:
    """An app of a fixture that outlives a test belongs to that fixture."""
    if fixturedef.scope == "function":
        return (yield)
    node = request.node
    file = node.path if node.path.is_file() else node.path / "conftest.py"
    name = (
        f"{node.name}.{fixturedef.argname}"
        if isinstance(node, pytest.Class)
        else fixturedef.argname
    )
    if hasattr(request, "param"):
        name += f".{getattr(request, 'param_index', 0)}"
    scope = TestScope(file, name, request.config.getoption("frameaudit_update"))
    # Finalizers run in reverse order, so this one follows the fixture's own teardown.
    request.addfinalizer(lambda: _close_apps(scope.apps, has_failed=False))
    with _enter_scope(scope):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Audits here and not at teardown, so that a finding is a failure and not an error."""
    __tracebackhide__ = True
    apps = item.stash[_SCOPE].apps
    # The teardown of a fixture may still use its app.
    fixture_apps = [app for app in apps if not app._is_closed]
    try:
        yield
        _close_apps([app for app in apps if app not in fixture_apps], has_failed=False)
        for app in fixture_apps:
            if app._has_error_finding() and not (audit := app.close(check=False)).passed:
                raise AuditError(audit)
    except BaseException as error:
        for app in apps:
            if app in fixture_apps and not app._is_closed:
                app._has_test_failed = True
                app._annotate_error(error)
            else:
                app._abort(error)
        for value in getattr(item, "funcargs", {}).values():
            if isinstance(value, App):
                value._annotate_error(error)
        raise


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, None, None]:
    __tracebackhide__ = True
    try:
        return (yield)
    finally:
        _close_apps(item.stash[_SCOPE].apps, has_failed=item.stash.get(_HAS_FAILED, False))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if not report.passed:
        item.stash[_HAS_FAILED] = True
    if report.when == "teardown":
        audits = [app._audit for app in item.stash[_SCOPE].apps if app._audit]
        findings = [finding for audit in audits for finding in audit.findings]
        warnings = {f"{f.rule}: {f.message}" for f in findings if f.severity == "warning"}
        setattr(report, _WARNINGS, sorted(warnings))
    return report


class _WarningSummary:
    """Prints each warning once, however many tests had it."""

    def __init__(self) -> None:
        self._tests: dict[str, list[str]] = defaultdict(list)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for warning in getattr(report, _WARNINGS, ()):
            self._tests[warning].append(report.nodeid)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._tests:
            terminalreporter.section("frameaudit warnings", yellow=True)
        for warning, tests in sorted(self._tests.items()):
            others = f" and {len(tests) - 1} more" if len(tests) > 1 else ""
            terminalreporter.line(f"{warning}\n  in {min(tests)}{others}")

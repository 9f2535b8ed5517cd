"""Runs a terminal app from a test, and fails the test if the app draws wrongly."""

from frameaudit._app import App, launch
from frameaudit._assertions import AppAssertions, LocatorAssertions, expect
from frameaudit._errors import AuditError, ProtocolError, ServerError, StepError
from frameaudit._locator import Locator
from frameaudit._types import Audit, Finding, LaunchOptions, Match, Screen, Style

__all__ = [
    "App",
    "AppAssertions",
    "Audit",
    "AuditError",
    "Finding",
    "LaunchOptions",
    "Locator",
    "LocatorAssertions",
    "Match",
    "ProtocolError",
    "Screen",
    "ServerError",
    "StepError",
    "Style",
    "expect",
    "launch",
]

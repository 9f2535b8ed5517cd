"""The exceptions of the API. Test runners report the two that are assertions as failures."""

from frameaudit._types import Audit, Finding


class ServerError(Exception):
    """The `frameaudit serve` process is missing, has exited, or does not respond."""


class ProtocolError(Exception):
    """The server refused a request. `kind` names the reason, such as "launch-failed"."""

    def __init__(self, message: str, kind: str) -> None:
        super().__init__(message)
        self.kind = kind


class StepError(AssertionError):
    """A step or an assertion failed. The app is still usable."""

    def __init__(self, message: str, findings: list[Finding]) -> None:
        super().__init__(message)
        self.findings = findings


class AuditError(AssertionError):
    """The run has an error finding."""

    def __init__(self, audit: Audit) -> None:
        super().__init__(audit.summary)
        self.audit = audit

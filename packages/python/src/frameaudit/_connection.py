"""A `frameaudit serve` process, and JSON-RPC on its stdio."""

import contextlib
import functools
import importlib.metadata
import itertools
import json
import os
import selectors
import shutil
import subprocess
import tempfile
import threading
import weakref
from typing import Any

from frameaudit._errors import ProtocolError, ServerError

PROTOCOL_VERSION = 1
# The server sends four notifications a second while it works. The time is counted in polls of one
# second, so that the time for which this process was suspended does not count.
MAX_SILENT_POLL_COUNT = 20
# A server without sessions exits at once, and otherwise first completes their run directories.
EXIT_TIMEOUT_S = 10

_connections: "weakref.WeakSet[Connection]" = weakref.WeakSet()


@functools.cache
def _find_installed_binary() -> str | None:
    """The binary of this wheel, which is not on PATH unless its environment is activated."""
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files("frameaudit") or []:
            if file.name == "frameaudit" and os.path.isfile(path := str(file.locate())):
                return os.path.abspath(path)
    return shutil.which("frameaudit")


def _find_binary() -> str:
    if os.name != "posix":
        raise ServerError("frameaudit runs on Linux and macOS; on Windows, use WSL")
    binary = os.environ.get("FRAMEAUDIT_BINARY") or _find_installed_binary()
    if not binary:
        raise ServerError("the frameaudit binary is missing; reinstall, or set FRAMEAUDIT_BINARY")
    return binary


class Connection:
    """Each app has its own server, which inherits the current environment and directory."""

    def __init__(self) -> None:
        self._binary = _find_binary()
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 (`close` closes it)
        try:
            self._process = subprocess.Popen(
                [self._binary, "serve"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr,
                bufsize=0,
                # Ctrl-C is for the test runner, which then closes the app.
                start_new_session=True,
            )
        except OSError as error:
            self._stderr.close()
            raise ServerError(f"cannot run {self._binary}: {error}") from None
        assert self._process.stdin
        assert self._process.stdout
        self._stdin, self._stdout = self._process.stdin, self._process.stdout
        os.set_blocking(self._stdin.fileno(), False)
        self._input, self._output = bytearray(), bytearray()
        self._ids, self._lock = itertools.count(1), threading.Lock()
        self._failure: str | None = None
        _connections.add(self)
        try:
            self.call("initialize", protocol=PROTOCOL_VERSION)
        except BaseException:
            self.close()
            raise

    def call(self, method: str, **params: object) -> Any:
        """Makes a request, and returns its result. Parameters that are None are left out."""
        __tracebackhide__ = True
        with self._lock:
            if self._failure:
                raise ServerError(self._failure)
            request_id = next(self._ids)
            given = {name: value for name, value in params.items() if value is not None}
            self._queue_message(id=request_id, method=method, params=given)
            try:
                while (response := self._receive_message()).get("id") != request_id:
                    pass
            except BaseException:
                # As after KeyboardInterrupt. It is sent ahead of the next request.
                self._queue_message(method="cancel", params={"id": request_id})
                raise
        if error := response.get("error"):
            raise ProtocolError(error["message"], error.get("data", {}).get("kind", "failed"))
        return response["result"]

    def close(self) -> None:
        """Ends the server, and with it any app."""
        self._failure = self._failure or "the app has been closed"
        self.close_pipes()
        try:
            self._process.wait(EXIT_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._stderr.close()

    def close_pipes(self) -> None:
        self._stdin.close()
        self._stdout.close()

    def _queue_message(self, **message: object) -> None:
        self._output += json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"

    def _receive_message(self) -> dict[str, Any]:
        while b"\n" not in self._input:
            self._transfer_bytes()
        line, _, self._input = self._input.partition(b"\n")
        try:
            message = json.loads(line)
        except ValueError:
            message = None
        if not isinstance(message, dict):
            raise self._fail(f"wrote {bytes(line[:80])!r}, which is not JSON-RPC")
        if "error" in message and message.get("id") is None:
            raise ProtocolError(message["error"]["message"], "invalid-request")
        return message

    def _transfer_bytes(self) -> None:
        """Writes queued output, and blocks until some input is read or more can be written."""
        try:
            del self._output[: os.write(self._stdin.fileno(), self._output)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            # The end of its stdout follows.
            self._output.clear()
        with selectors.PollSelector() as selector:
            selector.register(self._stdout, selectors.EVENT_READ)
            if self._output:
                selector.register(self._stdin, selectors.EVENT_WRITE)
            polls = (selector.select(1) for _ in range(MAX_SILENT_POLL_COUNT))
            events = next(filter(None, polls), None)
        if events is None:
            raise self._fail(f"did not respond for {MAX_SILENT_POLL_COUNT} s, and was killed")
        if any(key.fileobj is self._stdout for key, _ in events):
            chunk = os.read(self._stdout.fileno(), 1 << 16)
            if not chunk:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._process.wait(1)
                raise self._fail(f"exited with status {self._process.returncode}")
            self._input += chunk

    def _fail(self, reason: str) -> ServerError:
        self._process.kill()
        self._stderr.seek(0)
        stderr = self._stderr.read().decode(errors="replace")
        self._failure = f"`{self._binary} serve` {reason}\n{stderr}".strip()
        self.close()
        return ServerError(self._failure)


def _close_inherited_pipes() -> None:
    """A forked child would keep the apps alive after this process has been killed."""
    for connection in _connections:
        connection.close_pipes()


if os.name == "posix":
    os.register_at_fork(after_in_child=_close_inherited_pipes)

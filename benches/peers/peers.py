"""The jobs as tui-test does them, and a bare PTY read. Prints the seconds of the job alone."""

import asyncio
import contextlib
import os
import pty
import sys
from collections.abc import Iterator
from time import perf_counter

from tui_test import TuiTest


@contextlib.contextmanager
def timed() -> Iterator[None]:
    start = perf_counter()
    yield
    print(perf_counter() - start)


async def show(terminal: TuiTest, text: str, program: str, *arguments: str) -> None:
    await terminal.run(program, *arguments, cols=300, rows=68, cwd=os.getcwd())
    await terminal.get_by_text(text).expect(timeout=120_000)


async def see(*arguments: str) -> None:
    with timed():
        async with TuiTest.ephemeral() as terminal:
            await show(terminal, *arguments)


async def png(*arguments: str) -> None:
    async with TuiTest.ephemeral() as terminal:
        await show(terminal, *arguments)
        with timed():
            await terminal.screenshot(os.path.abspath("theirs.png"))


async def keys(cols: str, rows: str, count: str, program: str, *arguments: str) -> None:
    async with TuiTest.ephemeral() as terminal:
        await terminal.run(program, *arguments, cols=int(cols), rows=int(rows), cwd=os.getcwd())
        await terminal.wait_idle()
        screens, screen, start = [], await terminal.text(), perf_counter()
        for _ in range(int(count)):
            await terminal.press("Ctrl+F")
            # `wait_idle` has a fixed quiet period, so polling for a new, stable screen is faster.
            old = previous = screen
            while screen != previous or screen == old:
                previous, screen = screen, await terminal.text()
            screens.append(screen)
        print(perf_counter() - start, *screens, sep="\f")


async def read(*command: str) -> None:
    with timed():
        pid, master = pty.fork()
        if pid == 0:
            os.execvp(command[0], command)
        # The end of a PTY's output is an error.
        with contextlib.suppress(OSError):
            while os.read(master, 1 << 16):
                pass
        os.waitpid(pid, 0)


asyncio.run(globals()[sys.argv[1]](*sys.argv[2:]))

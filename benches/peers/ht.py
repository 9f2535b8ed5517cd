"""The jobs as ht does them over its JSON pipe, with the arguments and output of tmux.sh."""

import json
import shlex
import subprocess
import sys
from pathlib import Path
from time import perf_counter, sleep

job, cols, rows, argument, *command = sys.argv[1:]
binary = Path(sys.executable).with_name("ht")
start = perf_counter()
process = subprocess.Popen(
    [binary, "--size", f"{cols}x{rows}", "--subscribe", "snapshot", "--", shlex.join(command)],
    stdin=subprocess.PIPE,
    stdout=subprocess.PIPE,
    stderr=subprocess.DEVNULL,
)


def send_message(message: dict[str, object]) -> None:
    assert process.stdin
    process.stdin.write(json.dumps(message).encode() + b"\n")
    process.stdin.flush()


def read_screen() -> str:
    assert process.stdout
    send_message({"type": "takeSnapshot"})
    return str(json.loads(process.stdout.readline())["data"]["text"])


def read_stable_screen(old: str) -> str:
    """Polls until two successive screens are equal, and differ from `old`."""
    previous, current = old, read_screen()
    while current != previous or current == old:
        previous, current = current, read_screen()
    return current


screens: list[str] = []
if job == "see":
    while argument not in read_screen():
        # A snapshot delays the output, so the interval grows with the job.
        sleep((perf_counter() - start) / 50)
else:
    sleep(0.3)
    screen = read_screen()
    start = perf_counter()
    for _ in range(int(argument)):
        send_message({"type": "sendKeys", "keys": ["C-f"]})
        screen = read_stable_screen(screen)
        screens.append(screen)
process.kill()
process.wait()
print(perf_counter() - start, *screens, sep="\f")

"""Checks psql's tab completion on a terminal: complete.py TYPED EXPECTED [TYPED EXPECTED ...]."""

import os
import pty
import select
import sys

PATIENCE_SECONDS = 20


def wait_for(terminal: int, text: str) -> None:
    seen = b""
    while text.encode() not in seen:
        if not select.select([terminal], [], [], PATIENCE_SECONDS)[0]:
            raise SystemExit(f"waited for {text!r}, and saw {seen!r}")
        seen += os.read(terminal, 4096)


def main(cases: list[str]) -> None:
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvpe("psql", ["psql", "-X", "-v", f"HISTFILE={os.devnull}"], {**os.environ, "TERM": "xterm"})
    wait_for(terminal, "=#")
    for typed, expected in zip(cases[::2], cases[1::2], strict=True):
        erase_line = "\x15"
        os.write(terminal, f"{erase_line}{typed}\t".encode())
        wait_for(terminal, expected)


if __name__ == "__main__":
    main(sys.argv[1:])

"""Runs a command on a pseudo-terminal, types ANSWER at each question, and prints the screen.

Usage: at_a_terminal.py ANSWER COMMAND...
"""

import os
import pty
import sys
from contextlib import suppress

answer: str = sys.argv[1]
child, terminal = pty.fork()
if child == 0:
    os.execv(sys.argv[2], sys.argv[2:])
screen: bytes = b""
with suppress(OSError):
    while more := os.read(terminal, 4096):
        screen += more
        if screen.endswith(b"[y/N] "):
            os.write(terminal, f"{answer}\n".encode())
sys.stdout.buffer.write(screen)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))

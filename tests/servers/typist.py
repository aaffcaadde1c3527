"""Runs a command on a terminal: typist.py '[[TEXT_TO_AWAIT, KEYS], ...]' COMMAND..."""

import json
import os
import pty
import signal
import sys

keys = json.loads(sys.argv[1])
child, terminal = pty.fork()
if not child:
    os.execv(sys.argv[2], sys.argv[2:])
signal.alarm(120)
unread = b""
while True:
    try:
        shown = os.read(terminal, 4096)
    except OSError:
        break
    if not shown:
        break
    os.write(1, shown)
    unread += shown
    while keys and keys[0][0].encode() in unread:
        awaited, typed = keys.pop(0)
        unread = unread.split(awaited.encode(), 1)[1]
        os.write(terminal, typed.encode())
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))

"""The plain prompt loop for dumb terminals, in a real pseudo-terminal."""

import os
import pty
import select
import signal

from harness import wait_until
from scripted import Reply, bash, typed


def test_a_conversation_survives_an_interrupt(user, server):
    server.script = [bash("echo oi"), "Olá!", Reply("Thinking aloud", hang=True), "Still here."]
    ours, theirs = pty.openpty()
    screen = bytearray()

    def shows(text):
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 4096))
        return text.encode() in screen.replace(b"\r", b"")

    with user.start(
        *server.flags, stdin=theirs, stdout=theirs, stderr=theirs, env={"TERM": "dumb"}
    ) as process:
        try:
            wait_until(lambda: shows("> "))
            os.write(ours, "ação\n".encode())
            wait_until(lambda: shows("■ Bash echo oi\n") and shows("  oi\nOlá!\n> "))
            os.write(ours, b"more\n")
            wait_until(lambda: shows("Thinking aloud"))
            process.send_signal(signal.SIGINT)
            wait_until(lambda: shows("Interrupted.\n> "))
            os.write(ours, b"there?\n")
            wait_until(lambda: shows("Still here.\n> "))
            os.write(ours, b"/exit\n")
            assert process.wait(20) == 0
        finally:
            process.kill()
    assert typed(server.requests[-1]["messages"][1]) == "ação"

"""Starting the command from a process that has imported it already, which saves the suite minutes.

Each run is still a process of its own, with its own streams, folder and environment. A test that gives
the command more than that, or that looks at its start-up, starts it in the usual way.
"""

import atexit
import gc
import json
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module

MAX_REQUEST_BYTES = 100_000
LIBRARIES = (
    "yaml",
    "httpx2",
    "difflib",
    "tree_sitter",
    "tree_sitter_bash",
    "tree_sitter_python",
    "jsonschema",
)
LEFT_OUT = ("__main__", ".embedded.", ".fleet.", ".acp.", ".terminal.", ".suite", "arreio.build.", ".tracer")


class WarmStarter:
    def __init__(self):
        self._socket, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
        with theirs:
            command = [sys.executable, "-P", __file__, str(theirs.fileno())]
            self._process = subprocess.Popen(command, env={"LANG": "C.UTF-8"}, pass_fds=[theirs.fileno()])
        self._busy = threading.Lock()

    def run(self, argv, environment, folder, stdin, timeout):
        """The exit code and both outputs. `None` if it is running another, or the arguments are too long."""
        request = json.dumps([list(map(os.fsdecode, argv)), environment, str(folder)]).encode()
        if (
            sys.platform != "linux"
            or len(request) > MAX_REQUEST_BYTES
            or not self._busy.acquire(blocking=False)
        ):
            return None
        try:
            return self._run(request, stdin, timeout)
        finally:
            self._busy.release()

    def close(self):
        self._process.kill()
        self._process.wait()

    def _run(self, request, stdin, timeout):
        (their_input, typing), (output, their_output), (errors, their_errors) = (os.pipe() for _ in range(3))
        socket.send_fds(self._socket, [request], theirs := [their_input, their_output, their_errors])
        for each in theirs:
            os.close(each)
        self._socket.settimeout(60)
        pid = int(self._socket.recv(20))
        with ThreadPoolExecutor(3) as threads:
            threads.submit(_write, typing, stdin)
            printed = [threads.submit(_read, each) for each in (output, errors)]
            self._socket.settimeout(timeout)
            try:
                code = int(self._socket.recv(20))
            except TimeoutError:
                os.kill(pid, signal.SIGKILL)
                self._socket.recv(20)
                raise
            return code, *(each.result() for each in printed)


def _write(descriptor, content):
    with suppress(BrokenPipeError), open(descriptor, "wb") as pipe:
        pipe.write(content)


def _read(descriptor):
    with open(descriptor, "rb") as pipe:
        return pipe.read()


def _await_a_run(channel):
    """Returns only in a child, which is then as the command would be at its first line."""
    while True:
        request, streams, _, _ = socket.recv_fds(channel, MAX_REQUEST_BYTES, 3)
        pid = os.fork()
        for number, each in enumerate(streams):
            if pid == 0:
                os.dup2(each, number)
            os.close(each)
        if pid == 0:
            break
        channel.send(b"%d" % pid)
        channel.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    channel.close()
    sys.argv, environment, folder = json.loads(request)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.stdin, sys.stdout, sys.stderr = (os.fdopen(at, "rww"[at], closefd=False) for at in range(3))
    sys.stderr.reconfigure(line_buffering=True)


if __name__ == "__main__":
    import arreio
    from arreio.cli.main import main

    modules = [each.name for each in pkgutil.walk_packages(arreio.__path__, "arreio.")]
    for name in (*LIBRARIES, *(name for name in modules if not any(each in name for each in LEFT_OUT))):
        import_module(name)
    gc.freeze()
    _await_a_run(socket.socket(fileno=int(sys.argv[1])))
    try:
        code = main()
    except SystemExit as ending:
        code = ending.code
    # As at any exit, but without taking every module apart, which is slower than most runs.
    threading._shutdown()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    os._exit(code or 0)

"""Stands between a peer and the model, so that every peer gets the same sampling and the same limits."""

import json
import socket
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECONDS_PER_REPLY = 600
SAMPLING = {"temperature": 0, "chat_template_kwargs": {"enable_thinking": False}}
"""On a processor, thinking would take a task's whole time."""


class Relay(ThreadingHTTPServer):
    """`over_limit` is set by the request after the last one allowed, so that reply's call has run."""

    daemon_threads = True

    def __init__(self, upstream, key, max_steps, max_tokens):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.steps = 0
        self.over_limit = threading.Event()
        self.refusal = ""
        """The model server's last error."""
        self._upstream = HTTPConnection(upstream.removeprefix("http://"), timeout=SECONDS_PER_REPLY)
        self._key = key
        self._max_steps, self._max_tokens = max_steps, max_tokens
        self._busy = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def forward(self, request):
        """The status, content type and body of the answer."""
        with self._busy, closing(self._upstream) as upstream:
            if self.steps == self._max_steps:
                self.over_limit.set()
                return 400, "application/json", b'{"error": {"message": "No steps are left."}}'
            self.steps += 1
            request.pop("max_completion_tokens", None)
            body = json.dumps(request | SAMPLING | {"max_tokens": self._max_tokens})
            headers = {"authorization": f"Bearer {self._key}", "content-type": "application/json"}
            try:
                upstream.request("POST", "/v1/chat/completions", body, headers)
                answer = upstream.getresponse()
                content = answer.read()
            except (OSError, HTTPException) as error:
                return 502, "application/json", json.dumps({"error": {"message": str(error)}}).encode()
            if answer.status != 200:
                self.refusal = content.decode(errors="replace")
            return answer.status, answer.headers["content-type"], content

    def stop(self):
        """Hangs up on a reply under way, which would otherwise be charged to the next task."""
        self.shutdown()
        if connection := self._upstream.sock:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        with self._busy:
            self.server_close()


class _Handler(BaseHTTPRequestHandler):
    """Passes a peer's request on to the model, under the shared sampling and limits."""

    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status, kind, content = self.server.forward(request)
        with suppress(ConnectionError):  # The peer was stopped at a limit.
            self.send_response(status)
            self.send_header("content-type", kind)
            self.send_header("content-length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

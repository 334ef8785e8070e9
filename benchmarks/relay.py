"""Stands between a peer and the model, so that every peer gets the same sampling and the same limits."""

import json
import threading
import urllib.error
import urllib.request
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECONDS_PER_REPLY = 600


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
        self._upstream, self._key = upstream, key
        self._max_steps, self._max_tokens = max_steps, max_tokens
        self._busy = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def forward(self, request):
        """The status, content type and body of the answer."""
        with self._busy:
            if self.steps == self._max_steps:
                self.over_limit.set()
                return 400, "application/json", b'{"error": {"message": "No steps are left."}}'
            self.steps += 1
            request.pop("max_completion_tokens", None)
            body = json.dumps(request | {"temperature": 0, "max_tokens": self._max_tokens}).encode()
            headers = {"authorization": f"Bearer {self._key}", "content-type": "application/json"}
            sent = urllib.request.Request(f"{self._upstream}/v1/chat/completions", body, headers)
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            try:
                with opener.open(sent, timeout=SECONDS_PER_REPLY) as answer:
                    return answer.status, answer.headers["content-type"], answer.read()
            except urllib.error.HTTPError as error:
                self.refusal = error.read().decode(errors="replace")
                return error.code, "application/json", self.refusal.encode()
            except OSError as error:
                self.refusal = str(error)
                return 502, "application/json", json.dumps({"error": {"message": self.refusal}}).encode()

    def stop(self):
        """Waits for a reply under way, which would otherwise be charged to the next task."""
        self.shutdown()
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

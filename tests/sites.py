"""Small web servers on loopback: plain pages, and package indexes that real installers can use."""

import io
import json
import socket
import tarfile
import threading
import urllib.request
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site:
    def __init__(self, pages, host="127.0.0.1"):
        self.pages, self.visits = pages, []
        site = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_GET(self):
                site.visits.append(self.path)
                page = pages.get(self.path, "")
                content = page.encode() if isinstance(page, str) else page
                self.send_response(200 if page else 404)
                self.send_header("Content-Type", "application/json" if content[:1] == b"{" else "text/html")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((host, 0), Handler)
        self.port = self._server.server_port
        self.url = f"http://{host}:{self.port}/"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def get(url):
    with urllib.request.urlopen(url, timeout=20) as response:
        return response.read().decode()


def python_index(start):
    """It offers the package `demo`, whose file is on a second server."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as wheel:
        wheel.writestr("demo.py", "WORD = 'hello'\n")
        wheel.writestr("demo-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: demo\nVersion: 1\n")
        wheel.writestr(
            "demo-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("demo-1.dist-info/RECORD", "")
    name = "demo-1-py3-none-any.whl"
    files = start({f"/{name}": content.getvalue()})
    return start({"/simple/demo/": f'<!DOCTYPE html><a href="{files.url}{name}">{name}</a>'})


def npm_registry(start):
    """It offers the package `demo`."""
    about, content = {"name": "demo", "version": "1.0.0"}, io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, text in (("package.json", json.dumps(about)), ("index.js", "exports.word = 'hello';")):
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    registry = start({"/demo.tgz": content.getvalue()})
    versions = {"1.0.0": about | {"dist": {"tarball": f"{registry.url}demo.tgz"}}}
    registry.pages["/demo"] = json.dumps(
        {"name": "demo", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
    )
    return registry

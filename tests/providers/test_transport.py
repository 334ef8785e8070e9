"""Both HTTP clients, the loopback one and httpx2, must read a server in the same way."""

import socket
import threading
from contextlib import suppress

import pytest

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError, Interrupted
from arreio.providers import http
from arreio.providers.faults import Transient, Unreachable
from arreio.providers.streams import event_data

OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream; charset=utf-8\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
EVENT = b"data: one\n\n"
WHOLE = OK + b"Content-Length: 11\r\n\r\n" + EVENT


@pytest.fixture(params=["", "name:secret@"], ids=["loopback", "httpx2"])
def serving(request):
    """Each list holds the raw answers on one connection, which is then closed. `None` never answers."""
    listener, finished, servers = socket.create_server(("127.0.0.1", 0)), threading.Event(), []

    def serve(connections, closed):
        for answers in connections:
            with suppress(OSError), listener.accept()[0] as connection:
                for answer in answers:
                    received = b""
                    while not received.endswith((b"{}", b"-")):
                        received += connection.recv(65536) or b"-"
                    if answer is None:
                        finished.wait()
                    else:
                        connection.sendall(answer)
            closed.set()

    def start(*connections):
        threading.Thread(target=serve, args=(connections, start.closed), daemon=True).start()
        servers.append(
            http.Server(f"http://{request.param}127.0.0.1:{listener.getsockname()[1]}", {}, "Fix it.")
        )
        return servers[-1]

    start.closed = threading.Event()
    yield start
    finished.set()
    servers[0].close()
    listener.close()


def events(server, cancel=None):
    return list(server.events(server.url, {}, cancel or Cancel()))


@pytest.mark.parametrize(
    "answer",
    [
        WHOLE,
        OK + b"\r\n" + EVENT,
        WHOLE.replace(b"\r\n", b"\n"),
        WHOLE.replace(b"1.1", b"1.0"),
        WHOLE + WHOLE,
        CHUNKED + b"b \r\n" + EVENT + b"\r\n0\r\n\r\n",
        b"HTTP/1.1 100 Continue\r\n\r\n" + WHOLE,
        CHUNKED + b"1;note=x\r\nd\r\nA\r\nata: one\n\n\r\n0\r\nTrailer: x\r\n\r\n",
    ],
)
def test_every_framing_of_a_body_is_read(serving, answer):
    assert events(serving([answer])) == ["one"]


@pytest.mark.parametrize(
    "answer",
    [
        b"",
        b"SSH-2.0-server\r\n\r\n",
        OK,
        WHOLE[:-3],
        pytest.param(OK + b"Long: " + b"x" * 2_000_000 + b"\r\n\r\n" + EVENT, id="endless headers"),
        OK + b"Content-Length: many\r\n\r\n",
        CHUNKED + b"b\r\n" + EVENT + b"\r\n",
        CHUNKED + b"zz\r\n",
        CHUNKED + b"1\r\nlonger\r\n0\r\n\r\n",
    ],
)
def test_a_cut_or_malformed_answer_is_worth_a_retry(serving, answer):
    with pytest.raises(Transient, match=r"The connection to http://127\.0\.0\.1:\d+ broke"):
        events(serving([answer]))


def test_a_connection_is_reused_until_the_server_closes_it(serving):
    server = serving([WHOLE, WHOLE], [WHOLE])
    assert events(server) + events(server) == ["one", "one"]
    assert serving.closed.wait(5)
    assert events(server) == ["one"]


def test_a_web_page_is_not_a_model_server(serving):
    with pytest.raises(ArreioError, match=r"is not a model server.*text/html"):
        events(serving([b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\nhi"]))


def test_silence_times_out(serving, monkeypatch):
    monkeypatch.setattr(http, "ANSWER_SECONDS", 0.1)
    server = serving([None])
    with pytest.raises(Unreachable, match="does not answer"):
        server.ask(server.url, dict, {})


def test_cancelling_wakes_a_blocked_read(serving):
    server, cancel = serving([CHUNKED + b"b\r\n" + EVENT + b"\r\n", None]), Cancel()
    stream = server.events(server.url, {}, cancel)
    assert next(stream) == "one"
    threading.Timer(0.05, cancel.set).start()
    with pytest.raises(Interrupted):
        next(stream)


def test_cancelling_wakes_a_wait_on_a_reused_connection(serving):
    server, cancel = serving([WHOLE, None]), Cancel()
    events(server)
    threading.Timer(0.05, cancel.set).start()
    with pytest.raises(Interrupted):
        events(server, cancel)


@pytest.mark.parametrize("size", [1, 2, 3, 1000])
def test_events_do_not_depend_on_where_blocks_end(size):
    body = ": ping\n\nevent: x\r\ndata:é\u2028\r\ndata:  b\r\n\r\ndata: c\r\rdata:\n\ndata: cut\n".encode()
    assert list(event_data(body[at : at + size] for at in range(0, len(body), size))) == ["é\u2028\n b", "c"]


def test_a_server_elsewhere_is_reached_through_the_proxy(user, server):
    server.routes = {}
    user.run("-p", "go", "--base-url", "http://models.invalid/v1", env={"http_proxy": server.url})
    assert server.visits[0][:2] == ("GET", "http://models.invalid/props")


def test_a_proxy_is_not_used_for_loopback(user, server, closed_port):
    assert user.ask(server, "ok", env={"http_proxy": f"http://127.0.0.1:{closed_port}"}).stdout == "ok\n"

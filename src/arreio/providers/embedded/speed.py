"""Timing a running server."""

from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.providers.http import Server
from arreio.providers.wire import Speed

TOKENS_READ = 64
TOKENS_WRITTEN = 12


class _Timings(Struct):
    """llama.cpp's own measure of one request."""

    prompt_n: int
    prompt_per_second: float | None
    predicted_per_second: float | None


class Completion(Struct):
    """The answer of `/completion`."""

    timings: _Timings


def measure_speed(server: Server, cancel: Cancel) -> Speed:
    """It replaces whatever the slot holds."""

    def complete(read: int, written: int) -> _Timings:
        body = {
            "prompt": list(range(100, 100 + read)),
            "n_predict": written,
            "ignore_eos": True,
            "cache_prompt": False,
        }
        answer = b"".join(server.lines(f"{server.url}/completion", body, cancel))
        return server.decode(answer, Completion).timings

    complete(2, 2)  # The first request also pays for touching the memory.
    timings = complete(TOKENS_READ, TOKENS_WRITTEN)
    return Speed(timings.prompt_per_second or 0, timings.predicted_per_second or 0)

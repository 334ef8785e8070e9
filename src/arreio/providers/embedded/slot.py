"""Deciding what the server's one slot holds before each request. The caller has the slot's lock."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.providers.embedded import states
from arreio.providers.embedded.launch import Running
from arreio.providers.embedded.machine import free_bytes
from arreio.providers.embedded.speed import Completion
from arreio.providers.embedded.states import Trail
from arreio.providers.http import Server
from arreio.storage.folders import make_private

WORTH_A_FILE = 600
"""Characters. Fewer are read again in a few seconds, while a state takes hundreds of megabytes."""
_BEING_WRITTEN = "new.partial"


class _Rendered(Struct):
    """The answer of `/apply-template`."""

    prompt: str


class _Tokens(Struct):
    """The answer of `/tokenize`."""

    tokens: list[int]


class Slot:
    """Saves what a request would push out, and restores or reads what it starts with.

    Nothing here is needed for a right answer, so whatever fails is passed over.
    """

    def __init__(self, folder: Path, running: Running, server: Server, most_bytes: int) -> None:
        self.tokens_read = 0
        """Of the fixed prefix, ahead of the request. The server will count them as cached."""
        self._held_path = folder / "slot.json"
        self._running = running
        self._states = Path(running.states)
        self._server = server
        self._most_bytes = most_bytes if running.states else 0

    def prepare(self, body: JsonObject, fixed_messages: int, cancel: Cancel, is_aside: bool = False) -> None:
        """`fixed_messages` counts those that follow the system prompt in every conversation."""
        wanted = states.trail_of(body)
        fixed = wanted.start(1 + fixed_messages)
        if self._most_bytes:
            with suppress(ArreioError, OSError):
                self._make_way(body, wanted, fixed, cancel)
        self._hold(fixed if is_aside else wanted)  # The rest of an aside is not worth saving.

    def put_away(self, cancel: Cancel) -> None:
        """Before the server leaves, or is used for something else."""
        if self._most_bytes:
            with suppress(ArreioError, OSError):
                self._save_unless_small(states.read_trail(self._held_path), Trail(), cancel, 1)
        self._hold(Trail())

    def _make_way(self, body: JsonObject, wanted: Trail, fixed: Trail, cancel: Cancel) -> None:
        held = states.read_trail(self._held_path)
        if held.size and held.leads_to(wanted):
            return
        self._save_unless_small(held, wanted, cancel, WORTH_A_FILE)
        saved = states.saved_states(self._states)
        # Of two that serve as well, the smaller loads sooner.
        best = max(
            saved, key=lambda path: (self._usable(saved[path], wanted), -saved[path].size), default=None
        )
        if best and self._usable(saved[best], wanted) > self._usable(held, wanted):
            held = saved[best] if self._restore(best, cancel) else Trail()
            self._hold(held)
        fixed_path = self._states / f"{fixed.digests[-1]}.state"
        if fixed_path.exists():
            os.utime(fixed_path)  # It is still in use.
        elif fixed.size >= WORTH_A_FILE and self._usable(held, wanted) <= fixed.size:
            self._hold(Trail())
            self._read_fixed(body, len(fixed.digests), cancel)
            self._save(fixed, cancel)

    def _usable(self, held: Trail, wanted: Trail) -> int:
        return held.shared_with(wanted) if self._running.can_go_back or held.leads_to(wanted) else 0

    def _save_unless_small(self, held: Trail, wanted: Trail, cancel: Cancel, least: int) -> None:
        elsewhere = [wanted, *states.saved_states(self._states).values()]
        if held.size >= WORTH_A_FILE and held.size - max(map(held.shared_with, elsewhere)) >= least:
            with suppress(ArreioError):
                self._save(held, cancel)

    def _read_fixed(self, body: JsonObject, messages: int, cancel: Cancel) -> None:
        """The prefix is the tokens that two different first requests share, whatever the template does."""
        prompts = []
        for text in ("a", "7"):
            request = body | {"messages": [*body["messages"][:messages], {"role": "user", "content": text}]}
            rendered = self._server.ask(f"{self._server.url}/apply-template", _Rendered, request).prompt
            question = {"content": rendered, "add_special": True}
            prompts.append(self._server.ask(f"{self._server.url}/tokenize", _Tokens, question).tokens)
        shared = next((at for at, (one, other) in enumerate(zip(*prompts, strict=False)) if one != other), 0)
        # The last token may merge with what follows it.
        answer = self._post(
            "/completion", {"prompt": prompts[0][: max(shared - 1, 1)], "n_predict": 0}, cancel
        )
        self.tokens_read = self._server.decode(answer, Completion).timings.prompt_n

    def _save(self, trail: Trail, cancel: Cancel) -> None:
        written = make_private(self._states) / _BEING_WRITTEN
        likely_bytes = trail.size // 4 * self._running.bytes_per_token
        if likely_bytes > self._most_bytes or 2 * likely_bytes > free_bytes(self._states):
            return
        try:
            self._post("/slots/0?action=save", {"filename": written.name}, cancel)
            states.keep(written, trail, self._most_bytes)
        finally:
            written.unlink(missing_ok=True)

    def _restore(self, path: Path, cancel: Cancel) -> bool:
        self._hold(Trail())
        try:
            self._post("/slots/0?action=restore", {"filename": path.name}, cancel)
        except ArreioError:
            states.forget(path)
            return False
        os.utime(path)
        return True

    def _hold(self, trail: Trail) -> None:
        with suppress(OSError):
            self._held_path.write_bytes(msgspec.json.encode(trail))

    def _post(self, route: str, body: JsonObject, cancel: Cancel) -> bytes:
        return b"".join(self._server.lines(f"{self._server.url}{route}", body, cancel))

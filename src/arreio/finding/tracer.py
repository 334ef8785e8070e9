"""Copied as `sitecustomize.py` into a failing check, to record what each of its tests executes.

It runs on the project's own Python, from 3.8, with the standard library alone. It only watches: it patches
nothing and prints nothing. Test runners are followed by the names of their public hooks.
`traces.py` writes its settings and reads its records.
"""

from __future__ import annotations

import atexit
import json
import os
import sys
import threading
import time
from contextlib import suppress
from itertools import islice

TYPE_CHECKING = False  # Importing `typing` would slow every process of the check.
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

    Watcher = Callable[[FrameType, str, Any], Any]

LINES_PER_TEST = 200_000
"""Tracing lines is slow. After this many, only the first line of each call is recorded."""
LINES_PER_REFILL = 20_000
REFILLS = 20
MAX_PASSED_BYTES = 8_000_000
MAX_CALLS = 5
MAX_FRAMES = 60
MAX_ITEMS = 60
MAX_VALUE_CHARACTERS = 1000

_IS_FUNCTION, _HAS_STAR, _HAS_DOUBLE_STAR, _IS_RESUMABLE = 0x1, 0x4, 0x8, 0x2A0
_HARMLESS_MODULES = ("datetime", "decimal", "fractions", "pathlib", "uuid")
_NOT_FAILURES = ("SystemExit", "GeneratorExit", "Skipped", "SkipTest")
_PYTEST_HOOKS = ("pytest_runtest_logstart", "pytest_runtest_logreport", "pytest_runtest_logfinish")
_UNITTEST_HOOKS = ("startTest", "stopTest", "addError", "addFailure", "addSubTest")
_HOOKS = frozenset((*_PYTEST_HOOKS, *_UNITTEST_HOOKS, "pytest_assertrepr_compare"))


def shown(value: Any, may_run_code: bool = False) -> str:
    """Like `repr`, but short and in a steady order. A project's own `__repr__` could have effects."""
    items_left = MAX_ITEMS

    def show(value: Any) -> str:
        nonlocal items_left
        items_left -= 1
        kind = type(value)
        if kind in (str, bytes):
            return repr(value[:MAX_VALUE_CHARACTERS])
        if kind in (int, float, bool, complex, range, type(None)) or kind.__module__ in _HARMLESS_MODULES:
            return repr(value)
        if kind not in (list, tuple, set, frozenset, dict):
            return repr(value) if may_run_code else f"<{kind.__name__}>"
        if not value:
            return repr(value)
        parts = []
        for item in islice(value.items() if kind is dict else value, MAX_ITEMS + 1):
            if items_left <= 0:
                parts.append("...")
                break
            parts.append(f"{show(item[0])}: {show(item[1])}" if kind is dict else show(item))
        if kind is tuple:
            return f"({parts[0]},)" if len(parts) == 1 else f"({', '.join(parts)})"
        if kind is list:
            return f"[{', '.join(parts)}]"
        return "{" + ", ".join(parts if kind is dict else sorted(parts)) + "}"

    try:
        return show(value)[:MAX_VALUE_CHARACTERS]
    except Exception:
        return f"<{type(value).__name__}>"


def _invocation(frame: FrameType) -> dict[str, Any]:
    code, values = frame.f_code, frame.f_locals
    count = code.co_argcount + code.co_kwonlyargcount
    positional, others = code.co_varnames[: code.co_argcount], list(code.co_varnames[count:])
    is_method = positional[:1] in (("self",), ("cls",))
    arguments = [values.get(name) for name in (positional[1:] if is_method else positional)]
    keywords = {name: values.get(name) for name in code.co_varnames[code.co_argcount : count]}
    if code.co_flags & _HAS_STAR:
        arguments += values[others.pop(0)][:MAX_ITEMS]
    if code.co_flags & _HAS_DOUBLE_STAR:
        keywords.update(islice(values[others.pop(0)].items(), MAX_ITEMS))
    texts = [*map(shown, arguments), *(f"{name}={shown(value)}" for name, value in keywords.items())]
    name = code.co_name
    if name == "__init__":
        name, is_method = type(values.get("self")).__name__, False
    return {"name": name, "arguments": ", ".join(texts)[:MAX_VALUE_CHARACTERS], "is_method": is_method}


def _unittest_operands(frames: list[FrameType]) -> tuple[str, str] | None:
    for frame in frames:
        if frame.f_globals.get("__name__") == "unittest.case":
            names = frame.f_code.co_varnames[1:3]
            if len(names) == 2 and (names == ("first", "second") or names[1].endswith("2")):
                return shown(frame.f_locals[names[0]], True), shown(frame.f_locals[names[1]], True)
    return None


class _Recording:
    """One test, or all that a process does outside its tests."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.started = time.time()
        self.steps: dict[str, dict[tuple[int, int], int]] = {}
        """By file: each move from a line to the next, and the last call from the test that made it."""
        self.call_count = 0
        self.calls: list[tuple[CodeType, dict[str, Any]]] = []
        self.is_in_a_call = False
        self.lines_left = LINES_PER_TEST
        self.refills = REFILLS
        self.compared: tuple[str, str] | None = None
        self.last_error: dict[str, Any] | None = None
        self.failure: dict[str, Any] | None = None

    def fail(self) -> None:
        if self.failure is None:
            self.failure = self.last_error or {"calls": [call for _, call in self.calls]}


class _Tracer:
    """Appends a line of JSON to this process's file as each test ends, so that a cut-off run loses little."""

    def __init__(self, folder: str) -> None:
        with open(os.path.join(folder, "settings.json"), encoding="utf-8") as file:
            settings = json.load(file)
        self._folder = folder
        self._root: str = settings["project"] + os.sep
        self._tests = set(settings["tests"])
        self._files = self._tests | set(settings["sources"])
        self._paths: dict[str, str] = {}
        self._process = self._current = _Recording("")
        self._is_pytest = False
        self._written = 0

    def on_call(self, frame: FrameType, event: str, argument: Any) -> Watcher | None:
        code = frame.f_code
        path = self._paths.get(code.co_filename)
        if path is None:
            path = self._path(code.co_filename)
        if not path:
            if code.co_name in _HOOKS:
                with suppress(Exception):
                    self._on_hook(code.co_name, frame)
            elif code.co_filename[:1] == "<" and self._is_test(frame):
                return self._test_watcher(code)
            return None
        steps = self._current.steps.setdefault(path, {})
        if self._is_test(frame):
            return self._test_watcher(code)
        return self._source_watcher(frame, steps) if code.co_flags & _IS_FUNCTION else None

    def on_exit(self) -> None:
        sys.settrace(None)
        if self._current is not self._process:  # Endless recursion, or another tracer, switched this one off.
            self._write(self._current, "unknown")
        elif hasattr(sys, "last_value") and not self._written:
            self._process.fail()
        self._write(self._process, "unknown" if self._process.failure is None else "failed")

    def _path(self, filename: str) -> str:
        """Relative to the project, or empty for a file that is not to be traced."""
        if filename not in self._paths:
            self._paths[filename] = ""
            with suppress(Exception):  # A test may have replaced parts of `os`.
                real = os.path.realpath(filename)
                if real.startswith(self._root) and real[len(self._root) :] in self._files:
                    self._paths[filename] = real[len(self._root) :]
        return self._paths[filename]

    def _is_test(self, frame: FrameType) -> bool:
        code = frame.f_code
        path = self._paths.get(code.co_filename)
        if path in self._tests or code.co_filename.startswith("<doctest"):
            return True
        if frame.f_globals.get("__name__") != "__main__":
            return False
        is_the_projects = bool(path) or code.co_filename in ("<string>", "<stdin>")
        return is_the_projects and (code.co_name in ("<module>", "check") or code.co_name.startswith("test"))

    def _source_watcher(self, frame: FrameType, steps: dict[tuple[int, int], int]) -> Watcher:
        recording, previous = self._current, 0
        is_direct = not recording.is_in_a_call and frame.f_back is not None and self._is_test(frame.f_back)
        call = self._note_call(frame) if is_direct else None

        def watch(frame: FrameType, event: str, argument: Any) -> Watcher:
            nonlocal previous
            if event == "line":
                line = frame.f_lineno or previous
                steps[previous, line] = recording.call_count
                previous = line
                recording.lines_left -= 1
                if recording.lines_left <= 0:
                    frame.f_trace_lines = False
                    if recording.lines_left == 0:
                        self._note_long_run(recording, frame)
            elif event == "return" and is_direct:
                recording.is_in_a_call = False
                if call is not None:
                    is_new = frame.f_code.co_name == "__init__"
                    call["result"] = f"<{call['name']}>" if is_new else shown(argument)
            return watch

        return watch

    def _note_call(self, frame: FrameType) -> dict[str, Any] | None:
        recording, code = self._current, frame.f_code
        recording.is_in_a_call = True
        if code.co_flags & _IS_RESUMABLE:  # A generator or coroutine is entered many times for one result.
            recording.calls.clear()
            return None
        if code.co_name.startswith("__") and code.co_name != "__init__":
            return None
        recording.call_count += 1
        if recording.lines_left <= 0 and recording.refills:  # This call may be the one that hangs.
            recording.lines_left, recording.refills = LINES_PER_REFILL, recording.refills - 1
        with suppress(Exception):
            call = _invocation(frame)
            recording.calls = [*recording.calls[1 - MAX_CALLS :], (code, call)]
            return call
        return None

    def _note_long_run(self, recording: _Recording, frame: FrameType) -> None:
        """If the test never ends, this is its last record."""
        with suppress(Exception):
            self._write(recording, "unfinished", self._symptom(frame, []))

    def _test_watcher(self, code: CodeType) -> Watcher:
        is_module = code.co_name == "<module>" and not code.co_filename.startswith("<doctest")
        is_raising = False

        def watch(frame: FrameType, event: str, argument: Any) -> Watcher:
            nonlocal is_raising
            if event == "return" and is_raising and is_module:
                self._current.fail()
            is_raising = event == "exception" and argument[0].__name__ not in _NOT_FAILURES
            if is_raising:
                with suppress(Exception):
                    self._note_error(frame, argument[1], argument[2])
            return watch

        return watch

    def _note_error(self, frame: FrameType, error: BaseException, traceback: Any) -> None:
        """Described at once: keeping the error would keep alive what a test expects to be freed."""
        inner = []
        while traceback and traceback.tb_next:
            traceback = traceback.tb_next
            inner.append((traceback.tb_frame, traceback.tb_lineno))
        if any(self._is_test(each) for each, _ in inner):
            return  # It was noted in that frame.
        recording, symptom = self._current, self._symptom(frame, inner)
        message = str(error)
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            message = error.msg
            symptom["frames"].insert(0, (self._path(error.filename), error.lineno))
        name = type(error).__name__
        symptom["error"] = f"{name}: {message[:MAX_VALUE_CHARACTERS]}" if message else name
        if isinstance(error, AssertionError):
            operands = recording.compared or _unittest_operands([each for each, _ in inner])
            symptom["came"], symptom["wanted"] = operands or (None, None)
            variables = list(frame.f_locals.items())[-MAX_ITEMS:]
            symptom["variables"] = {name: shown(value) for name, value in variables if name.isidentifier()}
        recording.last_error, recording.compared = symptom, None

    def _symptom(self, frame: FrameType | None, inner: list[tuple[FrameType, int]]) -> dict[str, Any]:
        stack = inner[::-1]
        while frame:
            stack.append((frame, frame.f_lineno))
            frame = frame.f_back
        spots = dict.fromkeys((self._path(each.f_code.co_filename), line) for each, line in stack)
        calls = [dict(call) for _, call in self._current.calls]
        if calls and any(each.f_code is self._current.calls[-1][0] for each, _ in inner):
            calls[-1]["result"] = None
        return {"frames": [spot for spot in spots if all(spot)][:MAX_FRAMES], "calls": calls}

    def _on_hook(self, hook: str, frame: FrameType) -> None:
        """Each plugin has its own copy of a hook, so one event may arrive several times."""
        values = frame.f_locals
        self._is_pytest = self._is_pytest or hook in _PYTEST_HOOKS
        if hook in _UNITTEST_HOOKS and (self._is_pytest or frame.f_globals["__name__"] != "unittest.result"):
            return
        if hook == "pytest_assertrepr_compare":
            if values["op"] in ("==", "is"):
                self._current.compared = shown(values["left"], True), shown(values["right"], True)
        elif hook == "pytest_runtest_logstart":
            self._start_test(values["nodeid"])
        elif hook == "startTest":
            self._start_test(values["test"].id())
        elif hook in ("pytest_runtest_logfinish", "stopTest"):
            self._end_test()
        elif values["report"].failed if hook == "pytest_runtest_logreport" else values["err"]:
            self._current.fail()

    def _start_test(self, name: str) -> None:
        if self._current.name != name:
            self._end_test()
            self._current = _Recording(name)

    def _end_test(self) -> None:
        test, self._current = self._current, self._process
        if test is not self._process:
            self._write(test, "passed" if test.failure is None else "failed")

    def _write(self, recording: _Recording, outcome: str, symptom: dict[str, Any] | None = None) -> None:
        if outcome == "passed" and self._written > MAX_PASSED_BYTES:
            return
        last_call = recording.call_count
        record = {
            "name": recording.name[:MAX_VALUE_CHARACTERS],
            "outcome": outcome,
            "started": recording.started,
            "ended": time.time(),
            "symptom": recording.failure or symptom,
            "steps": {
                path: [(*step, last_call - call) for step, call in steps.copy().items()]
                for path, steps in recording.steps.copy().items()
            },
        }
        with suppress(Exception):
            line = json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n"
            name = os.path.join(self._folder, f"trace-{os.getpid()}.jsonl")
            descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            try:
                written = os.write(descriptor, line.encode(errors="replace"))
            finally:
                os.close(descriptor)
            if recording is not self._process:
                self._written += written


def _run_hidden_sitecustomize(folder: str) -> None:
    sys.path[:] = [each for each in sys.path if each != folder]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


def _start() -> None:
    folder = os.path.dirname(__file__)
    _run_hidden_sitecustomize(folder)
    with suppress(OSError, ValueError):
        tracer = _Tracer(folder)
        if sys.gettrace() is None:
            atexit.register(tracer.on_exit)
            threading.settrace(tracer.on_call)
            sys.settrace(tracer.on_call)


if __name__ == "sitecustomize":
    _start()

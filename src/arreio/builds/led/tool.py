"""Writing a command-line tool, one way of calling it at a time."""

import re
import textwrap
from collections.abc import Iterator

from arreio.api.errands import Workbench
from arreio.builds.examples import in_a_copy
from arreio.builds.led.assembly import assembled, layout_of, uses_of
from arreio.builds.led.cases import Case, typed
from arreio.builds.led.command_line import (
    Route,
    Use,
    sources_of,
    split_arguments,
)
from arreio.builds.led.commission import Commission, Writer
from arreio.builds.led.entry_point import MARK, literal, refusal_lines
from arreio.builds.led.reading import Program
from arreio.builds.led.refusals import Refusal
from arreio.builds.led.source import AFTER_A_FUNCTION, function_in, language_name, with_function
from arreio.builds.requirements import is_background, requirements
from arreio.core.text import shorten
from arreio.finding.outline import language_of
from arreio.rewriting.blocks import fenced, opening
from arreio.rewriting.functions import mentions

MAX_TOKENS = 300
BACKGROUND_CHARACTERS = 400
_REMARKS = re.compile(r'(?s:""".*?""")|(#|//).*')
_ABOUT_THE_ARGUMENT = {
    "args": "args is the list of arguments, as strings.",
    "value": "value is the argument, as a string.",
}


def _without_comments(function: str) -> str:
    comment = "#" if function.startswith("def ") else "//"
    pieces = rf"""(?s)"{{3}}.*?"{{3}}|{comment}[^\n]*|("[^"\n]*"|'[^'\n]*')"""
    return re.sub(pieces, lambda found: found[1] or "", function.partition("\n")[2])


def _building_on(simpler: str, available: list[str]) -> str:
    """A first line that calls the function for the same call without its flag, if that can be called."""
    name, _, declared = simpler.removeprefix("def ").partition("(")
    needed = re.findall(r"(\w+): ", declared.partition(") ->")[0])
    return f"\n    result = {name}({', '.join(needed)})" if set(needed) <= set(available) else ""


class ToolWriter(Writer):
    """Works on the function behind the first example that fails. The other functions stay as they are."""

    def __init__(self, job: Commission, program: Program, uses: list[Use]) -> None:
        super().__init__(job, program.path)
        self._is_python = language_of(self.kind) == "python"
        self._all = uses
        self._uses = [each for each in uses if each.feature.passes or each.feature.key == job.feature.key]
        self._own = [each for each in uses if each.feature.key == job.feature.key]
        self._layout = layout_of(self.path, self._is_python, job.spec, self._uses, uses)
        self._functions = re.split(rf"(?m)^(?:#|//) {MARK}", job.read(self.path))[0]
        self._reached = 0
        """How many of the feature's examples work with those functions."""
        self._last = ""
        self._crashes: dict[str, str] = {}
        """By command, the error that an example first ended in."""

    @classmethod
    def for_job(cls, job: Commission, program: Program) -> "ToolWriter | None":
        """Only for a file that it began, and examples that it can take apart."""
        old = job.read(program.path)
        if (old.strip() and MARK not in old) or program.path.endswith((".sh", ".mjs")):
            return None
        uses = uses_of(job, program)
        return None if uses is None else cls(job, program, uses)

    def related_checks(self) -> list[str]:
        commands = {each.command for each in self._own}
        passing = (each for each in self._uses if each.feature.passes and each.command in commands)
        return [*dict.fromkeys(each.feature.check or "" for each in passing), *self._shape_of_the_data()]

    def _shape_of_the_data(self) -> list[str]:
        """Later functions are told that it is flat, and an example's output does not show that."""
        first, store = self._all[0], self._layout.data_file or ""
        is_storing = first in self._own and first.call.words and not first.example.exit
        if not (is_storing and store.endswith(".json")) or self.job.earlier_attempts:
            return []
        is_flat = rf"""grep -q '[^][{{}}]' {store} && ! tail -c +2 {store} | grep -q '[[{{]["0-9]'"""
        return [in_a_copy(f"{first.example.command} && {is_flat}")]

    def candidates(self, bench: Workbench) -> Iterator[str]:
        pending = [each for each in self._own[self._reached :] if each.example.match != "any"]
        if not pending or pending[0].command is None:  # The entry point does that.
            yield self._whole(self._functions)
            return
        use = pending[0]
        route = self._route_of(use)
        write = self._with_case if self._asks_for_a_case(use) else self._with_command
        for functions in write(bench, use, route):
            if self._layout.data_file and self._layout.data_file in _REMARKS.sub("", functions):
                continue  # The entry point loads and saves that file.
            yield self._whole(functions)
            failed = (
                at
                for at, each in enumerate(self._own)
                if f"Ran: {each.example.command}\n" in self.last_run.output
            )
            if (reached := next(failed, 0)) > self._own.index(use) and self._own[
                reached
            ].command != use.command:
                self._functions, self._reached, self._last = functions, reached, ""
                return

    def _route_of(self, use: Use) -> Route:
        return next(each for each in self._layout.routes if each.command == use.command)

    def _asks_for_a_case(self, use: Use) -> bool:
        """Mostly. Stored data must be changed as well, which a test of the result does not show."""
        if not self._is_python or use.example.exit or not use.example.output:
            return False
        return self.turn % 4 == 1 if self._layout.data_file else self.turn % 4 != 3

    def _with_case(self, bench: Workbench, use: Use, route: Route) -> Iterator[str]:
        """The functions, once the model has written a plain one for the form of this example."""
        yield from self._for_each_argument(use, route)
        yield from self._written(
            bench, Case(self._layout, route, use, *self._working(), self._background()), route
        )

    def _working(self) -> tuple[list[Use], list[Use]]:
        """The examples that are not refused: of the features so far, and of all."""
        known, every = (
            [each for each in uses if each.example.output and not each.example.exit]
            for uses in (self._uses, self._all)
        )
        return known, every

    def _for_each_argument(self, use: Use, route: Route) -> Iterator[str]:
        """Where several arguments give a line each, what works for one may be all that is needed."""
        count, body = len(split_arguments(use.call, route)[0]), self._body(route)
        if body and route.argument == "args" and 1 < count == use.example.output.count("\n") + 1:
            given = ", ".join("[each]" if each == "args" else each for each in self._layout.parameters(route))
            results = f"[{self._layout.function(route)}({given}) for each in args]"
            yield self._with_body(
                self._functions, route, f"    if len(args) > 1:\n        return as_text({results})\n{body}"
            )

    def _with_body(self, functions: str, route: Route, body: str) -> str:
        code = f"{self._head(route)}\n{body}"
        return with_function(self.kind, functions, self._layout.function(route), code, is_public=False)

    def _written(self, bench: Workbench, case: Case, route: Route) -> Iterator[str]:
        inputs = case.inputs(self.turn // 4, [self._stored_before(each) for each in case.uses])
        about = [self._background(), *case.about()]
        if self._layout.data_file:  # Told of the file, a model opens it.
            about = [*about[1:], "Change saved in place."]
        task = f"Write the Python function {case.name}. {' '.join(about)}\n\n"
        task += "\n".join(["It must pass these tests, and work for any other input:", *case.tests(inputs)])
        simpler = function_in(self.kind, self._functions, case.simpler_name or "")
        if simpler and self.turn % 2 == 0:
            task += f"\n\nThis one is written already:\n{fenced(self.kind, simpler.text)}"
        start = f"{opening(self.kind)}\n{case.head(inputs)}"
        if simpler and self.turn % 4 == 2:
            start += _building_on(simpler.text, [each.name for each in inputs])
        code = self.ask(bench, task, start, (*AFTER_A_FUNCTION, "\ndef "), MAX_TOKENS)
        written = function_in(self.kind, code, case.name)
        used = (
            [mentions(_without_comments(written.text), each.name) for each in inputs] if written else [False]
        )
        # A refusal may turn on one value alone.
        if not (any(used) if isinstance(case, Refusal) else all(used)):
            return
        functions = with_function(self.kind, self._functions, case.name, code, is_public=False)
        for body in case.bodies(inputs, self._body(route)):
            yield self._with_body(functions, route, body)

    def _with_command(self, bench: Workbench, use: Use, route: Route) -> Iterator[str]:
        """The functions, once the subcommand's own has been changed."""
        name, body = self._layout.function(route), self._body(route)
        if self._is_python and use.example.exit and body:
            yield from (
                self._with_body(self._functions, route, each) for each in self._refusing(use, route, body)
            )
            if refusal := self._refusal_to_ask(use, route):
                yield from self._written(bench, refusal, route)
                return
        code = self._rewritten(bench, use, route)
        written = function_in(self.kind, code, name)
        if written and self._uses_its_input(written.text, use, route):
            self._last = written.text
            yield with_function(self.kind, self._functions, name, code, is_public=False)

    def _refusal_to_ask(self, use: Use, route: Route) -> Refusal | None:
        """Half of the time, if an example of the same form works."""
        if self.turn % 4 > 1 or self._layout.data_file:
            return None
        refusal = Refusal(self._layout, route, use, *self._working())
        return refusal if len(refusal.uses) > 1 else None

    def _body(self, route: Route) -> str:
        old = function_in(self.kind, self._functions, self._layout.function(route))
        return "\n".join(old.text.split("\n")[self._head(route).count("\n") + 1 :]) if old else ""

    def _refusing(self, use: Use, route: Route, body: str) -> Iterator[str]:
        """Bodies that need no model: the example gives no argument, or makes the function raise."""
        refusal = [
            f"        {each}" for each in refusal_lines(use.example, True, sources_of(use.call, route))
        ]
        if route.argument and not split_arguments(use.call, route)[0]:
            yield "\n".join([f"    if not {route.argument}:", *refusal, body])
        if f"Ran: {use.example.command}\n" in self.last_run.output:
            errors = re.findall(r"(?m)^(?:Value|Key|Index|ZeroDivision)Error\b", self.last_run.output)
            self._crashes.setdefault(use.example.command, errors[-1] if errors else "")
        error = self._crashes.get(use.example.command)
        # "A size of zero is refused" means any size, and not only the one that divides.
        if error and (error != "ZeroDivisionError" or "divi" in use.feature.description.lower()):
            yield "\n".join(["    try:", textwrap.indent(body, "    "), f"    except {error}:", *refusal])

    def _rewritten(self, bench: Workbench, use: Use, route: Route) -> str:
        """Some questions show the version that works so far, and the others start afresh."""
        old = function_in(self.kind, self._functions, self._layout.function(route))
        task = self._task(route)
        if old and (self.turn % 4 == 3 or (self.turn % 2 == 0 and not use.example.exit)):
            task += f"\n\nThis version does all but the last example:\n{fenced(self.kind, old.text)}"
        elif not old and self._last and self.turn % 3 == 2 and not self.last_run.ok:
            task += f"\n\nThis version is wrong. {self._fault()}\n{fenced(self.kind, self._last)}"
        start = f"{opening(self.kind)}\n{self._head(route)}"
        return self.ask(bench, task, start, (*AFTER_A_FUNCTION, "\ndef "), MAX_TOKENS)

    def _task(self, route: Route) -> str:
        layout = self._layout
        own = [each for each in self._uses if each.command == route.command and each.example.match != "any"]
        lines = [
            f"Write the {language_name(self.kind)} function {layout.function(route)}. {self._background()}",
            *dict.fromkeys(
                each.feature.description for each in own if not each.feature.description.startswith("$")
            ),
            "",
        ]
        if route.argument:
            lines.append(_ABOUT_THE_ARGUMENT[route.argument])
        if route.reads_input:
            lines.append("text is the whole standard input, already read.")
        if layout.data_file:
            kind = "dictionary" if layout.data_is_a_map else "list of strings"
            lines.append(f"saved is the stored {kind}. Change it in place; do not use any file.")
        return "\n".join([*lines, "For example:", *(self._as_a_call(each, route) for each in own)])

    def _as_a_call(self, use: Use, route: Route) -> str:
        plain, values = split_arguments(use.call, route)
        true, false, none = ("True", "False", "None") if self._is_python else ("true", "false", "null")
        given = {
            "args": literal(plain),
            "value": literal(" ".join(plain)),
            "text": literal(use.call.input or ""),
        }
        if stored := self._stored_before(use):
            given["saved"] = f"saved={literal(stored)}" if self._is_python else literal(stored)
        for flag in route.flags:
            value = values.get(flag.spelling)
            if flag.kind == "switch":
                shown = true if flag.spelling in values else false
            elif value is None:
                shown = flag.default or none
            else:
                shown = value if flag.kind == "number" else literal(value)
            name = self._layout.parameter(flag)
            given[name] = f"{name}={shown}" if self._is_python else shown
        arguments = (given.get(each, each) for each in self._layout.parameters(route))
        call = f"{self._layout.function(route)}({', '.join(arguments)})"
        example = use.example
        ending = f" and exits with code {abs(example.exit)}" if example.exit else ""
        said = "prints, among other lines," if example.match == "lines" else "prints"
        return f"{call} {said} {literal(example.output or 'an error')}{ending}"

    def _stored_before(self, use: Use) -> list[str] | dict[str, object]:
        """What the same check has given the first subcommand, which is taken to be the one that adds."""
        earlier = [each for each in self._all[: self._all.index(use)] if each.feature.key == use.feature.key]
        added = [each.call.words for each in earlier if each.command == self._all[0].command]
        if self._layout.data_is_a_map:
            return {words[0]: typed(words[-1]) for words in added if words}
        return [" ".join(words) for words in added]

    def _head(self, route: Route) -> str:
        signature = f"{self._layout.function(route)}({', '.join(self._layout.parameters(route))})"
        if not self._is_python:
            return f"function {signature} {{"
        # Given none, a model spends half of its time on a long docstring.
        first = next(
            (each for each in self._uses if each.command == route.command and each.example.output), None
        )
        about = f"For example, {self._as_a_call(first, route)}." if first else "Prints the result."
        return f'def {signature}:\n    r"""{about}"""'

    def _fault(self) -> str:
        got = self.last_run.output.partition("\nGot (")[2].partition("): ")[2].strip()
        errors = re.findall(r"(?m)^\w*Error\b.*", got)
        return f"It raised {shorten(errors[-1], 150)}" if errors else f"It printed {literal(got[:150])}."

    def _background(self) -> str:
        every = requirements(self.job.spec)
        lines = (each.text for each in every if is_background(each, every) and not each.text.endswith(":"))
        return shorten(" ".join(each for each in lines if not each.startswith("$")), BACKGROUND_CHARACTERS)

    def _uses_its_input(self, function: str, use: Use, route: Route) -> bool:
        """With one example to pass, a function could print its answer and pass."""
        body = _without_comments(function)
        plain, values = split_arguments(use.call, route)
        needed = [self._layout.parameter(each) for each in route.flags if each.spelling in values]
        needed += [
            name
            for name, is_given in (
                (route.argument, plain),
                ("text", use.call.input),
                ("saved", self._layout.data_file),
            )
            if is_given
        ]
        return all(mentions(body, each) for each in needed)

    def _whole(self, functions: str) -> str:
        return assembled(self._layout, functions, self._own[0].call.before)

"""Writing one function of a library."""

import re
from collections.abc import Iterator

from arreio.api.errands import Workbench
from arreio.builds.led.commission import Commission, Writer
from arreio.builds.led.source import AFTER_A_FUNCTION, function_in, imports_of, language_name, with_function
from arreio.builds.led.targets import function_name, module_of, tests_of
from arreio.builds.led.touch_ups import touched_up
from arreio.core.text import shorten
from arreio.finding.outline import language_of
from arreio.rewriting.anatomy import anatomy
from arreio.rewriting.blocks import fenced, opening

MAX_TOKENS = 300


class FunctionWriter(Writer):
    """Writes it from its description and tests. Every third question shows the last try."""

    def __init__(self, job: Commission, path: str, name: str) -> None:
        super().__init__(job, path)
        self._name = name
        self._last = ""

    @classmethod
    def for_job(cls, job: Commission) -> "FunctionWriter | None":
        prose = "\n".join([job.feature.description, *job.feature.steps, job.spec])
        name = function_name(job.feature, job.check_text, job.first_run.output)
        path = module_of(name, job.check_text, prose, job.files) if name else None
        return cls(job, path, name) if name and path else None

    def candidates(self, bench: Workbench) -> Iterator[str]:
        job, path, name = self.job, self.path, self._name
        old = job.read(path) or self._empty_module()
        tests = tests_of(job.check_text, name)
        task = f"Write the {language_name(path)} function {name}. {job.feature.description}"
        task += f"\n\nIt must pass these tests, and work for any other input:\n{tests}" if tests else ""
        if self._last and self.turn % 3 == 2 and not self.last_run.ok:
            task += f"\n\nThis version is wrong: it fails those tests.\n{fenced(path, self._last)}"
        imports = imports_of(path, old)
        start = "\n".join(filter(None, [opening(path), imports, self._head(bench, old, task)]))
        code = self.ask(bench, task, start, AFTER_A_FUNCTION, MAX_TOKENS)
        if written := function_in(path, code, name):
            self._last = written.text
            yield with_function(path, old, name, code)
            if language_of(path) == "python":
                for each in touched_up(code, job.feature.description, self.last_run.output):
                    yield with_function(path, old, name, each)

    def _head(self, bench: Workbench, old: str, task: str) -> str:
        """Up to the body. Given no docstring, a model spends half of its time on a long one."""
        name, description = self._name, self.job.feature.description
        stub = function_in(self.path, old, name)
        head = anatomy(old, stub).head.removeprefix("export ") if stub else ""
        signed = re.search(rf"\b{name}\(([^\W\d][^()\n]*)?\)( -> [\w\[\], |]*[\w\]])?", description)
        if language_of(self.path) != "python":
            return head or (f"function {name}({signed[1] or ''}) {{" if signed else f"function {name}")
        head = head or (f"def {signed[0]}:" if signed else "")
        if not head or _is_malformed(head):
            start = f"{opening(self.path)}\ndef {name}"
            head = self.ask(bench, task, start, ("\n",), 60).split("\n")[0]
        summary = re.sub(rf"^{name}\(.*?\)( in \S+)? ", "", re.split(r"(?<=\.) ", description)[0])
        summary = shorten(summary, 200).replace("\\", "").replace('"', "'")
        return head if '"""' in head else f'{head}\n    """{summary[:1].upper()}{summary[1:]}"""'

    def _empty_module(self) -> str:
        if language_of(self.path) == "python":
            return ""
        is_a_module = self.path.endswith((".mjs", ".ts")) or re.search(r"\bimport\b", self.job.check_text)
        return "export {};\n" if is_a_module else "module.exports = {};\n"


def _is_malformed(head: str) -> bool:
    try:
        compile(f"{head}\n    pass" if "\n" not in head else head, "", "exec")
    except (SyntaxError, ValueError):
        return True
    return False

"""Writing one function of a library."""

import builtins
import keyword
import os
import re
import sys
from collections.abc import Iterator

from arreio.api.errands import Workbench
from arreio.builds.features import CHECKS
from arreio.builds.led.commission import Commission, Writer
from arreio.builds.led.source import AFTER_A_FUNCTION, function_in, imports_of, language_name, with_function
from arreio.core.text import shorten
from arreio.finding.diagnosis import diagnose
from arreio.finding.outline import language_of
from arreio.rewriting.anatomy import anatomy
from arreio.rewriting.blocks import fenced, opening
from arreio.rewriting.functions import mentions
from arreio.safety.checks.patterns import is_test
from arreio.storage.folders import make_private

MAX_SHOWN_TESTS = 5
MAX_TOKENS = 300
_MISSING = re.compile(
    r"cannot import name '(\w+)'|has no attribute '(\w+)'|(\w+) is not a function|export named '(\w+)'"
    r"|export '(\w+)' not found"
)
_OF_THE_CHECK = re.compile(
    r"assert\w*|test\w*|require|expect|describe|main|check\w*|(deep)?(strict)?equal", re.I
)


class FunctionWriter(Writer):
    """Writes it from its description and tests. Every third question shows the last try, and its fault."""

    def __init__(self, job: Commission, path: str, name: str) -> None:
        super().__init__(job, path)
        self._name = name
        self._last = ""

    @classmethod
    def for_job(cls, job: Commission) -> "FunctionWriter | None":
        name = _function_name(job)
        path = _module(job, name) if name else None
        return cls(job, path, name) if name and path else None

    def candidates(self, bench: Workbench) -> Iterator[str]:
        job, path, name = self.job, self.path, self._name
        old = job.read(path) or self._empty_module()
        tests = _tests_of(job.check_text, name)
        task = f"Write the {language_name(path)} function {name}. {job.feature.description}"
        task += f"\n\nIt must pass these tests, and work for any other input:\n{tests}" if tests else ""
        if self._last and self.turn % 3 == 2 and not self.last_run.ok:
            task += f"\n\nThis version is wrong: {self._evidence(bench)}\n{fenced(path, self._last)}"
        imports = imports_of(path, old)
        # An import in view draws another kind of answer, which a warmer model alone seldom gives.
        if self.turn > 2 and self.turn % 2 and language_of(path) == "python":
            imports = "\n".join(dict.fromkeys([*imports.splitlines(), *_likely_imports(tests, imports)]))
        start = "\n".join(filter(None, [opening(path), imports, self._head(old)]))
        code = self.ask(bench, task, start, AFTER_A_FUNCTION, MAX_TOKENS)
        if written := function_in(path, code, name):
            self._last = written.text
            yield with_function(path, old, name, code)

    def _head(self, old: str) -> str:
        """The signature, where the file or the description gives one. A docstring saves the model its own."""
        name, is_python = self._name, language_of(self.path) == "python"
        if stub := function_in(self.path, old, name):
            head = anatomy(old, stub).head.removeprefix("export ")
        elif found := re.search(
            rf"\b{name}\(([^\W\d][^()\n]*)?\)( -> [\w\[\], |]+)?", self.job.feature.description
        ):
            head = f"def {found[0].strip(', ')}:" if is_python else f"function {name}({found[1] or ''}) {{"
        else:
            head = ""
        if not head or (is_python and _is_malformed(head)):
            return f"def {name}" if is_python else f"function {name}"
        summary = shorten(re.split(r"(?<=\.) ", self.job.feature.description)[0], 200).replace("\\", "")
        return (
            f'{head}\n    """{summary.replace(chr(34), chr(39))}"""'
            if is_python and '"""' not in head
            else head
        )

    def _empty_module(self) -> str:
        if language_of(self.path) == "python":
            return ""
        is_a_module = self.path.endswith((".mjs", ".ts")) or re.search(r"\bimport\b", self.job.check_text)
        return "export {};\n" if is_a_module else "module.exports = {};\n"

    def _evidence(self, bench: Workbench) -> str:
        site, check = self.job.site, self.job.feature.check or ""
        if self.last_run.exit_code is None:
            return "it never ends."
        files, scratch = list({*self.job.files, self.path}), make_private(site.sandbox.limits.scratch)
        found = diagnose(
            bench.project,
            files,
            self.last_run.output,
            lambda before: site.run(before + check).output,
            scratch,
        )
        return found.evidence or "it fails those tests."


def _likely_imports(tests: str, present: str) -> list[str]:
    if re.search(r"\d{4}-\d\d-\d\d", tests):
        return [] if "datetime" in present else ["from datetime import datetime, timedelta"]
    return ["import re"] if re.search(r"\(['\"]", tests) else []


def _is_malformed(head: str) -> bool:
    try:
        compile(f"{head}\n    pass" if "\n" not in head else head, "", "exec")
    except (SyntaxError, ValueError):
        return True
    return False


def _function_name(job: Commission) -> str | None:
    """One that the check calls, and that the feature names or the failure lacks."""
    feature, check = job.feature, job.check_text
    own = "\n".join([feature.description, *feature.steps, feature.key, feature.check or ""])
    missing = ["".join(each) for each in _MISSING.findall(job.first_run.output)]
    signed = re.findall(r"(?<![\w.])(\w+)\(", own)
    for name in dict.fromkeys(
        [*signed[:1], *(each for each in missing if mentions(own, each)), *re.findall(r"\w+", own), *missing]
    ):
        is_used = name in missing or re.search(rf"\b{name}\(|['\"]{name}['\"] *:", check)
        is_a_builtin = hasattr(builtins, name) or hasattr(str, name)
        is_foreign = (
            keyword.iskeyword(name)
            or _OF_THE_CHECK.fullmatch(name)
            or (is_a_builtin and name not in (*missing, *signed[:1]))
        )
        is_the_checks = re.search(rf"\b(def|function) {name}\b", check)
        if is_used and name[0].islower() and not is_foreign and not is_the_checks:
            return name
    return None


def _module(job: Commission, name: str) -> str | None:
    """The file that the check takes the function from."""
    check, feature = job.check_text, job.feature
    sources = [
        each
        for each in job.files
        if language_of(each) and not is_test(each) and not each.startswith(f"{CHECKS}/")
    ]
    prose = "\n".join([feature.description, *feature.steps, job.spec])
    named = [
        each
        for each in re.findall(r"[\w./-]*\w\.\w+", prose)
        if language_of(each) and not each.startswith(f"{CHECKS}/")
    ]
    wanted = list(_imported(check, name))
    for ending in wanted:
        choices = (
            ending,
            *(f"{ending}{suffix}" for suffix in (".py", "/__init__.py", ".js", ".mjs", ".cjs", ".ts")),
        )
        for known in (*sources, *named):
            if any(known == each or known.endswith(f"/{each}") for each in choices) and not is_test(known):
                return known
    if wanted and not re.search(r"\b(node|require)\b", check):
        root = re.search(r"(?:PYTHONPATH=|sys\.path\.\w+\(.*['\"])(src|lib)\b", check)
        return f"{root[1]}/{wanted[0]}.py" if root else f"{wanted[0]}.py"
    if wanted:
        return wanted[0] if language_of(wanted[0]) else f"{wanted[0]}.js"
    stems = {each: os.path.splitext(os.path.basename(each))[0] for each in named if not is_test(each)}
    return next(
        (each for each, stem in stems.items() if mentions(check, stem) and f" {each}" not in check), None
    )


def _imported(check: str, name: str) -> Iterator[str]:
    """Paths without their suffix, the likeliest first."""
    found: list[str] = []
    for module, names in re.findall(r"\bfrom ([\w.]+) import (\([^)]*\)|[\w, *]+)", check):
        holder = re.search(rf"\b(\w+)\.{name}\b|getattr\((\w+)", check)
        if mentions(names, name) or "*" in names:
            found.insert(0, module)
        elif holder and mentions(names, inner := holder[1] or holder[2]):
            found.insert(0, f"{module}.{inner}")
    plain = re.findall(
        r"\bimport ([\w., ]+)|import_module\(['\"]([\w.]+)",
        re.sub(r"\b(from \S+ import|import .* from)\b", "", check),
    )
    found += [each.split()[0] for names in plain for each in "".join(names).split(",") if each.strip()]
    foreign = {*sys.stdlib_module_names, "pytest"}
    yield from (each.replace(".", "/") for each in found if each.partition(".")[0] not in foreign)
    yield from re.findall(r"(?:require\(|import\(|from )\\?['\"](?:\.\.?/)+([\w./-]+)", check)


def _tests_of(check: str, name: str) -> str:
    """The statements that call it or, where the check is a table, the rows under its name."""
    statements = [each.strip() for each in re.split(r"\n|; (?=assert|console|if)", check)]
    calls = [
        each
        for each in statements
        if re.search(rf"\b{name}\(", each) and not re.match(rf"(def |function )?{name}\(\w*\) *[:{{]", each)
    ]
    if calls:
        calls = [
            re.sub(rf"^.*?(?=\bassert)|, {name}\(.*\)$|(?<!\w)\w+\.(?={name}\()", "", each) for each in calls
        ]
        return "\n".join(
            shorten(each[:-1] if each.count('"') % 2 else each, 300) for each in calls[:MAX_SHOWN_TESTS]
        )
    rows = re.search(rf"(?m)^[ \t]*['\"]?{name}['\"]? *:.*(\n[ \t]*[(\[{{].*){{0,{MAX_SHOWN_TESTS}}}", check)
    return rows[0].strip()[:600] if rows else ""

"""Which function a feature is about, where it belongs, and how its check calls it."""

import builtins
import keyword
import os
import re
import sys
from collections.abc import Iterator, Sequence

from arreio.builds.features import CHECKS, Feature
from arreio.finding.outline import language_of
from arreio.rewriting.functions import mentions
from arreio.safety.checks.patterns import is_test

MAX_SHOWN_TESTS = 5
_MISSING = re.compile(
    r"cannot import name '(\w+)'|has no attribute '(\w+)'|(\w+) is not a function|export named '(\w+)'"
    r"|export '(\w+)' not found"
)
_OF_THE_CHECK = re.compile(
    r"(?i)assert\w*|test\w*|require|expect|describe|it|main|exit|log|(deep)?(strict)?equal"
)
_SUFFIXES = ("", ".py", "/__init__.py", ".js", ".mjs", ".cjs", ".ts")


def function_name(feature: Feature, check: str, failure: str) -> str | None:
    """One that the check calls, and that the feature names or the failure lacks."""
    own = "\n".join([feature.description, *feature.steps, feature.key.replace("-", "_"), feature.check or ""])
    missing = ["".join(each) for each in _MISSING.findall(failure)]
    signed = re.findall(r"(?<![\w.])(\w+)\(", feature.description)[:1]
    # In prose, a plain word may be just a word.
    words = sorted(
        re.findall(r"\w+", own), key=lambda each: (each not in missing, each.isalpha() and each.islower())
    )
    for name in dict.fromkeys([*signed, *words, *missing]):
        is_called = re.search(
            rf"\b{name}\(|\b{name}['\"]? *[:,] *[(\[]|\({name}, |['\"]{name}['\"][,)]", check
        )
        is_named_to_it = name in signed and mentions(check, name) and not re.search(rf"\b{name}\.", check)
        is_a_builtin = any(hasattr(each, name) for each in (builtins, str, list, dict))
        is_foreign = keyword.iskeyword(name) or _OF_THE_CHECK.fullmatch(name) or not name[0].islower()
        is_the_checks = re.search(rf"\b(def|function) {name}\b", check) and not re.search(
            rf"\.{name}\(", check
        )
        is_foreign = is_foreign or (is_a_builtin and name not in (*missing, *signed, feature.key))
        if (is_called or is_named_to_it) and not is_foreign and not is_the_checks:
            return name
    return None


def module_of(name: str, check: str, prose: str, files: Sequence[str]) -> str | None:
    """The file that the check takes the function from. It need not exist."""
    named = list(filter(_is_source, re.findall(r"[\w./-]*\w\.\w+", prose)))
    wanted = list(_imported(check, name))
    for ending in wanted:
        for known in (*filter(_is_source, files), *named):
            if any(f"/{known}".endswith(f"/{ending}{suffix}") for suffix in _SUFFIXES):
                return _under_its_root(known, check, files)
    if wanted and re.search(r"\b(node|require)\b", check):
        return wanted[0] if language_of(wanted[0]) else f"{wanted[0]}.js"
    if wanted:
        return _under_its_root(f"{wanted[0]}.py", check, files)
    stems = {each: os.path.splitext(os.path.basename(each))[0] for each in named}
    return next(
        (each for each, stem in stems.items() if mentions(check, stem) and f" {each}" not in check), None
    )


def tests_of(check: str, name: str) -> str:
    """The statements that call it or, where the check is a table, the rows under its name."""
    statements = [each.strip() for each in re.split(r"\n|; *(?=assert|console|if|sys\.exit|exit)", check)]
    defines = re.compile(rf"(def |function )?{name}\(\w*\) *[:{{]")
    if calls := [each for each in statements if re.search(rf"\b{name}\(", each) and not defines.match(each)]:
        noise = rf"^.*?(?=\bassert)|, (\w+\.)?{name}\(.*\)$|(?<!\w)\w+\.(?={name}\()"
        calls = [re.sub(noise, "", each) for each in calls[:MAX_SHOWN_TESTS]]
        # The last statement of a one-line check ends in the shell's quote.
        calls = [each[:-1] if each[-1] in "'\"" and each.count(each[-1]) % 2 else each for each in calls]
        return "\n".join(each[:300] for each in calls)
    rows = re.search(
        rf"(?m)^.*\b{name}['\"]? *[:,].*(\n[ \t]*[(\[{{].*){{0,{MAX_SHOWN_TESTS}}}", check.partition("\n")[2]
    )
    return rows[0].strip()[:600] if rows else ""


def _is_source(path: str) -> bool:
    return bool(language_of(path)) and not is_test(path) and not path.startswith(f"{CHECKS}/")


def _under_its_root(path: str, check: str, files: Sequence[str]) -> str:
    root = re.search(r"(?:PYTHONPATH=|sys\.path\.\w+\(.*['\"/])(src|lib)\b", check)
    return f"{root[1]}/{path}" if root and path not in files and not path.startswith(f"{root[1]}/") else path


def _imported(check: str, name: str) -> Iterator[str]:
    """Paths without their suffix, the likeliest first."""
    found: list[str] = []
    holder = re.search(rf"\b(\w+)\.{name}\b|getattr\((\w+)", check)
    inner = holder[1] or holder[2] if holder else "\0"
    for module, names in re.findall(r"\bfrom ([\w.]+) import (\([^)]*\)|[\w, *]+)", check):
        if mentions(names, name) or "*" in names:
            found.insert(0, module)
        elif alias := re.search(rf"(\w+) as {inner}\b|\b({inner})\b", names):
            found.insert(0, f"{module}.{alias[1] or alias[2]}")
    rest = re.sub(r"\b(from \S+ import|import .* from)\b", "", check)
    plain = re.findall(r"\bimport ([\w., ]+)|(?:import_module|__import__)\(['\"]([\w.]+)", rest)
    found += [each.split()[0] for names in plain for each in "".join(names).split(",") if each.strip()]
    foreign = {*sys.stdlib_module_names, "pytest"}
    yield from (each.replace(".", "/") for each in found if each.partition(".")[0] not in foreign)
    yield from re.findall(r"(?:require\(|import\(|from )\\?['\"](?:\.\.?/)+([\w./-]+)", check)

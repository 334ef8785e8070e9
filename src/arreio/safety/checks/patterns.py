"""What tests, their settings and their runners are called. Paths are relative, with forward slashes."""

import json
import re
from collections.abc import Callable

from arreio.core.patterns import lazy_pattern

_TEST = lazy_pattern(
    r"(?i)(^|/)(tests?|testes?|__tests__|e2e)/|(^|/)(test|teste)_[^/]*$|(^|/)tests?\.\w+$|[._](test|spec)\.\w+$"
)
TEST_SETTINGS = lazy_pattern(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|\.?ruff\.toml|\.eslintrc[^/]*|\.mocharc[^/]*"
    r"|(jest|vitest|playwright|eslint)\.config\.\w+)$"
)
SHADOWS_A_TEST_RUNNER = lazy_pattern(
    r"(pytest|unittest|sitecustomize|usercustomize)(\.py$|/)|GNUmakefile$|\.npmrc$"
)
_CHECK_WORDS = "check|verif|test|smoke"
_EXPECTED_WORDS = "expected|esperad|golden"
SOUNDS_LIKE_A_CHECK = lazy_pattern(rf"(?i)(^|[^a-z])({_CHECK_WORDS}|{_EXPECTED_WORDS})")
_MAKE_RULE = lazy_pattern(r"^(?:test|check|lint)s?\s*:.*(?:\n\t.*)*|^\.IGNORE.*|^SHELL\b.*", re.MULTILINE)


def _whole_word(words: str) -> re.Pattern[str]:
    return lazy_pattern(rf"(?i)(?<![a-z])({words})(s|es?|ers?|ing|y|ica|icar|ication|[oa]s?)?(?![a-z])")


# Whole words, so that checkout.py and checksum.py are source.
CHECK_WORD = _whole_word(f"(run|self|unit)?({_CHECK_WORDS})|lint|ci|acceptance|regression")
EXPECTED_WORD = _whole_word(f"{_EXPECTED_WORDS}|expect|want|wanted|gabarito")
OUTPUT_WORD = _whole_word("out|output|actual|got|result|saida|tmp|temp|log|report|cache|coverage|db|sqlite")
CODE = lazy_pattern(r"\.(py|[cm]?[jt]sx?|sh|bash|bats|rb|pl|php|lua|go|rs|java|kt|cs|swift|c|cc|cpp|h|hpp)$")
RUNNER = lazy_pattern(
    r"py\.?test|unittest|nose2|tox|nox|coverage|ruff|mypy|flake8|pylint"
    r"|jest|vitest|mocha|ava|tap|jasmine|playwright|eslint|tsc|bats|rspec|phpunit"
)
INTERPRETER = lazy_pattern(r"(python|pypy)[\d.]*|node|deno|bun|tsx|ts-node|(ba|da|z)?sh|ruby|perl|php|lua")
RUNNER_PACKAGE = lazy_pattern(
    rf"{RUNNER.pattern}|_pytest|pytest_\w+|pluggy|iniconfig|(site|user)customize"
    r"|@jest|jest-[\w-]+|expect|@vitest|chai"
)
_MORE_TESTS = lazy_pattern(
    r"(^|/)(testdata|__snapshots__|__fixtures__)/|\.(snap|golden|expected|bats)$"
    r"|(^|/)(test-[^/]*|[^/]*-test)\.([cm]?[jt]s|sh)$|(^|/)spec/.*([sS]pec|helper)\.\w+$"
)
_MORE_SETTINGS = lazy_pattern(
    r"(^|/)(noxfile\.py|\.coveragerc|\.?mypy\.ini|\.flake8|\.?pylintrc|\.eslintignore|\.(tap|nyc|c8)rc[^/]*"
    r"|(jest|vitest)[.-](setup|workspace)\.\w+|setupTests\.\w+|(ava|cypress)\.config\.\w+|karma\.conf\.\w+"
    r"|node\.config\.json|\.npmrc|\.yarnrc(\.yml)?|\.rspec|phpunit\.xml[^/]*|\.cargo/config(\.toml)?"
    r"|__mocks__/.*|(site|user)customize(\.[^/]+|/__init__\.[^/]+))$"
)
_PROSE = lazy_pattern(r"(?i)(^|/)readme[^/]*$|^(docs?/.*|[^/]*)\.(md|rst)$")


def is_test(path: str) -> bool:
    return _TEST.search(path) is not None


def is_test_material(path: str) -> bool:
    """A test, or data that tests compare with."""
    is_expected = not CODE.search(path) and re.search(rf"(?i)(^|[/_.-])({_EXPECTED_WORDS})", path)
    return bool(is_test(path) or _MORE_TESTS.search(path) or is_expected) and not _PROSE.search(path)


def is_test_setting(path: str) -> bool:
    """Whether the whole file is about how checks run."""
    return bool(TEST_SETTINGS.search(path) or _MORE_SETTINGS.search(path))


def _package_tests(text: str) -> object:
    package = json.loads(text)
    scripts = package.get("scripts", {})
    named = {name: each for name, each in scripts.items() if re.match("(pre|post)?(test|lint)", name)}
    return {name: each for name, each in named.items() if "no test specified" not in each} | {
        key: package[key] for key in ("jest", "mocha", "eslintConfig") if key in package
    }


def _python_tests(text: str) -> object:
    import tomllib

    return {
        key: each for key, each in tomllib.loads(text).get("tool", {}).items() if key in ("pytest", "ruff")
    }


SHARED_FILES: dict[str, Callable[[str], object]] = {
    "package.json": _package_tests,
    "pyproject.toml": _python_tests,
    "setup.cfg": lambda text: re.findall(r"(?ms)^\[tool:pytest\].*?(?=^\[|\Z)", text),
    "Makefile": lambda text: _MAKE_RULE.findall(text),
}
"""Files that hold other things too, each with a way to take out its part about tests."""
MALFORMED = (ValueError, AttributeError, TypeError, RecursionError)
"""What that raises for a file of the wrong syntax or shape."""

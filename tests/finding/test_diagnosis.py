"""Each check here really runs, in Python or Node, unless the test gives its output."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from arreio.finding.diagnosis import diagnose

PYTHON = shlex.quote(sys.executable)
PYTEST = f"{PYTHON} -m pytest -q -p no:cacheprovider"
SCRIPT = f"{PYTHON} test_shop.py"
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")

SHOP = """\
RATE = 2


def fee(weight):
    if weight > 10:
        return weight - RATE
    return weight


def total(price, weight):
    return price + fee(weight)


def first(items):
    return items[1]


def unused():
    return 0
"""
TESTS = """\
from shop import total

def test_light():
    assert total(1, 2) == 3

def test_heavy():
    assert total(1, 20) == 41
"""
CASES = """\
import unittest
from shop import total

class Shop(unittest.TestCase):
    def test_light(self):
        self.assertEqual(total(1, 2), 3)

    def test_heavy(self):
        for weight in [20]:
            with self.subTest():
                self.assertEqual(41, total(1, weight))
"""
BARE = "from shop import *\nassert total(1, 2) == 3\nassert total(1, 20) == 41\n"
SHOP_JS = """\
function fee(weight) {
  return weight > 10 ? weight - 2 : weight;
}
const total = (price, weight) => price + fee(weight);
function both(a) {
  return [a, a];
}
function first(items) {
  return items[1].name;
}
module.exports = { total, both, first };
"""
REQUIRES = "const assert = require('assert');\nconst { total, both, first } = require('./shop');\n"


class Bench:
    def __init__(self, folder):
        self.project, self.scratch = folder / "my project", folder / "the scratch"
        self.project.mkdir()
        self.scratch.mkdir()
        self.outputs = []
        self.environment = {"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def diagnose(self, files, command, request="", denied=(), output=None):
        for name, text in files.items():
            (self.project / name).parent.mkdir(exist_ok=True)
            (self.project / name).write_text(text)

        def run(prefix):
            ran = subprocess.run(
                ["bash", "-c", prefix + command],
                cwd=self.project,
                env=self.environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            self.outputs.append((ran.returncode, ran.stdout))
            return ran.stdout

        allowed = [name for name in files if name not in denied]
        return diagnose(
            self.project, allowed, run("") if output is None else output, run, self.scratch, request
        )

    def script(self, test, shop=SHOP, **options):
        return self.diagnose(
            {"shop.py": shop, "test_shop.py": f"from shop import *\n{test}\n"}, SCRIPT, **options
        )

    def node(self, test, command="node shop.test.js", shop=SHOP_JS):
        return self.diagnose({"shop.js": shop, "shop.test.js": REQUIRES + test}, command)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def names(diagnosis):
    return [each.name or each.text for each in diagnosis.suspects]


@pytest.mark.parametrize(("tests", "command"), [(TESTS, PYTEST), (CASES, f"{PYTHON} -m unittest")])
def test_the_helper_with_a_line_that_only_the_failing_test_runs_comes_first(bench, tests, command):
    diagnosis = bench.diagnose({"shop.py": SHOP, "test_shop.py": tests}, command, output="")
    assert (names(diagnosis), diagnosis.evidence) == (
        ["fee", "total", "RATE = 2"],
        "total(1, 20) returned 19, but should be 41.",
    )


@pytest.mark.parametrize(
    ("test", "evidence"),
    [
        ("assert total(1, 2) == 3\nassert total(1, 20) == 41", "total(1, 20) returned 19, but should be 41."),
        (
            "assert 41 == total(\n  1, weight=20\n), 'no'",
            "total(1, weight=20) returned 19, but should be 41.",
        ),
        ("got = total(1, 20)\nassert got == 41", "total(1, 20) returned 19, but should be 41."),
        ("for n, want in [(20, 41)]:\n  assert fee(n) == want", "fee(20) returned 18, but should be 41."),
        ("def same(a, b):\n  assert a == b\nsame(fee(20), 40)", "fee(20) returned 18, but should be 40."),
        ("assert not fee(20)", "fee(20) returned 18, but should be False."),
        ("assert fee(20) > 30", "`assert fee(20) > 30` failed. fee(20) returned 18."),
        ("assert first([1, 'a  b']) == 'a b'", "first([1, 'a  b']) returned 'a  b', but should be 'a b'."),
        (
            "assert first([7]) == 7",
            "first([7]) raised IndexError: list index out of range, at the line `return items[1]`",
        ),
    ],
)
def test_evidence_from_a_script(bench, test, evidence):
    assert bench.script(test).evidence == evidence


def test_evidence_about_a_method_shows_the_calls_before_it(bench):
    shop = "class Cart:\n  def add(self, n):\n    self.n = -n\n  def total(self):\n    return self.n\n"
    diagnosis = bench.script("cart = Cart()\ncart.add(2)\nassert cart.total() == 2", shop)
    assert diagnosis.evidence == "After add(2): total() returned -2, but should be 2."


def test_long_values_are_shown_where_they_differ(bench):
    diagnosis = bench.script("want = 'a' * 500 + 'right'\nassert first([0, 'a' * 500 + 'wrong']) == want")
    assert diagnosis.evidence.endswith("awrong', but should be …aaaaaaaaaaaaaaaaaaaaright'.")


def test_evidence_has_no_addresses_or_temporary_paths(bench):
    diagnosis = bench.script("raise ValueError(f'{object()} /tmp/x81/a.txt {__file__}')")
    assert diagnosis.evidence.endswith("ValueError: <object object> a.txt test_shop.py.")


def test_the_function_that_raised_comes_first(bench):
    assert names(bench.script("assert total(1, 2) == first([3])"))[0] == "first"


@pytest.mark.parametrize("command", [SCRIPT, PYTEST])
def test_a_syntax_error_is_found(bench, command):
    files = {"shop.py": SHOP.replace("RATE = 2", "RATE = = 2"), "test_shop.py": TESTS}
    diagnosis = bench.diagnose(files, command)
    assert (names(diagnosis)[0], diagnosis.evidence) == (
        "RATE = = 2",
        "SyntaxError: invalid syntax, at the line `RATE = = 2`",
    )


def test_a_bad_import_is_found(bench):
    assert names(bench.script("", "import os\nimport jsno\n\n" + SHOP))[0] == "import os\nimport jsno"


def test_a_misspelt_function_is_found(bench):
    assert names(bench.script("from shop import total", SHOP.replace("total", "totall")))[0] == "totall"


def test_endless_recursion_is_found(bench):
    diagnosis = bench.script("assert fee(1) == 1", SHOP.replace("return weight\n", "return fee(weight)\n"))
    assert diagnosis.evidence.startswith("fee(1) raised RecursionError")


def test_a_check_that_is_cut_off_names_the_call_that_never_ends(bench):
    shop = "import os\ndef spin(n):\n  for _ in range(300_000):\n    pass\n  os._exit(9)\n"
    assert bench.script("assert spin(3) == 1", shop).evidence == "spin(3) never ends."


def test_a_program_that_a_test_starts_is_traced(bench):
    test = "import subprocess, sys, unittest\nclass T(unittest.TestCase):\n  def test_it(self):\n"
    test += "    assert subprocess.check_output([sys.executable, 'shop.py']) == b'40'\n"
    files = {"shop.py": SHOP + "print(fee(20))\n", "test_shop.py": test}
    assert names(bench.diagnose(files, f"{PYTHON} -m unittest"))[0] == "fee"


def test_tests_in_the_programs_own_file_are_not_suspects(bench):
    program = SHOP + "\ndef check(candidate):\n    assert candidate(20) == 40\n\ncheck(fee)\n"
    diagnosis = bench.diagnose({"shop.py": program}, f"{PYTHON} shop.py")
    assert (names(diagnosis), diagnosis.evidence) == (
        ["fee", "RATE = 2"],
        "fee(20) returned 18, but should be 40.",
    )


def test_a_function_that_the_request_names_ranks_higher(bench):
    assert names(bench.script("assert total(1, 20) == 41", request="fix `fee`"))[0] == "fee"


def test_a_denied_file_is_neither_a_suspect_nor_quoted(bench):
    diagnosis = bench.script("assert first([7]) == 7", denied=["shop.py"])
    assert (diagnosis.suspects, "items[1]" in diagnosis.evidence) == ([], False)


def test_tracing_changes_neither_the_output_nor_the_exit_code(bench):
    shop = "class Loud:\n  def __repr__(self):\n    print('asked')\ndef same(x):\n  return x\n"
    bench.script("import weakref\nprint(weakref.ref(same(Loud()))())\nassert same(Loud()) == 1", shop)
    assert bench.outputs[0] == bench.outputs[1]


def test_the_projects_own_sitecustomize_still_runs(bench):
    bench.environment["PYTHONPATH"] = "site"
    bench.diagnose({"site/sitecustomize.py": "print('mine')", "test_shop.py": ""}, SCRIPT)
    assert bench.outputs[1] == (0, "mine\n")


def test_a_command_that_sets_its_own_python_path_is_traced(bench):
    bench.environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    diagnosis = bench.diagnose(
        {"src/shop.py": SHOP, "test_shop.py": BARE}, "PYTHONPATH=src python3 test_shop.py"
    )
    assert diagnosis.evidence == "total(1, 20) returned 19, but should be 41."


def test_a_check_that_cannot_be_traced_is_read_from_its_output(bench):
    diagnosis = bench.diagnose({"shop.py": SHOP, "test_shop.py": BARE}, f"{PYTHON} -E test_shop.py")
    assert (names(diagnosis)[:2], diagnosis.evidence) == (
        ["total", "fee"],
        "total(1, 20) should be 41, but is not.",
    )


FORGED = json.dumps(
    {"name": "t", "outcome": "failed", "symptom": {"error": "Forged", "frames": [["shop.py", 1]]}}
)


@pytest.mark.parametrize(
    "command",
    [
        'ln -s "$PWD/record" "$PYTHONPATH/trace-1.jsonl"',
        'ln record "$PYTHONPATH/trace-1.jsonl"',
        'mkfifo "$PYTHONPATH/trace-1.jsonl"',
        'mkdir "$PYTHONPATH/trace-1.jsonl"',
        'head -c 50 record > "$PYTHONPATH/trace-1.jsonl"',
        'echo "[[[" > "$PYTHONPATH/coverage-1.json"',
        'rm -r "$PYTHONPATH"; cp record trace-1.jsonl; ln -s "$PWD" "$PYTHONPATH"',
    ],
)
def test_only_whole_records_in_plain_files_are_read(bench, command):
    assert bench.diagnose({"shop.py": SHOP, "record": FORGED}, command, output="no").evidence == "no"


def test_nothing_is_left_in_the_scratch_folder(bench):
    bench.script("assert fee(20) == 40")
    assert list(bench.scratch.iterdir()) == []


@needs_node
@pytest.mark.parametrize("reporter", ["tap", "spec"])
def test_nodes_runner_gives_the_function_its_helper_and_the_values(bench, reporter):
    test = "require('node:test')('heavy', () => {\n  assert.strictEqual(total(1, 20), 41);\n});\n"
    diagnosis = bench.node(test, f"node --test --test-reporter={reporter}")
    assert (names(diagnosis), diagnosis.evidence) == (
        ["total", "fee"],
        "total(1, 20) returned 19, but should be 41.",
    )


@needs_node
@pytest.mark.parametrize(
    ("test", "evidence"),
    [
        ("assert.deepStrictEqual(both(1), [1, 2]);", "both(1) returned [ 1, 1 ], but should be [1, 2]."),
        ("assert(total(1, 20) === 41);", "total(1, 20) should be 41, but is not."),
        (
            "console.assert = (ok) => {\n  if (!ok) throw new Error('no');\n};\n"
            "console.assert(\n  JSON.stringify(both(1)) ===\n    JSON.stringify([1, 2])\n);",
            "both(1) should be [1, 2], but is not.",
        ),
        (
            "assert.equal(first([]), 1);",
            "first([]) raised TypeError: Cannot read properties of undefined (reading 'name'), "
            "at the line `return items[1].name;`",
        ),
    ],
)
def test_evidence_from_a_node_script(bench, test, evidence):
    assert bench.node(test).evidence == evidence


@needs_node
def test_a_syntax_error_in_javascript_is_found(bench):
    diagnosis = bench.node("", "node --test", SHOP_JS.replace("[a, a]", "[a, a"))
    assert names(diagnosis)[0] == "both"


@pytest.mark.parametrize(
    "output",
    [
        "  ● heavy\n\n    expect(received).toBe(expected)\n\n    Expected: 41\n    Received: 19\n\n"
        "      at Object.toBe (shop.test.js:3:22)",
        " FAIL  shop.test.js > heavy\nAssertionError: expected 19 to be 41\n\n- Expected\n+ Received\n\n"
        "- 41\n+ 19\n\n \u276f shop.test.js:3:22",
        "  1) heavy\n\n  1 failing\n\n  1) heavy:\n\n      AssertionError: no\n      + expected - actual\n\n"
        "      -19\n      +41\n\n      at Context.<anonymous> (shop.test.js:3:22)",
    ],
    ids=["jest", "vitest", "mocha"],
)
def test_values_are_read_from_other_runners(bench, output):
    files = {"shop.js": SHOP_JS, "shop.test.js": REQUIRES + "expect(total(1, 20)).toBe(41);"}
    assert bench.diagnose(files, "", output=output).evidence == "total(1, 20) returned 19, but should be 41."


def test_another_language_gets_the_lines_that_the_output_names_and_no_rerun(bench):
    files = {"main.c": "#include <stdio.h>\n\nint main() {\n  return x;\n}\n"}
    diagnosis = bench.diagnose(files, "", output="main.c:4:10: error: 'x' undeclared")
    assert (names(diagnosis), bench.outputs) == (["int main() {\n  return x;\n}"], [])

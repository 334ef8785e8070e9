"""From a model's block of code to a change in a file."""

import json
import random

import pytest

from arreio.finding.passages import Passage
from arreio.rewriting.blocks import code_in, fenced
from arreio.rewriting.edits import edit_strings
from arreio.rewriting.lines import merged_lines, with_commas
from arreio.rewriting.modules import with_changes
from arreio.rewriting.rewording import reworded
from arreio.rewriting.syntax import syntax_error
from arreio.rewriting.unbound import unbound_names
from arreio.rewriting.values import lacks_dictated_text, missing_value

MODULE = 'LIMITS = [1]\n\n\ndef low(n):\n    """Least."""\n    return n\n\n\ndef high(n):\n    return n + 1\n'


def random_text(chance, pieces):
    return "\n".join(chance.choices(pieces, k=chance.randint(1, 8)))


def test_the_two_strings_of_an_edit_make_exactly_the_new_text():
    chance = random.Random(1)
    for _ in range(2000):
        old, new = (random_text(chance, ["a", "aa", "b", "", " "]) for _ in range(2))
        before, after = edit_strings(old, new)
        assert old.find(before) == old.rfind(before), (old, new)
        assert old.replace(before, after, 1) == new, (old, new)


def test_no_text_can_close_its_own_block():
    chance = random.Random(2)
    for _ in range(500):
        text = f"a\n{random_text(chance, ['```', '````py', 'x', ' ```'])}\nz"
        assert code_in(f"Here:\n{fenced('a.md', text)}\nDone.") == text


def test_a_rewrite_that_the_request_does_not_explain_changes_nothing():
    chance = random.Random(3)
    for _ in range(500):
        old, new = (random_text(chance, ["a = 1", "a = 2", "b: 3", "# note", "", "[c]"]) for _ in range(2))
        assert merged_lines(old, new, "raise the heat to 950") == old


@pytest.mark.parametrize(
    ("reply", "request_text", "expected"),
    [
        ("heat = 950", "set the heat to 950", "fan = 1\n  heat = 950\nlid = 2"),
        ("fan = 7\nheat = 950\n# Changed it.", "set the heat to 950", "fan = 1\n  heat = 950\nlid = 2"),
        ("fan = 1\nheat = 9", "remove the lid", "fan = 1\n  heat = 9"),
        ("fan = 1\nheat = 9\n# The lid is gone.", "remove the lid", "fan = 1\n  heat = 9"),
        ("fan=1\nheat=9\nlid=2", "reformat it", "fan=1\nheat=9\nlid=2"),
        ("fan = 1\nheat = 9", "do not remove the lid", "fan = 1\n  heat = 9\nlid = 2"),
    ],
)
def test_only_lines_that_the_request_is_about_are_taken(reply, request_text, expected):
    assert merged_lines("fan = 1\n  heat = 9\nlid = 2", reply, request_text) == expected


def test_a_line_is_also_known_by_its_section():
    old = "fan:\n  on: true\n  speed: 2\nlamp:\n  on: true\n  watts: 5"
    new = "fan:\n  on: true\n  speed: 3\nlamp:\n  on: false"
    assert merged_lines(old, new, "disable the lamp") == old.replace("true\n  watts", "false\n  watts")


def test_json_gets_its_commas():
    assert json.loads(with_commas('{\n"a": 1\n"b": [\n2,\n],\n}')) == {"a": 1, "b": [2]}


@pytest.mark.parametrize(
    ("reply", "request_text", "old", "new"),
    [
        ("def low(n):\n    return n\ndef high(n):\n    return n + 2\nprint(1)", "two more", "n + 1", "n + 2"),
        ("def low(n):\n    return 0\ndef high(n):\n    return n + 2", "mend high", "n + 1", "n + 2"),
        ("LIMITS = [1, 8]\ndef high(n):\n    return 5", "allow 8 too", "[1]", "[1, 8]"),
        ("LIMITS = [8]", "allow 8 too", "[1]", "[1, 8]"),
        ("LIMITS = [8]", "allow only 8", "[1]", "[8]"),
        ("def mid(n):\n    return 3", "add mid", "n + 1\n", "n + 1\n\n\ndef mid(n):\n    return 3\n"),
    ],
)
def test_only_the_part_of_a_module_that_was_meant_is_taken(reply, request_text, old, new):
    assert with_changes(MODULE, "a.py", reply, request_text, ["low", "high"]) == MODULE.replace(old, new)


def test_a_rewritten_function_brings_the_import_and_the_constant_that_it_needs():
    reply = "import os\nimport math\nSTEP = 2\ndef high(n):\n    return math.ceil(n) + STEP"
    names = {}
    exec(with_changes(MODULE, "a.py", reply, "round up", ["high"]), names)
    assert names["high"](0.5) == 3
    assert "os" not in names


def test_a_new_javascript_function_is_exported_like_the_others():
    text = "function a() {}\n\nmodule.exports = { a };\n"
    new = with_changes(text, "a.js", "function b() {}", "add b", [])
    assert new == "function a() {}\n\nfunction b() {}\n\nmodule.exports = { b, a };\n"


@pytest.mark.parametrize(
    ("path", "good", "bad"),
    [
        ("a.py", "x = 1", "x = ("),
        ("a.JSON", "{}", "{,}"),
        ("a.toml", "a = 1", "a = 1\nword"),
        ("a.yml", "a: !Ref b", "a: [b"),
        ("a.js", "let a = 1", "let a = {"),
        ("a.ts", "let a: number", "let a: ="),
    ],
)
def test_each_kind_of_file_is_parsed(path, good, bad):
    assert syntax_error(path, good) is None
    assert syntax_error(path, bad)


def test_a_block_may_close_on_its_last_line():
    assert code_in("```bash\nls```") == "ls"


@pytest.mark.parametrize(
    ("path", "new", "request_text", "missing"),
    [
        ("a.ini", "wait = 300", "wait 5 minutes", None),
        ("a.ini", "wait = 12.5", "a espera é 12,50", None),
        ("a.ini", "wait = 2.0.0", "make it 2.0.0", None),
        ("a.ini", "wait = 9", "raise it by 7", None),
        ("a.ini", "wait = 9", "make it 70", "70"),
        ("a.ini", "wait = 9", 'make it "never"', "never"),
        ("a.py", "wait = 9", 'wait(40) prints "oops"', None),
    ],
)
def test_a_change_must_hold_a_value_that_its_request_gives(path, new, request_text, missing):
    assert missing_value(path, "wait = 2", new, request_text) == missing


@pytest.mark.parametrize(
    ("old", "reply", "request_text", "expected"),
    [
        ('"red": "1.3"', '"red": "2.3"', "add blue 2.3", '"red": "1.3"'),
        ("heat = 9", "heat = 12", "put the heat at 12", "heat = 12"),
        ("- red.glaze", "- blue.glaze", "add blue", "- red.glaze\n- blue.glaze"),
        ("- a\n- red.glaze", "- a\n- glaze", "take the red one out", "- a"),
    ],
)
def test_adding_loses_nothing_and_removing_leaves_nothing(old, reply, request_text, expected):
    assert merged_lines(old, reply, request_text) == expected


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "def low(n):\n    return n\n", 'def low(n):\n    """As it is."""\n    return n\n'),
        (
            "a.js",
            "function low(n) {\n  return n;\n}\n",
            "/** As it is. */\nfunction low(n) {\n  return n;\n}\n",
        ),
    ],
)
def test_a_remark_is_taken_only_when_it_is_asked_for(path, old, new):
    assert with_changes(old, path, new, "document low", ["low"]) == new
    assert with_changes(old, path, new, "speed up low", ["low"]) == old


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("import os\nclass A:\n    def f(self, n):\n        return [(os, A, len, m) for m in n]", set()),
        ("def f():\n    global late\n    late = 1\ndef g():\n    return late, __file__", set()),
        ("def f(n):\n    return math.pi * cap * n", {"math", "cap"}),
        ("from math import *\nprint(pi)", set()),
    ],
)
def test_a_name_that_nothing_provides_is_noticed(text, names):
    assert unbound_names("a.py", text) == names


@pytest.mark.parametrize(
    "request_text",
    [
        'warn("hot") should say "warm"',
        'change "hot" to "warm" if it rains',
        '"hot" is like "warm"',
        'set "ho" to "x"',
    ],
)
def test_two_quotations_are_not_always_a_replacement(request_text):
    text = 'print("hot")'
    assert reworded(text, Passage("a.py", 1, 1, text), request_text) is None


def test_the_old_number_is_not_the_one_to_bring_in():
    assert missing_value("a.py", "", "heat = 900", "it is 900, make it 7", found="top = 900") == "7"


@pytest.mark.parametrize(
    ("request_text", "lacks"), [("it should say 'warm'", True), ("kilns say 'warm'", False)]
)
def test_a_symptom_dictates_no_text(request_text, lacks):
    assert lacks_dictated_text("a = 1", "a = 2", request_text) == lacks

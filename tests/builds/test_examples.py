"""From the words of a specification to requirements, examples and checks."""

import random
import subprocess

import pytest

from arreio.builds.examples import WorkedExample, check_script
from arreio.builds.features import FeatureList
from arreio.builds.led.command_line import invocation_of, route_for, subcommands
from arreio.builds.led.planning import own_examples
from arreio.builds.led.reading import Program, program_in
from arreio.builds.requirements import Citations, requirements

POT = Program("python3 pot.py", "pot.py")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("`python3 pot.py a` prints `1.50`, with two decimals.", [("python3 pot.py a", "1.50")]),
        ("python3 pot.py 'a b' -> Ab, Cd (the names)", [("python3 pot.py 'a b'", "Ab, Cd")]),
        ("So python3 pot.py 3.5 should print 7.", [("python3 pot.py 3.5", "7")]),
        ("`python3 pot.py a` prints the largest one: 9", [("python3 pot.py a", "9")]),
        ('echo "a, b" | python3 pot.py gives “x” and then “y”', [('echo "a, b" | python3 pot.py', "x\ny")]),
        ('python3 pot.py 2 mostra de "é" até "à"', [("python3 pot.py 2", "é\nà", "lines")]),
        ("`python3 pot.py 0` says 'no' and exits with status 3", [("python3 pot.py 0", "no", "says", 3)]),
        ("`python3 pot.py 0` prints an error to stderr and fails", [("python3 pot.py 0", "", "stderr", -1)]),
        ("```\n$ python3 pot.py 1\na\nb\n```", [("python3 pot.py 1", "a\nb")]),
        ("$ python3 pot.py x; echo $?\nno\n2", [("python3 pot.py x", "no", "says", 2)]),
        (
            "After `python3 pot.py put a`, `python3 pot.py get` prints a.",
            [("python3 pot.py put a", "", "any"), ("python3 pot.py get", "a")],
        ),
        (
            "glaze('a', [1]) returns 'b'.",
            [
                (
                    "python3 -",
                    "",
                    "any",
                    0,
                    "from pot import glaze\nassert glaze('a', [1]) == 'b', glaze('a', [1])",
                )
            ],
        ),
    ],
)
def test_examples_are_copied_as_they_are_written(text, expected):
    assert own_examples(requirements(text), POT) == [WorkedExample(*each) for each in expected]


@pytest.mark.parametrize(
    ("spec", "program"),
    [
        ("Write pot.py.", POT),
        ("`node src/pot.js a` prints 1", Program("node src/pot.js", "src/pot.js")),
        ("`./pot a` prints 1", Program("./pot", "pot")),
        ("`pot a` prints 1, and `pot b` 2", Program("pot", "pot")),
        ("A web shop", None),
    ],
)
def test_the_program_is_found(spec, program):
    assert program_in(spec) == program


@pytest.mark.parametrize(
    ("runs", "names", "flags"),
    [
        ({"fire 1": "x", "cool 2": "y"}, ["fire", "cool"], {}),
        ({"ash": "hsa", "clay": "yalc"}, [], {}),
        ({"a": "x", "--by 2 a": "y", "--back a": "z"}, [], {"--by": "number", "--back": "switch"}),
        ({"--in=cm --size 3 --round": "x"}, [], {"--in": "text", "--size": "number", "--round": "switch"}),
    ],
)
def test_the_command_line_is_taken_from_the_examples(runs, names, flags):
    examples = [WorkedExample(f"{POT.launch} {words}", output) for words, output in runs.items()]
    assert subcommands(examples, POT) == names
    route = route_for("", [invocation_of(each, POT) for each in examples], "")
    assert {each.spelling: each.kind for each in route.flags} == flags


def test_a_check_takes_any_text_as_text(tmp_path):
    chance = random.Random(1)
    pieces = ["'", '"', "$(touch x)", "`", "\\", "*", "END", "\nEND\n", "é", " a", "-n", "%s", "[a]"]
    texts = ["".join(chance.choices(pieces, k=5)).strip() for _ in range(15)]
    (tmp_path / "file").touch()

    def exit_code(*examples):
        (tmp_path / "check.sh").write_text(check_script(examples))
        return subprocess.run(["bash", "check.sh"], cwd=tmp_path, capture_output=True).returncode

    assert exit_code(*(WorkedExample("cat", each, input=each) for each in texts)) == 0
    assert exit_code(WorkedExample("echo ab", "a*")) == 1
    assert exit_code(WorkedExample("echo a; exit 1", "a")) == 1
    assert exit_code(WorkedExample("python3 missing.py", "", "says", 2)) == 1
    assert exit_code(WorkedExample("python3 -c 1/0", "", "says", -1)) == 1


def test_a_list_with_examples_of_another_shape_still_opens():
    entry = {"description": "A", "examples": [{"command": "a", "stdout": "b"}], "source": 3}
    (feature,) = FeatureList([entry]).features
    assert feature.examples == ()
    assert "unknown field `stdout`" in feature.examples_problem


SPEC = """# Pots
A register of pots.

- A pot has a name and a glaze. Names are unique in a kiln.
- A firing that runs over its planned time is shown in red, and the potter is
  told at once.
- Use only the standard library.
"""


@pytest.mark.parametrize("saved", [SPEC, SPEC.replace("\n", "\r\n"), SPEC.replace("- ", "*   ")])
def test_what_no_feature_cites_is_found(saved):
    citations = Citations(saved)
    assert citations.source("a POT has a name", "") == "a POT has a name"
    assert citations.source("a pot has a price", "A pot has a name") is None
    assert citations.source("", "Pots have names and glazes") == "A pot has a name and a glaze."
    assert citations.source("", "Export to PDF") is None
    assert citations.uncited(["a POT has a name", "the potter is told at once"]) == [
        "Names are unique in a kiln."
    ]


def test_any_text_can_be_read():
    chance = random.Random(2)
    pieces = [
        "python3 pot.py",
        "`",
        '"',
        "'",
        " prints ",
        "$ ",
        "\n",
        "(",
        ")",
        " | ",
        "echo ",
        ". A",
        "1. ",
        "f(",
        " ",
    ]
    for _ in range(500):
        text = "".join(chance.choices(pieces, k=chance.randrange(20)))
        for example in own_examples(requirements(text), POT):
            assert all(
                word in text for word in f"{example.command} {example.output}".split() if not example.input
            )
            call = invocation_of(example, POT)
            assert call is None or example.command.startswith(call.before)

"""Builds with a small model: the harness plans, makes the checks and asks for one piece of code at a time."""

import json
import shutil
import subprocess

import pytest

from arreio.builds.led.reading import Program, spelled_out
from building import build, feature, passes, start_project, status
from scripted import everything

BRIEF = """A tool for a potter, clay.py.
- `python3 clay.py shrink 100` prints `88`, which is 12% less
- With --wet it adds a tenth first: `python3 clay.py shrink --wet 200` prints `193`
- `python3 clay.py name ash glaze` prints "Ash Glaze"
- A negative size given to shrink prints "too small" and exits 3.
- An unknown command writes "what?" to stderr and exits with code 2.
- Nothing is ever rounded up.
"""


@pytest.fixture
def server(serve, user):
    return serve(weights=10**9)


def run(user, command):
    done = subprocess.run(command, shell=True, cwd=user.project, capture_output=True, text=True)
    return done.stdout + done.stderr, done.returncode


def test_a_tool_is_planned_checked_and_built_from_its_brief(user, server):
    server.script = [
        "\n    return 88",
        "\n    return number * 88 // 100",
        "\n    return clay_shrink(number * 11 // 10)",
        "\n    return f'{word1} {word2}'.title()",
        "\n    return number < 0",
    ]
    done = build(user, server, "--json", BRIEF)
    assert passes(user) == [True] * 5, done.stderr
    report = json.loads(done.stdout)
    assert server.script == []
    assert run(user, "python3 clay.py shrink 50 --wet") == ("48\n", 0)
    assert run(user, "python3 clay.py shrink -1") == ("too small\n", 3)
    assert run(user, "python3 clay.py fire") == ("what?\n", 2)
    listed = json.loads((user.project / "feature_list.json").read_text())
    assert all(each["source"] in BRIEF for each in listed)
    assert listed[3]["depends_on"] == [listed[0]["id"]]
    assert listed[0]["examples"] == [{"command": "python3 clay.py shrink 100", "output": "88"}]

    (entry,) = report["entries"]
    assert (done.returncode, entry["original"]) == (10, "Nothing is ever rounded up.")
    assert build(user, server, "--accept", entry["id"]).returncode == 0


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_a_tool_in_javascript_that_keeps_data(user, server):
    brief = """kiln.js keeps its pots in pots.json.
    1. node kiln.js load vase should print "in"
    2. Then node kiln.js count --times 2 -> 2"""
    server.script = [
        "\n  saved.push({ pot: value });\n  console.log('in');\n}",
        "\n  saved.push(value);\n  fs.writeFileSync('pots.json', '');\n  console.log('in');\n}",
        "\n  saved.push(value);\n  console.log('in');\n}",
        "\n  return saved.length * times;\n}",
    ]
    done = build(user, server, brief)
    assert done.returncode == 0, done.stderr
    assert not (user.project / "pots.json").exists()
    assert run(user, "node kiln.js load a && node kiln.js load b && node kiln.js count --times 3") == (
        "in\nin\n6\n",
        0,
    )


def test_code_converts_the_input_prints_the_result_and_makes_a_crash_a_refusal(user, server):
    brief = """shelf.py reads a table of pots.
    printf 'pot,kg\\nvase,2\\njug,3\\n' | python3 shelf.py mean kg prints "Mean: 2.50"
    python3 shelf.py stack 4 1 2 prints "1", "2" and "4"
    If mean is given a column that does not exist, it says "which?" and exits 4."""
    server.script = [
        "\n    return sum(row[word] for row in rows) / len(rows)",
        "\n    return sorted(numbers)",
    ]
    done = build(user, server, brief)
    assert done.returncode == 0, done.stderr
    assert 'assert shelf_mean([{"pot": "vase", "kg": 2}, ' in everything(server.requests[0])
    assert run(user, "printf 'a\\n1\\n' | python3 shelf.py mean a") == ("Mean: 1.00\n", 0)
    assert run(user, "python3 shelf.py stack 10 9") == ("9\n10\n", 0)
    assert run(user, "printf 'a\\n1\\n' | python3 shelf.py mean b") == ("which?\n", 4)


def test_each_form_of_call_gets_its_own_function_and_a_refusal_holds_for_all(user, server):
    brief = """cone.py is for cones.
    python3 cone.py 6 prints 1200
    python3 cone.py six prints SIX
    python3 cone.py 6 2 prints 3
    With no numbers it prints "usage" and exits 2."""
    server.script = [
        "\n    return number * 200",
        "\n    return word.upper()",
        "\n    return number1 / number2",
    ]
    done = build(user, server, brief)
    assert done.returncode == 0, done.stderr
    calls = "; ".join(f"python3 cone.py {each}" for each in ("2", "ten", "5 2", ""))
    assert run(user, calls) == ("400\nTEN\n2.5\nusage\n", 2)


def test_an_argument_is_given_in_its_parts_and_several_need_no_model(user, server):
    brief = """glaze.py weighs glazes, of at most 9 kg.
    python3 glaze.py ash=2 prints "ash 2000"
    python3 glaze.py ash=1 tin=3 prints "ash 1000" and "tin 3000"
    python3 glaze.py ash=12 prints "heavy" and exits 1"""
    server.script = ["\n    return f'{word} {number * 1000}'", "\n    return len(word) and number > 9"]
    done = build(user, server, brief)
    assert passes(user) == [True] * 3, done.stderr
    assert 'assert glaze_of_word("ash", 2) == "ash 2000"' in everything(server.requests[0])
    assert 'assert is_glaze_of_word_refused("ash", 12) == True' in everything(server.requests[-1])
    assert run(user, "python3 glaze.py a=1 b=2 c=3; python3 glaze.py a=10") == (
        "a 1000\nb 2000\nc 3000\nheavy\n",
        1,
    )


def test_a_filter_returns_a_list_and_an_answer_that_ignores_its_input_loses(user, server):
    brief = """sieve.py shows the lines that have a digit.
    printf 'pot\\njug 2\\n' | python3 sieve.py prints `jug 2`"""
    constant = "\n    return ['jug 2']"
    general = "\n    return [each for each in lines if not each.isalpha()]"
    server.script = [constant, general]
    done = build(user, server, brief)
    assert passes(user) == [True], done.stderr
    assert run(user, "printf 'a 1\\nb\\nc 3\\n' | python3 sieve.py") == ("a 1\nc 3\n", 0)


def test_a_wrong_value_that_the_model_made_is_tried_with_every_command(user, server):
    brief = """tile.py is for tiles.
    python3 tile.py area 2x3 prints 6
    python3 tile.py cost 2x4 5 prints 40
    A side over 50 makes any command print "huge" and exit 1."""
    refusal = "\n    return max(number1, number2) > 50"
    works = ["\n    return number1 * number2", "\n    return number1 * number2 * number3"]
    server.script = [" area 60x3", *works, refusal, refusal]
    done = build(user, server, brief)
    assert passes(user) == [True] * 3, done.stderr
    assert run(user, "python3 tile.py cost 1x51 2") == ("huge\n", 1)


@pytest.mark.parametrize("call", ["python3 rack.py {file} {words}", "python3 rack.py {words} {file}"])
def test_a_file_that_the_brief_makes_is_the_input_and_a_refusal_repeats_its_argument(user, server, call):
    def shown(words, file="rack.txt"):
        return call.format(file=file, words=words)

    brief = f"""rack.py reads a file of pots, such as `printf 'jug\\nvase\\n' > rack.txt`.
    It says "2" for the number of lines, for example `{shown("count")}`
    `{shown("place vase")}` prints `1`, the number of the line
    A pot that is not there fails with exit code 3: `{shown("place cup")}` -> `no pot: cup`
    `{shown("count", "gone.txt")}` prints `cannot read gone.txt` and exits 4"""
    server.script = ["\n    return len(lines)", "\n    return lines.index(word)"]
    done = build(user, server, brief)
    assert passes(user) == [True] * 4, done.stderr
    user.write("other.txt", "a\nb\nc\n")
    assert run(user, f"{shown('count', 'other.txt')}; {shown('place z', 'other.txt')}") == (
        "3\nno pot: z\n",
        3,
    )
    assert run(user, shown("count", "x.txt")) == ("cannot read x.txt\n", 4)


@pytest.mark.parametrize(
    ("text", "output", "code"),
    [
        ('A wet pot gets "wait", for example python3 a.py wet', "wait", 0),
        ("Com barro seco ele mostra `pronto`, como em `python3 a.py seco`.", "pronto", 0),
        ('It prints "no" and exits 2, e.g. `python3 a.py x`', "no", 2),
        ("An empty kiln exits with status 5: `python3 a.py 0` -> `empty`", "empty", 5),
        ("It never exits 1 for a hot kiln: `python3 a.py 9` -> `hot`", "hot", 0),
        ("Run `python3 a.py load` first", "", 0),
    ],
)
def test_the_result_may_come_before_the_command(text, output, code):
    (example,) = spelled_out(text, Program("python3 a.py", "a.py"))
    assert (example.output, example.exit) == (output, code)


def test_an_output_that_the_model_made_up_is_for_review(user, server):
    server.script = [" 4", "\n2", "\n    return number // 2"]
    done = build(user, server, "Write half.py.\nIt halves a whole number.")
    assert done.returncode == 10, done.stderr
    assert "Only the model says that `python3 half.py 4` prints: 2" in done.stdout
    assert build(user, server, "--accept", "all").returncode == 0


def test_a_library_is_written_a_function_at_a_time_and_sampled_again(user, server):
    start_project(
        user,
        feature(
            "cones(heat) counts them", "python3 -c 'from pots.kiln import cones; assert cones(950) == 10'"
        ),
        feature("fired_on gives the weekday", "python3 -m checks.run"),
        files={
            "checks/run.py": "import sys\nsys.path.insert(0, '.')\n"
            "from pots import kiln\nassert kiln.fired_on('2026-01-01') == 3\n"
        },
    )
    server.script = [
        "\n    return heat // 100",
        "\n    return 10",
        "\n    return math.ceil(heat / 100)",
        "(day):",
        "\n    return datetime.fromisoformat(day).weekday()",
    ]
    done = build(user, server)
    assert done.returncode == 0, done.stderr
    assert server.script == []
    assert "assert cones(950) == 10" in everything(server.requests[0])
    assert [each["temperature"] for each in server.requests] == [0, 0.8, 0.8, 0, 0]
    assert run(user, "python3 -c 'from pots.kiln import *; print(cones(1), fired_on(\"2026-01-02\"))'") == (
        "1 4\n",
        0,
    )


def test_a_function_that_never_passes_is_blocked_and_a_hint_reaches_the_next_question(user, server):
    start_project(user, feature("Adds one: more(n)", "python3 -c 'from m import more; assert more(5) == 6'"))
    server.script = [f"\n    return n - {each}" for each in range(8)]
    assert build(user, server, "--max-attempts", "1").returncode == 10
    assert "None of 8 candidates for m.py passed" in status(user)["features"][0]["reason"]
    assert not (user.project / "m.py").exists()
    server.script = ["\n    return n + 1"]
    assert build(user, server, "--retry", "1", "use plus").returncode == 0
    assert "Hint: use plus" in everything(server.requests[-1])


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_a_function_in_javascript_is_exported(user, server):
    check = "node -e 'const {top} = require(\"./m.js\"); process.exit(top([1, 5, 9]) === 9 ? 0 : 1)'"
    start_project(user, feature("top(heats) gives the highest", check))
    server.script = ["\n  return heats[0];\n}", "\n  return Math.max(...heats);\n}"]
    done = build(user, server)
    assert (done.returncode, server.script) == (0, []), done.stderr
    assert run(user, "node -p 'require(\"./m.js\").top([7, 2])'") == ("7\n", 0)


def test_code_adds_the_rule_that_the_model_dropped(user, server):
    check = "python3 -c 'from m import third; assert third(1) == 0.33'"
    start_project(user, feature("third(n) is a third of n, to two decimals", check))
    server.script = ["\n    return len('é') * n / 3  # é"]
    assert (build(user, server).returncode, server.script) == (0, [])
    assert run(user, "python3 -c 'from m import third; print(third(2))'") == ("0.67\n", 0)

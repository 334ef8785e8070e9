"""Everyday requests, with the harness leading a small model."""

import json

import pytest

from arreio import Agent
from scripted import everything

SETTINGS = "# The kiln.\n[kiln]\nshelves = 3\nmax_heat = 900\n"
FREE_LOOP = (json.dumps({"command": "true"}), json.dumps({"answer": "By itself."}))


@pytest.fixture
def settings(user):
    user.write("README.md", "Pottery tools.\n")
    return user.write("forno é.toml", SETTINGS)


def test_a_question_is_answered_from_the_passage_about_it(led, server, settings):
    result = led("what is the max heat?", "read", "900.")
    assert result.answer == "900.\n\n(Read: forno é.toml:1)"
    assert "max_heat = 900" in everything(server.requests[1])
    assert "Pottery" not in everything(server.requests[1])


def test_a_denied_file_is_not_shown(led, server, settings):
    led("what is the max heat?", "read", *FREE_LOOP, deny=["Read(*.toml)"])
    assert not any("900" in everything(request) for request in server.requests)


def test_a_question_about_nothing_here_goes_to_the_free_loop(led, settings):
    assert led("what is a zebra?", "read", *FREE_LOOP).answer == "By itself."


def test_a_setting_that_the_code_only_names_is_shown_with_its_value(led, user, server):
    user.write("cooling.py", 'def cooling_wait(kiln):\n    return kiln["rest_hours_min"] * 60\n')
    user.write("a.toml", "".join(f"other{n} = 1\n" for n in range(20)) + "rest_hours_min = 14\n")
    led("how many hours is the cooling wait?", "read", "14.")
    assert "rest_hours_min = 14" in everything(server.requests[1])


def test_a_request_that_sounds_like_a_skill_is_left_to_the_model(user, server, settings):
    user.write(".claude/skills/firing/SKILL.md", "---\ndescription: Plans one\n---\nLight it.")
    assert user.ask(server, *FREE_LOOP, prompt="plan a firing at max heat").stdout == "By itself.\n"


def test_an_attachment_is_left_to_the_model(user, server, settings):
    assert user.ask(server, *FREE_LOOP, prompt="explain @README.md").stdout == "By itself.\n"


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_an_edit_keeps_only_the_change_that_was_asked_for(led, settings, start, newline):
    settings.write_bytes((start + SETTINGS.replace("\n", newline)).encode())
    result = led("raise the max heat by 50", "edit", "\n[kiln]\nshelves = 4\nmax_heat = 950\n```")
    assert result.answer == "Changed forno é.toml."
    assert settings.read_bytes().decode() == start + SETTINGS.replace("900", "950").replace("\n", newline)


def test_an_edit_can_be_undone(led, user, settings):
    led("raise the max heat by 50", "edit", "\nmax_heat = 950")
    assert "950" in settings.read_text()
    user.run("undo")
    assert settings.read_text() == SETTINGS


def test_an_edit_obeys_the_rules(led, settings):
    result = led("raise the max heat by 50", "edit", "\nmax_heat = 950", deny=["Edit(*.toml)"])
    assert result.exit_code == 10
    assert settings.read_text() == SETTINGS


def test_a_rewrite_that_does_not_parse_is_asked_for_again(led, settings):
    led("raise the max heat by 50", "edit", "\nmax_heat = 950 degrees", " 950")
    assert settings.read_text() == SETTINGS.replace("900", "950")


def test_plan_mode_changes_nothing(led, settings):
    led("raise the max heat by 50", "edit", *FREE_LOOP, permission_mode="plan")
    assert settings.read_text() == SETTINGS


def test_a_small_question_can_be_replayed(led, user, server, settings):
    led("raise the max heat by 50", "edit", "\nmax_heat = 950")
    assert json.loads(user.run("trace", "--request", "2").stdout) == server.requests[1]


def test_a_later_turn_knows_what_was_done(user, server, settings):
    server.script = ['"edit"', "\nmax_heat = 950", *FREE_LOOP]
    with Agent(base_url=server.url, cwd=user.project) as agent:
        agent.run("raise the max heat by 50")
        agent.run("copy it")
    assert "Changed forno é.toml." in everything(server.requests[-1])


def test_a_name_is_changed_wherever_it_stands(led, user):
    first = user.write("a.py", "def old_way():\n    return old_ways\n")
    second = user.write("b/c.py", "from a import old_way\n\nold_way()\n")
    led("renomeie a função old_way() para new_way", "edit")
    assert first.read_text() == "def new_way():\n    return old_ways\n"
    assert second.read_text() == "from a import new_way\n\nnew_way()\n"


@pytest.mark.parametrize(
    "asked", ["rename fire to glaze", "rename fire.py to burn.py", "rename fire.py to burn"]
)
def test_a_name_in_use_or_a_file_is_no_such_renaming(led, user, asked):
    path = user.write("fire.py", "def fire():\n    return glaze\n")
    led(asked, "shell", *["\ntrue"] * 4)
    assert path.read_text() == "def fire():\n    return glaze\n"


def test_a_number_that_was_not_read_is_no_success(led, settings):
    result = led("what is the max heat?", "read", "1,200 degrees.")
    assert result.exit_code == 10
    assert "gives 1200" in result.reason


def test_a_request_for_a_change_that_changes_nothing_exits_10(led, settings):
    assert "It changed no file" in led("paint the zebra", "edit", *["\necho painted"] * 4).reason


@pytest.fixture
def tested(user):
    user.write("test_fee.py", "from fee import fee\n\nassert fee(2) == 4\n")
    return user.write("fee.py", "def fee(n):\n    return n * 2\n")


def test_code_that_keeps_the_tests_passing_is_preferred(led, tested):
    replies = ["\ndef fee(n):\n    return 9", "\n    return min(n * 2, 9)"]
    assert led("cap the fee at 9", "edit", *replies).status == "done"
    assert "min(n * 2, 9)" in tested.read_text()


def test_a_change_that_fails_the_tests_stays_and_exits_10(led, tested):
    result = led("make the fee 9", "edit", "\ndef fee(n):\n    return 9", *[""] * 4)
    assert "now the tests fail" in result.reason
    assert "return 9" in tested.read_text()


def test_a_model_that_only_copies_is_reminded_inside_the_function(led, server, tested):
    copy = "\ndef fee(n):\n    return n * 2"
    led("cap the fee at 9", "edit", copy, "\n    return min(n * 2, 9)")
    assert server.requests[-1]["messages"][-1]["content"].endswith("def fee(n):\n    # cap the fee at 9")
    assert tested.read_text() == "def fee(n):\n    return min(n * 2, 9)\n"


def test_code_that_the_model_only_copies_exits_10(led, tested):
    result = led("cap the fee", "edit", "\ndef fee(n):\n    return n * 2", *[""] * 4)
    assert "found no sound change to fee.py:1 fee" in result.reason


def test_a_change_without_the_value_that_was_given_is_asked_for_again(led, settings):
    assert led("firing 12 needs the max heat at 950", "edit", "\nmax_heat = 905", " 950").status == "done"
    assert "max_heat = 950" in settings.read_text()


def test_a_change_that_never_has_the_value_exits_10(led, settings):
    result = led(
        "firing 12 needs the max heat at 950", "edit", "\nmax_heat = 905", " 905", "\nmax_heat = 905"
    )
    assert "but 950 is not in the change" in result.reason


def test_an_order_is_no_question(led, settings):
    led("it is too cold, set the max heat to 950", "read")
    assert "max_heat = 950" in settings.read_text()


def test_a_new_file_is_written_as_plain_text_that_parses(led, user):
    result = led("write tools/glaze.py, which prints a colour", "shell", "\nprint(", '\nprint("blue")\n```')
    assert result.answer == "Wrote tools/glaze.py."
    assert (user.project / "tools/glaze.py").read_text() == 'print("blue")\n'


def test_a_script_that_is_said_to_fail_is_the_check(led, user):
    user.write("fire.py", "def heat():\n    return 900 + None\n\n\nprint(heat())\n")
    result = led("python3 fire.py crashes, sort it out", "shell", "\n    return 900")
    assert result.answer == "Mended heat in fire.py. `python3 fire.py` passes."


def test_a_function_that_nothing_uses_is_removed_without_the_model(led, user):
    path = user.write("a.py", "def a():\n    pass\n\n\ndef old_way():\n    pass\n\n\nb = 1\n")
    assert led("old_way is dead code, delete it", "edit").answer == "Removed old_way from a.py."
    assert path.read_text() == "def a():\n    pass\n\n\nb = 1\n"


def test_removing_a_part_of_a_function_keeps_the_function(led, user):
    path = user.write("a.py", "def old_way():\n    print(1)\n    return 2\n")
    led("remove the print from old_way", "edit", "\ndef old_way():\n    return 2")
    assert path.read_text() == "def old_way():\n    return 2\n"


def test_a_new_function_is_begun_for_the_model(led, server, tested):
    led("add whole_fee(n), the fee rounded up", "edit", "\n    return math.ceil(fee(n))")
    assert server.requests[-1]["messages"][-1]["content"].endswith("def whole_fee(n):")
    assert tested.read_text().startswith("import math\n")
    assert tested.read_text().endswith("def whole_fee(n):\n    return math.ceil(fee(n))\n")


@pytest.mark.parametrize(
    ("asked", "slip", "body"),
    [
        ("cap the fee", "return min(n * 2, cap)", "return min(n * 2, 9)"),
        ("the fee needs MAX_FEE", "return n + n", "MAX_FEE = 9\n    return n * 2"),
        ("make fee print 'paid up'", "return n + n", "print('paid up')\n    return n * 2"),
    ],
)
def test_code_that_is_plainly_wrong_is_asked_for_again(led, tested, asked, slip, body):
    assert led(asked, "edit", f"\ndef fee(n):\n    {slip}", f"\n    {body}").exit_code == 0
    assert tested.read_text() == f"def fee(n):\n    {body}\n"


@pytest.mark.parametrize(
    ("name", "old", "rest", "new"),
    [
        ("a.json", '{\n  "glazes": {\n    "red": 1\n  }\n}\n', 'blue": 2', '"red": 1,\n    "blue": 2\n  }'),
        ("a.yaml", "glazes:\n- red\nshelves:\n- top\n", " blue", "- red\n- blue\nshelves"),
        ("a.md", "# Glazes\n\n- red\n\n# Shelves\n\n- top\n", " blue", "- red\n- blue\n\n# Shelves"),
        ("a.ini", "[glazes]\nred = 1\n\n[shelves]\ntop = 1\n", "blue = 2", "red = 1\nblue = 2\n\n[shelves]"),
    ],
)
def test_a_model_that_adds_nothing_is_asked_for_one_more_line(led, user, name, old, rest, new):
    path = user.write(name, old)
    assert led(f"add blue to the glazes in {name}", "edit", f"\n{old}", rest).exit_code == 0
    assert new in path.read_text()


def test_one_quoted_text_replaces_another_without_the_model(led, user):
    path = user.write("a.py", 'def warn():\n    print("too hot")\n')
    assert led("""change "too hot" to "it's warm" """, "edit").answer == "Changed a.py."
    assert path.read_text() == 'def warn():\n    print("it\'s warm")\n'


def test_only_the_telling_rows_of_a_table_are_shown(led, user, server):
    user.write("glazes.md", "| Glaze | Cone |\n|---|---|\n| Celadon | 10 |\n| Raku | 6 |\n")
    led("which cone is the raku glaze", "read", "6.")
    assert "| Glaze | Cone |\\n|---|---|\\n| Raku | 6 |" in json.dumps(server.requests[1])


def test_the_changelog_tells_which_release_brought_something(led, user):
    user.write("CHANGELOG.md", "## 1.2\n\n- Raku firing.\n")
    user.write("kiln.toml", "version = 3\nraku = true\n")
    assert led("which version added raku?", "git", "1.2").answer == "1.2\n\n(Read: CHANGELOG.md:1)"


def test_a_model_that_repeats_the_question_is_asked_again(led, settings):
    result = led("what is the max heat?", "read", "What is the max heat?", " it is 900.")
    assert result.answer.startswith("According to the files, it is 900.")


def test_a_model_that_finds_no_answer_exits_10(led, settings):
    assert led("what is the max heat?", "read", "I cannot tell.", " there is no information.").exit_code == 10


@pytest.mark.parametrize(
    ("name", "old", "body", "new"),
    [
        (
            "a.py",
            "class Pot:\n    size = 1\n\n\nclass Kiln:\n    def fire(self):\n        pass\n",
            "\n        return self.size * n",
            "    size = 1\n\n    def scaled(self, n):\n        return self.size * n\n\n\nclass Kiln",
        ),
        (
            "a.js",
            "export class Pot {\n  size = 1;\n}\n",
            "\n    return this.size * n;",
            "  size = 1;\n\n  scaled(n) {\n    return this.size * n;\n  }\n}\n",
        ),
    ],
)
def test_a_new_method_goes_into_the_class_that_is_named(led, user, name, old, body, new):
    path = user.write(name, old)
    assert led("give Pot a method scaled(n), its size times n", "edit", body).exit_code == 0
    assert new in path.read_text()


ARGPARSE = """parser = ArgumentParser()
commands = parser.add_subparsers()
{}
args = parser.parse_args()


def fire(args):
    print(args.pot)
"""


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "parser = ArgumentParser()\nparser.add_argument(DECLARED\n"),
        (
            'commands.add_parser("fire")',
            'fire_parser = commands.add_parser("fire")\nfire_parser.add_argument(DECLARED',
        ),
        (
            'one = commands.add_parser("fire")\none.add_argument(\n    "pot"\n)\ncommands.add_parser("dry")',
            '    "pot"\n)\none.add_argument(DECLARED\ncommands.add_parser("dry")',
        ),
    ],
)
def test_a_new_flag_is_read_and_then_declared_on_its_command(led, user, server, before, after):
    path = user.write("a.py", ARGPARSE.format(before))
    reply = "\ndef fire(args):\n    print(args.pot, args.go_slow)"
    assert led("add a --go-slow flag to fire", "edit", reply, ' action="store_true")').reason.startswith(
        "Nothing has run --go-slow"
    )
    assert after.replace("DECLARED", '"--go-slow", action="store_true")') in path.read_text()
    assert "print(args.pot, args.go_slow)" in path.read_text()


def test_a_new_flag_joins_the_options_of_parse_args(led, user):
    options = "const OPTIONS = {\n  pot: { type: 'string' },\n};\n"
    fire = (
        "\nfunction fire() {\n  const { values } = parseArgs({ options: OPTIONS });\n  heat(values.pot);\n}"
    )
    path = user.write("a.js", f"{options}{fire}\n")
    reply = fire.replace("values.pot", "values.pot, values.slow")
    assert led("add a --slow flag to fire", "edit", reply, " 'boolean' }").exit_code == 10
    assert path.read_text() == options.replace("};", "  slow: { type: 'boolean' },\n};") + reply + "\n"


def test_a_constant_of_several_lines_is_shown_whole(led, user, server):
    user.write("cones.py", "LIMITS = {\n    6: 1222,\n}\n")
    user.write("a.py", "def peak_heat(cone):\n    return LIMITS[cone]\n")
    led("what is the peak heat?", "read", "1222.")
    assert "6: 1222" in everything(server.requests[1])


def test_an_answer_with_a_flag_from_nowhere_exits_10(led, settings):
    assert led("what sets the max heat?", "read", "Pass --max-heat.").exit_code == 0
    assert (
        "gives --scorch, which is not in" in led("what sets the max heat?", "read", "Pass --scorch.").reason
    )


def test_a_flag_that_is_declared_and_not_read_exits_10(led, user):
    fire = '\ndef fire(parser):\n    parser.add_argument("pot", dest="clay")'
    user.write("a.py", f"{fire}\n")
    result = led("add a --slow flag to fire", "edit", f'{fire}\n    parser.add_argument("--slow")', *[""] * 3)
    assert "--slow is not both declared and used" in result.reason


@pytest.mark.parametrize("head", ["", "slow = 1\n"])
def test_a_flag_that_is_read_and_not_declared_exits_10(led, user, head):
    user.write("a.py", f'{head}parser.add_argument("pot")\n\n\ndef fire(args):\n    print(args.pot)\n')
    reply = "\ndef fire(args):\n    print(args.pot, args.slow)"
    result = led("add a --slow flag to fire", "edit", reply, *[""] * 3)
    assert "--slow is not both declared and used" in result.reason


def test_a_setting_that_the_model_cannot_rewrite_is_not_left_to_the_shell(led, settings):
    result = led("raise the max heat a little", "edit", "\nmax_heat = 900", " 900", "\nmax_heat = 900")
    assert "found no sound change to forno é.toml" in result.reason


@pytest.mark.parametrize(
    ("name", "old", "rest", "new"),
    [
        ("a.toml", 'glazes = ["red"]\n', 'blue", "green"]', 'glazes = ["red", "blue"]\n'),
        ("a.toml", 'glazes = [\n  "red",\n]\n', 'blue",', 'glazes = [\n  "red",\n  "blue",\n]\n'),
    ],
)
def test_a_model_that_adds_nothing_to_a_list_is_asked_for_one_item(led, user, name, old, rest, new):
    path = user.write(name, old)
    assert led(f"add blue to the glazes in {name}", "edit", f"\n{old}", rest).exit_code == 0
    assert path.read_text() == new


def test_a_question_about_a_folder_is_not_answered_from_one_of_its_files(led, user):
    for name in ("moulds/bowl.txt", "moulds/cup.txt"):
        user.write(name, "plaster\n")
    assert "bowl.txt\ncup.txt" in led("what's in the moulds folder?", "read", "\nls moulds", "Two.").answer


def test_the_second_of_two_new_flags_is_checked_too(led, user):
    fire = '\ndef fire(parser, args):\n    parser.add_argument("pot")'
    user.write("a.py", f"{fire}\n")
    reply = f'{fire}\n    parser.add_argument("--slow")\n    print(args.slow)'
    result = led("add --slow and --dry flags to fire", "edit", reply, *[""] * 3)
    assert "--dry is not both declared and used" in result.reason

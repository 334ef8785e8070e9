"""Everyday requests, with the harness leading a small model."""

import json

import pytest

from arreio import Agent
from harness import git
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


@pytest.mark.parametrize(("request_text", "kind"), [("what is a zebra?", "read"), ("list the heat", "shell")])
def test_other_requests_go_to_the_free_loop(led, settings, request_text, kind):
    assert led(request_text, kind, *FREE_LOOP).answer == "By itself."


def test_a_request_that_sounds_like_a_skill_is_left_to_the_model(user, server, settings):
    user.write(".claude/skills/firing/SKILL.md", "---\ndescription: Plans one\n---\nLight it.")
    assert user.ask(server, *FREE_LOOP, prompt="plan a firing at max heat").stdout == "By itself.\n"


def test_an_attachment_is_left_to_the_model(user, server, settings):
    assert user.ask(server, *FREE_LOOP, prompt="explain @README.md").stdout == "By itself.\n"


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_an_edit_keeps_only_the_change_that_was_asked_for(led, settings, start, newline):
    settings.write_bytes((start + SETTINGS.replace("\n", newline)).encode())
    result = led("raise the max heat to 950", "edit", "\n[kiln]\nshelves = 4\nmax_heat = 950\n```")
    assert result.answer == "Changed forno é.toml."
    assert settings.read_bytes().decode() == start + SETTINGS.replace("900", "950").replace("\n", newline)


def test_an_edit_can_be_undone(led, user, settings):
    led("raise the max heat to 950", "edit", "\nmax_heat = 950")
    assert "950" in settings.read_text()
    user.run("undo")
    assert settings.read_text() == SETTINGS


def test_an_edit_obeys_the_rules(led, settings):
    result = led("raise the max heat to 950", "edit", "\nmax_heat = 950", deny=["Edit(*.toml)"])
    assert result.exit_code == 10
    assert settings.read_text() == SETTINGS


def test_a_rewrite_that_does_not_parse_is_asked_for_again(led, settings):
    led("raise the max heat to 950", "edit", "\nmax_heat = 950 degrees", "\nmax_heat = 950")
    assert settings.read_text() == SETTINGS.replace("900", "950")


def test_plan_mode_changes_nothing(led, settings):
    led("raise the max heat to 950", "edit", *FREE_LOOP, permission_mode="plan")
    assert settings.read_text() == SETTINGS


def test_a_small_question_can_be_replayed(led, user, server, settings):
    led("raise the max heat to 950", "edit", "\nmax_heat = 950")
    assert json.loads(user.run("trace", "--request", "2").stdout) == server.requests[1]


def test_a_later_turn_knows_what_was_done(user, server, settings):
    server.script = ['"edit"', "\nmax_heat = 950", '"shell"', *FREE_LOOP]
    with Agent(base_url=server.url, cwd=user.project) as agent:
        agent.run("raise the max heat to 950")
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
    led(asked, "shell", *FREE_LOOP)
    assert path.read_text() == "def fire():\n    return glaze\n"


@pytest.fixture
def repository(user, settings):
    git(user.project, "init", "-qb", "main")
    git(user.project, "add", ".")
    git(user.project, "commit", "-qm", "Start")


def test_a_git_command_that_fails_is_written_again(led, user, server, repository):
    result = led("tag this as v1", "git", "\ngit tga v1", "\ngit tag v1")
    assert result.answer == "Ran: git tag v1"
    assert "`git tga v1` failed" in everything(server.requests[2])
    assert git(user.project, "tag") == "v1"


def test_git_commands_that_all_fail_exit_10(led, repository):
    assert led("tag this as v1", "git", *["\ngit tga v1"] * 3).exit_code == 10


def test_git_may_not_drop_work_unasked(led, settings, repository):
    settings.write_text("new = 1\n")
    assert led("tag this as v1", "git", "\ngit reset --hard").exit_code == 10
    assert settings.read_text() == "new = 1\n"


def test_undoing_one_file_may_not_drop_the_others(led, settings, repository):
    settings.write_text("new = 1\n")
    led("undo my changes to README.md", "git", "\ngit checkout .")
    assert settings.read_text() == "new = 1\n"


def test_a_question_runs_no_git_command_that_changes_something(led, user, repository):
    result = led("how do I mark the max heat?", "git", "\ngit tag heat", "In the file.")
    assert result.answer.startswith("In the file.")
    assert git(user.project, "tag") == ""


@pytest.mark.parametrize(("before", "after"), [(None, "shards/\n"), ("*.o\n", "*.o\nshards/\n")])
def test_ignoring_is_an_edit(led, user, repository, before, after):
    if before:
        user.write(".gitignore", before)
    led("have git ignore shards", "edit", "\nshards/")
    assert (user.project / ".gitignore").read_text() == after


def test_a_number_that_was_not_read_is_no_success(led, settings):
    result = led("what is the max heat?", "read", "1,200 degrees.")
    assert result.exit_code == 10
    assert "gives 1200" in result.reason


def test_a_request_for_a_change_that_changes_nothing_exits_10(led, settings):
    assert "No file was changed" in led("paint the zebra", "edit", *FREE_LOOP).reason


@pytest.fixture
def tested(user):
    user.write("test_fee.py", "from fee import fee\n\nassert fee(2) == 4\n")
    return user.write("fee.py", "def fee(n):\n    return n * 2\n")


def test_code_that_keeps_the_tests_passing_is_preferred(led, tested):
    replies = [f"\ndef fee(n):\n    return {each}" for each in ("9", "min(n * 2, 9)")]
    assert led("cap the fee at 9", "edit", *replies).status == "done"
    assert "min(n * 2, 9)" in tested.read_text()


def test_a_change_that_fails_the_tests_stays_and_exits_10(led, tested):
    result = led("make the fee 9", "edit", *["\ndef fee(n):\n    return 9"] * 3)
    assert "now the tests fail" in result.reason
    assert "return 9" in tested.read_text()


def test_an_untracked_folder_that_is_named_is_ignored_without_the_model(led, user, repository):
    path = user.write(".gitignore", "*.o")
    user.write("shards/a", "")
    led("have git ignore shards", "git")
    assert path.read_text() == "*.o\nshards/\n"


def test_nothing_is_committed_unasked(led, user, settings, repository):
    settings.write_text("new = 1\n")
    assert led("tag this as v1", "git", *["\ngit commit -am x"] * 3).exit_code == 10
    assert git(user.project, "rev-list", "--count", "HEAD") == "1"


def test_a_question_whose_command_shows_nothing_is_answered_from_the_log(led, server, repository):
    led("who wrote README.md?", "git", "\ngit log --author=Nobody", "A did.")
    assert " by A on " in everything(server.requests[-1])

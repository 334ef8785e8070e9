"""Shell work, with the harness leading a small model."""

import random
import shlex

import pytest

from arreio.extensions.file_names import with_real_names
from scripted import everything


@pytest.fixture
def log(user):
    user.write("keep.md", "")
    return user.write("forno é.log", "hot\n")


def test_a_command_is_written_as_plain_code_and_its_output_is_the_answer(led, server, log):
    assert led("show the log", "shell", "\n$ cat *.log  # Shows it.").answer == "Ran: cat *.log\nhot"
    assert "Files: 'forno é.log', keep.md" in everything(server.requests[1])


def test_a_question_gets_a_sentence_and_the_output(led, log):
    result = led("how many lines has the log?", "read", "\ncat *.log | wc -l", "One.")
    assert result.answer == "One.\n\nRan: cat *.log | wc -l\n1"


def test_a_failure_stops_the_lines_after_it_and_is_shown_to_the_model(led, user, server, log):
    led("make a folder", "shell", "\nmkdir x/y\ntouch late", "\nmkdir -p x/y")
    assert not (user.project / "late").exists()
    assert "`mkdir x/y && touch late` failed: mkdir" in everything(server.requests[2])


def test_a_script_of_several_lines_runs_whole(led, user, log):
    led("make two folders", "shell", "\nfor n in a b; do\n  mkdir $n\ndone")
    assert (user.project / "b").is_dir()


@pytest.mark.parametrize("idle", ["sed s/hot/cold/ *.log", "touch *.log"])
def test_a_command_that_changes_nothing_has_not_made_a_change(led, log, idle):
    led("replace hot by cold", "shell", f"\n{idle}", "\nsed -i s/hot/cold/ *.log")
    assert log.read_text() == "cold\n"


def test_a_command_that_deletes_too_much_is_asked_for_again(led, user, log):
    result = led("delete the .log files", "shell", "\nrm *", "\nrm 'forno é.log'")
    assert result.exit_code == 0
    assert [each.name for each in user.project.iterdir()] == ["keep.md"]


def test_a_deletion_that_the_model_insists_on_needs_approval(led, log):
    assert led("sort the log", "shell", *["\nrm *.log"] * 4).exit_code == 10
    assert log.exists()


def test_a_denied_command_ends_the_request(led, log):
    assert led("pack the log", "shell", "\ngzip *.log", deny=["Bash(gzip *)"]).exit_code == 10
    assert log.exists()


def test_a_name_with_spaces_is_one_word_however_the_model_writes_it():
    chance = random.Random(1)
    for _ in range(300):
        name = " ".join(chance.choices(["a", "é", "(1)", "b$", "x.y"], k=chance.randint(2, 4)))
        written = chance.choice([name, name.replace(" ", "_"), shlex.quote(name), f'"{name}"'])
        assert shlex.split(with_real_names(f"cp {written} out/", [name])) == ["cp", name, "out/"]


@pytest.mark.parametrize("slip", ["cp keep.md 'forno é.log'", "cat keep.md >'forno é.log'"])
def test_a_file_that_the_request_does_not_name_is_not_overwritten(led, log, slip):
    led("copy keep.md to spare.md", "shell", f"\n{slip}", "\ncp keep.md spare.md")
    assert log.read_text() == "hot\n"


def test_a_missing_folder_that_the_request_names_is_made(led, user, log):
    assert led("copy keep.md to old/keep.md", "shell", "\ncp keep.md old/keep.md").exit_code == 0
    assert (user.project / "old/keep.md").exists()


def test_work_that_took_three_tries_stays_and_is_handed_back(led, user, log):
    result = led("make a folder", "shell", "\nmkdir x/y/z", "\nmkdir x/y", "\nmkdir x")
    assert (result.exit_code, result.answer) == (10, "Ran: mkdir x\nMade x/")
    assert (user.project / "x").is_dir()


def test_a_search_that_finds_nothing_is_an_answer(led, log):
    result = led("look for cold", "shell", "\ngrep -r cold .")
    assert (result.exit_code, result.answer) == (0, "Ran: grep -r cold .\nNothing matches.")

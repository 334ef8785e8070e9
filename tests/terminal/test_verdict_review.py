"""A person goes through a report, one key for each entry."""

import json

import pytest

from auditing import CLEAN, review
from terminal import Terminal


@pytest.fixture
def start(user):
    started = []

    def start(*arguments):
        started.append(Terminal(user, *arguments))
        return started[-1]

    yield start
    for terminal in started:
        terminal.close()
        assert b"Traceback" not in terminal.raw


def press(terminal, key, then):
    terminal.type(key)
    terminal.shows(then)


def test_accents_are_taken_kept_and_taken_back(user, start):
    path = user.write("um é.md", "Ele esta cansado.\n\nEla esta cansada.\n\nO carro esta parado.\n")
    terminal = start("accents", ".", "--review")
    terminal.shows("Ele «esta» cansado.")
    assert "0 of 3 decided" in terminal.text
    assert "um é.md:1:5" in terminal.text
    press(terminal, "k", "Ela «esta» cansada.")
    assert "Ele esta cansado." in (user.project / ".accents.json").read_text()
    press(terminal, "a", "3 of 3 decided")
    assert path.read_text() == "Ele esta cansado.\n\nEla está cansada.\n\nO carro está parado.\n"
    press(terminal, "bb", "0 of 3 decided")
    assert "está" not in path.read_text()
    assert "kept" not in "".join(each.read_text() for each in user.project.glob(".accents.json"))
    press(terminal, "1sq", "1 decided and saved, 2 still open.")
    assert terminal.exit_code() == 10
    assert path.read_text() == "Ele está cansado.\n\nEla esta cansada.\n\nO carro esta parado.\n"


def test_with_check_each_fix_is_taken_or_refused_alone(user, start):
    path = user.write("a.md", "Voce nao viu.\n")
    terminal = start("accents", "a.md", "--check", "--review")
    terminal.shows("«Voce»")
    press(terminal, "\r", "«nao»")
    assert path.read_text() == "Você nao viu.\n"
    press(terminal, "kq", "2 decided")
    assert terminal.exit_code() == 0
    assert user.run("accents", "a.md").returncode == 0
    assert path.read_text() == "Você nao viu.\n"


def test_a_tool_without_a_command_has_its_file_edited_and_its_keeps_remembered(user, start):
    path = user.write("a.txt", "\ufeffSt. Ann St. \x1b[2J St.\r\n")
    where = {"path": "a.txt", "line": 1, "original": "St.", "candidates": ["Street", "Saint"]}
    entries = [review(id=str(column), column=column, **where) for column in (1, 9, 18)]
    user.write("report.json", CLEAN | {"entries": entries})
    terminal = start("review", "report.json")
    terminal.shows("«St.» Ann St. \\x1b[2J")
    press(terminal, "\x1b[B\r1kq", "3 decided")
    assert terminal.exit_code() == 0
    assert path.read_bytes() == "\ufeffSaint Ann Street \x1b[2J St.\r\n".encode()
    user.write("report.json", CLEAN | {"entries": entries[2:]})
    assert start("review", "report.json").exit_code() == 0


def test_a_reports_command_runs_only_once_allowed_and_its_failure_is_shown(user, start):
    decide = ["sh", "-c", 'touch ran; echo "no $0" >&2; exit 2', "{choice}"]
    user.write(
        "report.json", CLEAN | {"entries": [review(original="x", candidates=["$(y)"])], "decide": decide}
    )
    terminal = start("review", "report.json")
    terminal.shows("touch ran")
    press(terminal, "1y", "0 of 1 decided")
    assert not (user.project / "ran").exists()
    press(terminal, "1", "no $(y)")
    press(terminal, "q", "1 still open")


def test_the_plain_report_has_colour_only_on_a_terminal(user, start):
    user.write("a.md", "Voce nao viu.\n")
    user.write("b.md", "Voce esta cansado.\n")
    terminal = start("accents", "--check", ".")
    assert terminal.exit_code() == 10
    assert b"\x1b[33mREVIEW" in terminal.raw
    assert b"\x1b[1;4mesta" in terminal.raw
    plain = user.run("accents", "--check", ".").stdout
    starts = [" ".join(line.split()[:2]) for line in plain.splitlines()[:7]]
    assert starts == [
        "b.md (1",
        "b.md:1:6 REVIEW",
        "b.md:1:1 FIX",
        "",
        "a.md (0",
        "a.md:1:1 FIX",
        "a.md:1:6 FIX",
    ]
    report = user.run("accents", "--check", "--json", ".").stdout
    assert user.run("review", stdin=report.encode()).stdout == plain
    assert json.loads(report)["decision_files"] == [str(user.project / ".accents.json")]


@pytest.mark.parametrize(
    ("content", "message"),
    [("{}", "holds no verdict/1"), (b"\xe9", "not UTF-8"), ('{"schema": "verdict/1"}', "no valid")],
)
def test_what_is_no_report_is_refused(user, content, message):
    user.write("report.json", content)
    done = user.run("review", "report.json")
    assert done.returncode == 2
    assert message in done.stderr

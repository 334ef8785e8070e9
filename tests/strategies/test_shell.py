"""Shell work, with the harness leading a small model."""

import random
import shlex

import pytest

from arreio.extensions.file_names import with_real_names
from arreio.safety.permissions.shell import analyse
from arreio.strategies.led.shell_hints import best_fits, worth_showing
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


@pytest.mark.parametrize(
    ("text", "flag"), [("song,length\nTide,3\n", "-F,"), ("\ufeffSong;Length\r\nTide;3\r\n", "-F';'")]
)
def test_a_command_that_fits_the_request_is_shown_with_real_names(led, user, server, text, flag):
    user.write("takes.csv", text)
    led("what is the average length in takes.csv?", "read", "\necho 3", "3.")
    assert f"awk {flag} 'NR>1{{s+=$2;c++}} END{{print s/c}}' takes.csv" in everything(server.requests[1])


@pytest.mark.parametrize(
    ("request_text", "commands"),
    [
        ("md5 of 'forno é.log'", ["md5sum 'forno é.log'"]),
        ("decodifica o base64 de keep.md em out/plain.txt", ["base64 -d keep.md > out/plain.txt"]),
        (
            "convert keep.md from latin1",
            ["iconv -f latin1 -t utf-8 keep.md > keep.md.new && mv keep.md.new keep.md"],
        ),
        ("create a new folder", []),
        ("paint the zebra", []),
    ],
)
def test_shell_hints_follow_the_request(request_text, commands):
    hints = worth_showing(best_fits(request_text, ["forno é.log", "keep.md"], lambda name: ""))
    assert [hint.partition("\n")[2] for hint in hints] == commands


def test_a_folder_that_is_called_a_folder_is_not_a_wish_for_folders():
    def commands(request):
        return [hint.partition("\n")[2] for _, hint in best_fits(request, ["glazes/"], lambda name: "")]

    assert commands("list the glazes folder") == ["ls glazes"]
    assert "ls -d */" not in commands("what is in the glazes folder?")
    assert "ls -d */" in commands("list only the folders")


def test_no_request_makes_a_hint_run_another_program():
    chance = random.Random(2)
    parts = [
        "add line",
        "top",
        "grep",
        "replace",
        "'a;zap'",
        '"$(zap)"',
        "`zap`",
        "x;zap.txt",
        "7",
        "called",
        "it's",
    ]
    for _ in range(300):
        request = " ".join(chance.choices(parts, k=5))
        for _, hint in best_fits(request, ["x;zap.txt"], lambda name: ""):
            assert "zap" not in [each.words[0].text for each in analyse(hint).commands if each.words]


def test_a_placeholder_that_the_model_copied_does_not_run(led, user, log):
    led("copy keep.md", "shell", "\ncp keep.md NEW", "\ncp keep.md spare.md")
    assert not (user.project / "NEW").exists()


@pytest.mark.parametrize("slip", ["mv *.log box && cat box/x", "sed -i 1d *.log", "mv *.log keep.md"])
def test_what_a_failed_command_did_is_put_back(led, user, log, slip):
    assert led("pack the log with keep.md", "shell", f"\n{slip}", "\ntar cf box.tar *").exit_code == 0
    assert log.read_text() == "hot\n"
    assert sorted(each.name for each in user.project.iterdir()) == ["box.tar", "forno é.log", "keep.md"]


def test_what_a_failing_script_wrote_stays(led, user):
    user.write("fire.sh", "echo half > report.txt; exit 1\n")
    assert led("run fire.sh", "shell", *["\nsh fire.sh"] * 4).exit_code == 10
    assert (user.project / "report.txt").read_text() == "half\n"


def test_files_that_differ_are_an_answer(led, log):
    assert (
        led("compare them", "shell", "\ndiff keep.md *.log").answer == "Ran: diff keep.md *.log\n0a1\n> hot"
    )


def test_a_question_is_not_answered_by_silence(led, log):
    assert led("how hot is it?", "shell", "\ntrue", "\ncat *.log", "Hot.").answer.startswith("Hot.")


def test_new_line_endings_are_a_change(led, log):
    log.write_bytes(b"hot\r\n")
    assert led("change the log's line endings", "shell", "\nsed -i 's/\\r$//' *.log").exit_code == 0


def test_a_question_that_the_text_of_a_file_cannot_answer_goes_to_the_shell(led, user):
    user.write("fire.sh", "echo hot\n")
    result = led("what is the md5 checksum of fire.sh?", "read", "\nmd5sum fire.sh", "Here.")
    assert "Ran: md5sum fire.sh" in result.answer


@pytest.mark.parametrize("order", ["rode wc -l é.txt", "Run `wc -l é.txt`.", "please run wc -l é.txt"])
def test_a_command_that_is_spelled_out_runs_as_it_is(led, user, order):
    user.write("é.txt", "a\nb\n")
    assert led(order, "shell").answer == "Ran: wc -l é.txt\n2 é.txt"


@pytest.mark.parametrize(
    "order",
    [
        "run sort on é.txt",
        "rode sort em é.txt",
        "run test é.txt",
        "run sh script é.txt",
        "run cat é.txt twice",
        "run é.txt",
    ],
)
def test_an_order_in_prose_is_left_to_the_model(led, user, order):
    user.write("é.txt", "a\nb\n")
    assert led(order, "shell", "\nhead -1 é.txt").answer == "Ran: head -1 é.txt\na"


def test_a_spelled_out_command_that_fails_is_not_replaced(led):
    result = led("run `ls nowhere`", "shell")
    assert result.exit_code == 10
    assert result.reason.startswith("`ls nowhere` failed:")


@pytest.mark.parametrize(
    ("order", "wrong", "right"),
    [
        ("compress a.wav and keep the original", "gzip a.wav", "gzip -k a.wav"),
        ("compacte a.wav sem apagar nada", "gzip a.wav", "gzip -k a.wav"),
        ("copy a.wav to b.wav", "mv a.wav b.wav", "cp a.wav b.wav"),
    ],
)
def test_a_file_that_is_to_stay_is_put_back(led, user, order, wrong, right):
    path = user.write("a.wav", "sound")
    assert led(order, "shell", f"\n{wrong}", f"\n{right}").answer.startswith(f"Ran: {right}")
    assert path.read_text() == "sound"


@pytest.mark.parametrize("command", ["ls -d .", "ls -d ..", "ls -d ./."])
def test_a_spelled_out_command_keeps_a_dot_that_is_a_folder(led, command):
    assert led(f"run {command}", "shell").answer == f"Ran: {command}\n{command.split()[-1]}"

"""Read, Write and Edit."""

import os
import random
import unicodedata

import pytest

from arreio import ToolError
from arreio.tools.edit import replace_text
from scripted import bash, call

BOM = b"\xef\xbb\xbf"


def read(name="a", **more):
    return call("Read", file_path=name, **more)


def write(content, name="a"):
    return call("Write", file_path=name, content=content)


def edit(old, new, name="a", **more):
    return call("Edit", file_path=name, old_string=old, new_string=new, **more)


def decomposed(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        pytest.param(b"a\r\nb\nc\r\n", "b", "B", b"a\r\nB\nc\r\n", id="mixed line endings"),
        pytest.param(b"a\r\nb\r\n", "a\nb", "x\ny", b"x\r\ny\r\n", id="several CRLF lines"),
        pytest.param(b"n=1\n# Se\xf1or\n", "1", "2", b"n=2\n# Se\xf1or\n", id="Latin-1 elsewhere"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "a\nB\nc", b"a\r\nB\nc\r\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc\n", "a\nnew\nb\nc\n", b"a\r\nnew\r\nb\nc\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "x\ny", b"x\r\ny\r\n"),
        (BOM + b"a\n", "a", r"\1 $&", BOM + rb"\1 $&" + b"\n"),
        (decomposed("você é").encode(), "você", "vocês", decomposed("vocês é").encode()),
        (b"", "", "first", b"first"),
    ],
)
def test_edit_changes_no_other_byte(user, play, before, old, new, after):
    path = user.write("a", before)
    assert not play(edit(old, new)).is_error
    assert path.read_bytes() == after


def test_any_edit_keeps_the_bytes_around_it_and_reads_back_as_asked():
    rng = random.Random(1)
    for _ in range(1000):
        before, after = (b"".join(rng.choices([b"x", b"\n", b"\r\n", b"\xf1", b" "], k=9)) for _ in range(2))
        middle = b"<" + b"".join(rng.choices([b"y", b"z", b"\n", b"\r\n"], k=6)) + b">"
        new = "".join(rng.choices("yzw\n", k=rng.randrange(8)))
        changed, _ = replace_text(before + middle + after, middle.replace(b"\r", b"").decode(), new, False)
        inside = changed[len(before) : len(changed) - len(after)]
        assert changed == before + inside + after
        assert inside.replace(b"\r\n", b"\n") == new.encode()


def test_overlapping_matches_are_ambiguous():
    with pytest.raises(ToolError, match="matches 2 places"):
        replace_text(b"aaa", "aa", "b", False)


@pytest.mark.parametrize(
    ("content", "reply", "message"),
    [
        (b"x x x", edit("x", "y"), "matches 3 places"),
        (b"x", edit("x", "x"), "are the same"),
        (b"x", edit("", "y"), "old_string is empty"),
        (b"x\n", edit("1\tx", "y"), "Leave out the line numbers"),
        (b"Se\xf1or x", edit("x", "é"), "not UTF-8"),
        ("x".encode("utf-16"), edit("x", "y"), "UTF-16"),
        (b"x\0", edit("x", "y"), "binary"),
        (b"x", edit("something else", "y"), "nothing is close"),
        (b"x", write("y"), "have not read it"),
    ],
)
def test_a_refused_change_leaves_the_file_alone(user, play, content, reply, message):
    path = user.write("a", content)
    result = play(reply)
    assert result.is_error
    assert message in result.output
    assert path.read_bytes() == content


def test_a_failed_edit_shows_the_nearest_match(user, play):
    user.write("a", "import os\n\ndef total(items):\n\treturn sum(items)\n\ndef other():\n\tpass\n")
    assert play(edit("def total(item):\n    return sum(item)", "")).output == (
        "old_string was not found. The nearest match is at line 3; copy it exactly:\n"
        "def total(items):\n\treturn sum(items)"
    )


def test_replace_all_and_the_diff(user, play):
    user.write("a", "".join(f"{n}\n" for n in range(1, 21)))
    diff = play(edit("10\n", "ten\n")).diff
    assert diff == "--- a\n+++ a\n@@ -7,7 +7,7 @@\n 7\n 8\n 9\n-10\n+ten\n 11\n 12\n 13"
    assert play(edit("2", "two", replace_all=True)).output == "Edited a in 3 places."


def test_writes_replace_the_file_whole_and_keep_its_mode_and_links(user, play):
    path = user.write("ação final.sh", "old\n")
    path.chmod(0o751)
    (user.project / "a").symlink_to(path.name)
    with path.open() as already_open:
        play(read(), write("new\n"), edit("new", "newer"))
        assert already_open.read() == "old\n"
    assert path.read_text() == "newer\n"
    assert path.stat().st_mode & 0o777 == 0o751
    assert (user.project / "a").is_symlink()
    assert len(list(user.project.iterdir())) == 2


def test_write_makes_folders_and_may_replace_its_own_file(user, play):
    assert play(write("1", "x/y/z"), write("2\n", "x/y/z")).output == "Replaced x/y/z (1 line)."


def test_write_refuses_a_file_that_changed_since_it_was_read(user, play):
    path = user.write("a", "one")
    play(read())
    before = path.stat()
    path.write_text("two")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "changed since you read it" in play(edit("t", "T"), write("three")).output
    assert not play(read(), bash("touch a"), write("three")).is_error


def test_write_keeps_bom_and_crlf_and_protects_other_encodings(user, play):
    windows, latin = user.write("a", BOM + b"a\r\nb\r\n"), user.write("b", b"Se\xf1or")
    play(read(), write("a\nc\n"), read("b"), write("Se\ufffdor!", "b"))
    assert windows.read_bytes() == BOM + b"a\r\nc\r\n"
    assert latin.read_bytes() == b"Se\xf1or"


def test_a_read_only_file_is_not_replaced(user, play):
    user.write("a", "x").chmod(0o444)
    assert "read-only" in play(edit("x", "y")).output


@pytest.mark.parametrize(
    "comment",
    [
        "# ... rest unchanged",
        "// ... existing code ...",
        "<!-- rest of the file remains the same -->",
        "    # (remaining functions omitted)",
        "# ... resto do código",
    ],
)
def test_a_placeholder_cannot_replace_real_code(user, play, comment):
    code = [f"value_{n} = {n}\n" for n in range(200)]
    path = user.write("a", "".join(code))
    assert "Use Edit" in play(read(), write("".join(code[:5]) + comment)).output
    assert path.read_text() == "".join(code)
    assert not play(write("# Keep the other values here.\n# Load the rest lazily.\nx = ...\n")).is_error


def test_read_shows_ranges_and_says_how_to_go_on(user, play):
    user.write("a", BOM + b"one\r\ntwo\r\nthree\r\nfour")
    assert play(read()).output == "1\tone\n2\ttwo\n3\tthree\n4\tfour"
    assert play(read(offset=2, limit=2)).output == "2\ttwo\n3\tthree\n[More follows. Read with offset=4.]"
    assert play(read(offset=9)).output == "a has only 4 lines. Use a smaller offset."


def test_read_fits_the_window(user, play):
    user.write("a", "x" * 5_000_000 + "\n" + "line\n" * 5000)
    output = play(read()).output
    assert len(output) <= 4096
    assert "line cut" in output
    assert "\n2\tline\n" in output
    assert "Read with offset=" in output


def test_read_explains_what_it_cannot_show(user, play):
    user.write("Notes.txt", "")
    user.write(decomposed("ação"), "found")
    os.mkfifo(user.project / "pipe")
    (user.project / "loop").symlink_to("loop")
    assert play(read("ação")).output == "1\tfound"
    assert play(read("Notes.txt")).output == "Notes.txt is empty."
    assert play(read("note.txt")).output == "note.txt does not exist. Did you mean Notes.txt?"
    assert "is a folder" in play(read(".")).output
    assert "pipe or socket" in play(read("pipe")).output
    assert "not a path" in play(read("a\0b")).output
    assert play(read("loop")).is_error

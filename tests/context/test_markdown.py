"""Front matter and comments in Markdown files."""

import random

from arreio.context.markdown import parse_document, without_comments


def test_front_matter_never_crashes_and_keeps_the_body():
    rng = random.Random(1)
    parts = [
        "a: ",
        "- ",
        "\n",
        "  ",
        "[",
        "]",
        "{",
        '"',
        "'",
        "|",
        ">",
        "*x",
        "&x ",
        "#",
        ":",
        "é",
        "!!python/none",
    ]
    for _ in range(1000):
        document = parse_document(f"---\nname: ok\nother: {''.join(rng.choices(parts, k=8))}\n---\nBody\n")
        assert document.text("name") == "ok"
        assert document.body == "Body"
        assert isinstance(document.items("other"), list)
    assert without_comments("a\n<!-- b\n-->\n```\n<!-- c -->\n```") == "a\n```\n<!-- c -->\n```"

"""Putting a function that a model wrote into its file."""

import re

from arreio.finding.outline import functions, language_of
from arreio.finding.passages import Passage
from arreio.rewriting.functions import with_functions

AFTER_A_FUNCTION = (
    *("\nprint(", "\nassert", "\n#", "\nif ", "\nfor ", "\nclass ", "\nimport ", "\ndef main", "\ndef test"),
    *("\nconsole.", "\n//", "\nmodule.", "\nconst ", "\nlet ", "\nexport ", "\nfunction main"),
)


def language_name(path: str) -> str:
    return {"python": "Python", "javascript": "JavaScript", None: "bash"}.get(language_of(path), "TypeScript")


def function_in(path: str, text: str, name: str) -> Passage | None:
    return next((each for each in functions(path, text) if each.name == name), None)


def imports_of(path: str, text: str) -> str:
    """Shown before the function, so that the model uses each module as the file does."""
    return (
        "\n".join(re.findall(r"(?m)^(?:import \w.*|from \w[\w.]* import \w.*)$", text))
        if language_of(path) == "python"
        else ""
    )


def with_function(path: str, text: str, name: str, code: str, is_public: bool = True) -> str:
    """`code` defines it, and perhaps helpers and imports for it."""
    if function_in(path, text, name) is None:
        stub = f"def {name}():\n    pass" if language_of(path) == "python" else f"function {name}() {{\n}}"
        text = with_functions(text, Passage(path, 1, 0, "", ""), stub, name if is_public else "")
        text = text.replace("export {};\n", "").lstrip("\n")
        text = re.sub(r"(?m)^(module\.exports = \{) ?(\w+), ?\}", r"\1 \2 }", text)
    target = function_in(path, text, name)
    return with_functions(text, target, code, "") if target else text

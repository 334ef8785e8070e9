"""What an approval shows: all of it, with nothing invisible."""

import json
import re
import unicodedata
from collections.abc import Sequence

from arreio.core.events import ApprovalRequested, QuestionAsked

_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"


def visible(line: str) -> str:
    """One line. Anything that has no shape of its own, or only looks like a space, is spelled out."""

    def shown(found: re.Match[str]) -> str:
        is_unseen = unicodedata.category(found[0])[0] in "CZ" or found[0] in _BLANK_LETTERS
        return ascii(found[0])[1:-1] if is_unseen or "\ufe00" <= found[0] <= "\ufe0f" else found[0]

    return re.sub(r" {40,}", lambda run: f" ⟨{len(run[0])} spaces⟩ ", re.sub(r"[^ -~]", shown, line))


def approval_lines(request: ApprovalRequested) -> list[str]:
    """A run of blank lines is counted, so that it cannot push the rest out of sight."""
    arguments = request.arguments
    if request.name == "Bash" and isinstance(arguments.get("command"), str):
        text = arguments["command"]
    elif arguments.keys() - {"prompt"} == {"url"} and request.name == "WebFetch":
        text = str(arguments["url"])
    else:
        text = request.diff or json.dumps(arguments, ensure_ascii=False, indent=2)
    text = re.sub(r"\n(?:[ \t]*\n){3,}", lambda run: f"\n⟨{run[0].count(chr(10)) - 1} blank lines⟩\n", text)
    return [visible(line.replace("\t", "    ")) for line in text.split("\n")]


def ways_to_answer(request: ApprovalRequested) -> str:
    lasting = "for this [c]onversation, [a]lways, " if request.always else ""
    return f"[y]es, {lasting}[n]o, or say what to do"


def describe_offer(rules: Sequence[str]) -> str:
    return f"Conversation or always would allow {' and '.join(map(_in_words, rules))}: {', '.join(rules)}"


def _in_words(rule: str) -> str:
    tool, _, pattern = rule.removesuffix(")").partition("(")
    match tool:
        case "Bash" if pattern.endswith(" *"):
            return f"every command that starts with `{pattern.removesuffix(' *')}`"
        case "Bash":
            return "exactly this command"
        case "Read" | "Edit":
            what = "every file in that folder and below" if pattern.endswith("/**") else "only this file"
            return f"{'reading' if tool == 'Read' else 'changing'} {what}"
        case "Network":
            return f"commands to connect to {pattern or 'any host, and to this machine'}"
        case "WebFetch":
            return f"fetching any page from {pattern.removeprefix('domain:')}"
    return "every call of this tool"


def question_lines(question: QuestionAsked) -> list[str]:
    choices = (f"{at}. {choice}" for at, choice in enumerate(question.choices, 1))
    return [visible(" ".join(line.split())) for line in (f"? {question.question}", *choices)]

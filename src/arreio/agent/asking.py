"""The AskUserQuestion tool. It takes one plain question, or Claude Code's list of them."""

from msgspec import Struct

from arreio.agent.turn import turn_of
from arreio.core.errors import ToolError
from arreio.core.events import QuestionAsked
from arreio.core.tools import Tool, ToolContext, ToolOutput
from arreio.tools.typed import typed_tool

NAME = "AskUserQuestion"
MAX_QUESTIONS = 4
MAX_CHOICES = 12


class Option(Struct):
    """One choice, as Claude Code's models write it."""

    label: str
    description: str = ""


class ListedQuestion(Struct):
    """One of Claude Code's questions. Its `header` and `multiSelect` are accepted and dropped."""

    question: str
    options: list[Option | str] = []


class AskArguments(Struct):
    """A question with its choices, or several."""

    question: str = ""
    options: list[str] = []
    questions: list[ListedQuestion] = []


def ask_tool() -> Tool:
    return typed_tool(
        NAME, "Ask the user to choose.", AskArguments, _ask, unlisted=("questions",), is_internal=True
    )


def _ask(arguments: AskArguments, context: ToolContext) -> ToolOutput:
    asked = arguments.questions or [ListedQuestion(arguments.question, [*arguments.options])]
    if len(asked) > MAX_QUESTIONS or any(
        not each.question.strip() or each.options[MAX_CHOICES:] for each in asked
    ):
        raise ToolError(
            f"Give a question and up to {MAX_CHOICES} options, or up to {MAX_QUESTIONS} questions."
        )
    turn, lines = turn_of(context), []
    for each in asked:
        choices = tuple(
            option if isinstance(option, str) else ": ".join(filter(None, [option.label, option.description]))
            for option in each.options
        )
        answer = turn.approvals.ask(
            QuestionAsked(context.call_id, each.question, choices), turn.emit, turn.cancel
        )
        if answer:
            lines.append(f"{each.question}\nThe user answered: {answer.reason}")
    return ToolOutput("\n".join(lines) or "Nobody is here. The user's next message will be the answer.")

"""The TodoWrite tool. The list is kept in the result, from where compaction carries it over."""

from typing import Literal

from msgspec import Struct

from arreio.core.tools import NEED_FOR_ITS_ARGUMENT, Tool, ToolContext, ToolOutput
from arreio.tools.typed import typed_tool

_MARKS = {"pending": "[ ]", "in_progress": "[>]", "completed": "[x]"}


class Todo(Struct):
    """One step of the model's plan."""

    # Claude Code's `activeForm` is accepted and dropped.
    content: str
    status: Literal["pending", "in_progress", "completed"] = "pending"


class TodoArguments(Struct):
    """The whole plan, which replaces the one before."""

    todos: list[Todo]


def todo_tool() -> Tool:
    return typed_tool(
        "TodoWrite",
        "Set your plan.",
        TodoArguments,
        _write,
        is_internal=True,
        unlisted=(NEED_FOR_ITS_ARGUMENT,),
    )


def _write(arguments: TodoArguments, _: ToolContext) -> ToolOutput:
    listed = "\n".join(f"{_MARKS[todo.status]} {todo.content}" for todo in arguments.todos)
    done = sum(todo.status == "completed" for todo in arguments.todos)
    return ToolOutput(f"Saved: {done} of {len(arguments.todos)} done.", details={"todos": listed})

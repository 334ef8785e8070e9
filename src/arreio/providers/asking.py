"""A `Question` as a request, and its reply as an answer."""

import json
from contextlib import suppress

from arreio.core.messages import AssistantMessage, Message, UserMessage
from arreio.core.question import Question
from arreio.core.quirks import Quirks
from arreio.providers.wire import Request


def request_for(question: Question, skips_thinking: bool, quirks: Quirks) -> Request:
    messages: list[Message] = []
    for asked, answer in question.examples:
        # A schema makes the choice a JSON string, so the examples show it as one.
        messages += UserMessage(asked), AssistantMessage(json.dumps(answer) if question.choices else answer)
    messages.append(UserMessage(question.text))
    if question.start:
        messages.append(AssistantMessage(question.start))
    return Request(
        question.system,
        messages,
        schema={"enum": list(question.choices)} if question.choices else question.schema,
        temperature=question.temperature,
        max_tokens=question.max_tokens,
        skips_thinking=skips_thinking,
        fixed_messages=2 * len(question.examples),
        stop=question.stop,
        seed=question.seed,
        is_aside=True,
        quirks=quirks,
    )


def whole_answer(question: Question, written: str) -> str:
    """With its start, which some servers repeat and some do not."""
    if question.choices:
        with suppress(ValueError):
            return str(json.loads(written))
        return written.strip().strip('"')
    thinking, closed, rest = written.partition("</think>")
    if closed and thinking.lstrip().startswith("<think>"):
        written = rest.lstrip("\n")
    return written if written.startswith(question.start) else question.start + written

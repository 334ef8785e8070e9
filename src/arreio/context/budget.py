"""Estimating what a request holds. Estimates lean low; a server's own count wins where it is higher."""

from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec

from arreio.core.messages import AssistantMessage, Message, Section

CHARACTERS_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 5
TOKENS_PER_IMAGE = 1000


def estimate(text: str) -> int:
    return -(-len(text) // CHARACTERS_PER_TOKEN)


def own_text(message: Message) -> str:
    """Without the sections that travel with it."""
    if isinstance(message, AssistantMessage):
        calls = (each.name + msgspec.json.encode(each.arguments).decode() for each in message.calls)
        return "".join([message.thinking, message.text, *calls])
    return message.text if hasattr(message, "text") else message.output


def message_tokens(message: Message) -> int:
    tokens = estimate(own_text(message)) + TOKENS_PER_MESSAGE
    if isinstance(message, AssistantMessage):
        return tokens + 2 * TOKENS_PER_MESSAGE * len(message.calls)
    return tokens + TOKENS_PER_IMAGE * len(message.images) + section_tokens(message.kept)


class Tally:
    """The tokens in a history that mostly grows. Only what is new since the last total is estimated."""

    def __init__(self) -> None:
        self._counted: tuple[list[Message], int] = [], 0

    def total(self, messages: list[Message]) -> int:
        now, (counted, tokens) = messages.copy(), self._counted
        if now[: len(counted)] != counted:  # Quick, since lists compare by identity first.
            counted, tokens = [], 0
        tokens += sum(map(message_tokens, now[len(counted) :]))
        self._counted = now, tokens
        return tokens


def section_tokens(sections: Iterable[Section]) -> int:
    return sum(estimate(section.text) for section in sections)


def history_sections(messages: Sequence[Message]) -> list[Section]:
    """The history by source."""
    labels = {
        "user": "history: requests",
        "assistant": "history: replies",
        "tool_result": "history: tool results",
    }
    sections: list[Section] = []
    for message in messages:
        sections += [] if isinstance(message, AssistantMessage) else message.kept
        sections.append(Section(labels[str(message.__struct_config__.tag)], own_text(message)))
    return sections


def largest(sections: Iterable[Section]) -> str:
    tokens: Counter[str] = Counter()
    for section in sections:
        tokens[section.source] += estimate(section.text)
    return ", ".join(f"{source} (about {count} tokens)" for source, count in tokens.most_common(3))

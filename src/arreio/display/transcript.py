"""A conversation as a person had it: every turn that stands, also those since summarised."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from arreio.conversations.log import read_log
from arreio.conversations.records import Replayed, Rewound
from arreio.core.messages import AssistantMessage, Message, ToolResult, UserMessage
from arreio.display.safe import printable
from arreio.rewriting.blocks import fence_for


def transcript(log: Path) -> list[Message]:
    turns: list[list[Message]] = []
    dropped: list[list[Message]] = []
    for record in (line.record for line in read_log(log)[1]):
        if isinstance(record, UserMessage) and not (record.from_harness or record.is_steering):
            turns.append([record])
            dropped.clear()
        elif isinstance(record, Rewound) and turns:
            dropped.append(turns.pop())
        elif isinstance(record, Replayed) and dropped:
            turns.append(dropped.pop())
        elif turns and (
            isinstance(record, AssistantMessage | ToolResult)
            or (isinstance(record, UserMessage) and record.is_steering)
        ):
            turns[-1].append(record)
    return [message for turn in turns for message in turn]


def as_markdown(name: str, messages: Sequence[Message]) -> str:
    return printable("\n\n".join([f"# Conversation {name}", *_blocks(messages)]) + "\n")


def _blocks(messages: Sequence[Message]) -> Iterator[str]:
    for message in messages:
        if isinstance(message, UserMessage):
            yield from ("## You", message.text, "## Arreio")
        elif isinstance(message, ToolResult):
            yield _fenced(message.output)
        else:
            yield from filter(None, [message.text.strip()])
            for call in message.calls:
                yield _fenced(f"{call.name} {msgspec.json.encode(call.arguments).decode()}")


def _fenced(text: str) -> str:
    fence = fence_for(text)
    return f"{fence}\n{text}\n{fence}"

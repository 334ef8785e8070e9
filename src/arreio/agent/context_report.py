"""What the next request would hold, by source."""

from collections.abc import Sequence

from msgspec import Struct

from arreio.agent.actor import Actor
from arreio.context.budget import estimate, history_sections
from arreio.core.messages import Section


class SourceSize(Struct, frozen=True):
    """The tokens that one source takes."""

    source: str
    tokens: int


class ContextReport(Struct, frozen=True):
    """What `arreio context` shows."""

    model: str
    context_window: int
    total: int
    counted_by: str
    """`server` or `estimate`."""
    sources: list[SourceSize]
    advice: list[str]


def context_report(actor: Actor, opening: Sequence[Section]) -> ContextReport:
    history = history_sections(actor.conversation.messages)
    texts: dict[str, list[str]] = {}
    for section in (*actor.briefing.sections, *opening, *history):
        texts.setdefault(_grouped(section), []).append(section.text)
    joined = {source: "\n".join(parts) for source, parts in texts.items()}
    counts = actor.model.provider.count_tokens(list(joined.values()))
    sizes = [SourceSize(*pair) for pair in zip(joined, counts or map(estimate, joined.values()), strict=True)]
    largest = sorted(sizes, key=lambda size: -size.tokens)
    advice = [
        f"{size.source} ({size.tokens} tokens): {how}"
        for size in largest
        if (how := _how_to_save(size.source))
    ]
    total = sum(size.tokens for size in sizes)
    return ContextReport(
        actor.info.name, actor.info.window, total, "server" if counts else "estimate", sizes, advice[:3]
    )


def _grouped(section: Section) -> str:
    if section.source.startswith("tool mcp__"):
        return f"MCP {section.source.split('__')[1]}"
    return section.source


def _how_to_save(source: str) -> str:
    kind, _, name = source.partition(" ")
    if source.lower().endswith("memory.md"):
        return "move details into topic files"
    if source.lower().endswith(".md"):
        return "shorten it, or move parts into skills or rules with `paths`"
    if kind == "tool" and name in ("Agent", "TodoWrite", "WebFetch", "Grep", "Glob"):
        return f"if you do not need it, --deny {name}"
    remedies = {
        "history:": "/compact, or start a new conversation",
        "MCP": "deny the tools that you do not use, or remove the server",
        "skills": "set disable-model-invocation on those that you only run by name",
    }
    return remedies.get(kind, "")

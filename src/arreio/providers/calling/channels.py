"""Replies whose thinking and answer stand between a family's own marks, when the server leaves those in."""

import re

_THINKING = (
    (r"(?:<\|start\|> ?assistant)?<\|channel\|> ?analysis ?<\|message\|>", r"<\|end\|>"),  # Harmony
    (r"<\|channel>thought\n", r"<channel\|>"),  # Gemma 4
    (r"(?:<\|start\|>assistant)? ?to=self<\|message\|>", r"<\|eom\|>"),  # Muse
    (r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    (r"<(?:seed:|mm:|ifm\|)think\w*>", r"</(?:seed:|mm:|ifm\|)think\w*>"),
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Command
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    (r"<\|open\|>think<\|sep\|>", r"<\|close\|>think<\|sep\|>"),  # Kimi K3
    (r"<\|think(?::start)?\|>", r"<\|(?:think:)?end\|>"),  # Solar
    (r"(?:<\|message_model\|>)?<\|content_thinking\|>", r"<\|end_message\|>"),  # Inkling
    (r"<\|plamo:begin_think:plamo\|>", r"<\|plamo:end_think:plamo\|>"),
)
_ANSWER = (
    r"(?:<\|start\|> ?assistant)?(?:<\|channel\|> ?(?:final|commentary)| ?to=user) ?<\|message\|>"
    r"|<\|START_(?:RESPONSE|TEXT)\|>|<\|open\|>response<\|sep\|>|<\|begin\|>assistant(?:<\|content\|>)?"
    r"|(?:<\|message_model\|>)?<\|content_text\|>|>>>all\n"
)
_ANSWER_END = r"<\|(?:end|return|eot|END_RESPONSE|END_TEXT|end_message)\|>|<\|close\|>response<\|sep\|>"


def split_channels(text: str) -> tuple[str, str]:
    """The thinking, and the rest without its marks. Only a mark that opens the reply counts."""
    thinking, rest = "", text.lstrip()
    if not rest.startswith(("<", "[THINK]", "to=", ">>>")):
        return "", text
    for opening, closing in _THINKING:
        if begun := re.match(opening, rest):
            thinking, *after = re.split(closing, rest[begun.end() :], maxsplit=1)
            rest = "".join(after).lstrip()
            break
    if begun := re.match(_ANSWER, rest):
        rest = "\n".join(re.split(_ANSWER_END, rest[begun.end() :], maxsplit=1)).strip()
    return (thinking.strip(), rest) if rest != text.lstrip() else ("", text)

"""What a server's refusal teaches about every later request."""

import re

from msgspec.structs import replace

from arreio.core.patterns import lazy_pattern
from arreio.core.quirks import Quirks
from arreio.providers.faults import Refused

_DISPENSABLE = (
    *("temperature", "top_p", "top_k", "min_p", "seed", "random_seed", "stop", "stream_options"),
    *("presence_penalty", "frequency_penalty", "repeat_penalty", "repetition_penalty", "cache_control"),
    *("reasoning.summary", "reasoning.effort", "reasoning", "reasoning_effort", "include"),
    *("thinking.display", "thinking", "output_config", "think", "chat_template_kwargs"),
    *("thinking_token_budget", "thinking_budget_tokens", "reasoning_budget_tokens"),
)
"""A request means the same without any of these. `store` is not among them."""
_OBJECTION = lazy_pattern(
    r"(?i)unsupported|support|unknown|unrecogni[sz]ed|extra[ _]|not (permitted|allowed|enabled)|deprecated"
    r"|may only|mandatory|cannot|invalid (value|argument)|must be|should be|unexpected"
)
_OTHER_NAMES = {"output_config": "effort", "include": "encrypted content", "think": "thinking"}


def lesson(refusal: Refused, quirks: Quirks) -> tuple[Quirks, str] | None:
    """Quirks that avoid it, and what changes, in words. There are only so many."""

    def says(pattern: str) -> bool:
        return re.search(pattern, refusal.wording, re.IGNORECASE) is not None

    if says(r"missing.{0,30}thought.?signature") and not quirks.needs_signed_calls:
        return replace(quirks, needs_signed_calls=True), "Marking the calls that have no signature."
    if says(r"reasoning_content.{0,80}(must be|is missing|required)|missing.{0,20}reasoning_content"):
        if quirks.takes_thinking != "always":
            return replace(quirks, takes_thinking="always"), "Sending reasoning_content with every reply."
        return None
    is_in_a_message = says(r"messages\W|reasoning_content")
    if is_in_a_message and says("reasoning") and _OBJECTION.search(refusal.wording):
        if quirks.takes_thinking != "never":
            return replace(quirks, takes_thinking="never"), "Keeping the model's thinking out of the history."
        return None
    if "max_tokens" in refusal.fields and says("max_completion_tokens") and says("unsupported|not supported"):
        renames = quirks.renames | {"max_tokens": "max_completion_tokens"}
        return (replace(quirks, renames=renames), "Using that name.") if renames != quirks.renames else None
    if refusal.subject or not _OBJECTION.search(refusal.wording):
        return None
    for field in (each for each in _DISPENSABLE if each in refusal.fields and each not in quirks.refuses):
        spelling = re.sub("[._]", r"[._ ]?", field).replace("summary", "summar(y|ies)")
        if says(rf"(?<![a-z_])({spelling}|{_OTHER_NAMES.get(field, spelling)})(?![a-z_])"):
            return replace(quirks, refuses=(*quirks.refuses, field)), f"Leaving {field} out."
    return None

"""Sorting a server's errors by what should happen next."""

import re
from collections.abc import Mapping

import msgspec

from arreio.core.errors import ArreioError, ContextOverflow, GarbledCall
from arreio.core.text import shorten


class Transient(ArreioError):
    """The same request may well succeed later."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Unreachable(Transient):
    """Nothing answers at the address."""


class ToolsUnsupported(ArreioError):
    """The server refuses native tool calling for this model."""


class SchemaUnsupported(ArreioError):
    """The server cannot turn the reply's JSON Schema into a grammar."""


# Servers agree on no error codes, so their wording is all there is to go by.
_OVERFLOW = (
    r"exceed_context_size|context_length_exceeded|maximum context length|prompt is too long"
    r"|no user query found|(exceed|overflow|greater than|longer than)[^.]{0,60}context"
    r"|context[^.]{0,60}(exceed|overflow)|input is too large"
)
_GARBLED = r"xml syntax error|(error parsing|failed to parse) (tool|input)|^(unexpected )?eof$"
_NO_TOOLS = r"does not support tools|tool choice requires|requires --jinja|no endpoints.{0,30}tool use"
_BAD_SCHEMA = r"json.schema|response_format|(parse|initialize|compile) grammar|grammar (error|is invalid)"
_OUT_OF_CREDIT = r"insufficient_quota|spend(ing)?[ _](cap|limit)|usage limits?|credit balance"
_FINAL_IN_STREAM = r"invalid_request|authentication|permission_error|not_found"


def classify(address: str, status: int, body: object, headers: Mapping[str, str]) -> ArreioError:
    """The exception for an error body. A `status` of 200 means that it came inside a stream."""
    message = _message(body)
    everything = f"{message}\n{msgspec.json.encode(body)[:4000].decode(errors='replace')}"

    def says(pattern: str) -> bool:
        return re.search(pattern, everything, re.IGNORECASE | re.MULTILINE) is not None

    answered = f"{address} answered {'with an error' if status == 200 else status}: {message.rstrip('.')}."
    if status == 413 or (says(_OVERFLOW) and status != 429 and not says("context deadline")):
        return ContextOverflow(f"The request does not fit the model's window ({message}).")
    if says(_NO_TOOLS):
        return ToolsUnsupported(f"{answered} Use --tool-mode grammar or text.")
    if says(_BAD_SCHEMA) and status in (400, 422, 500):
        return SchemaUnsupported(f"{answered} Use a simpler schema, or another --tool-mode.")
    if says(_GARBLED) and status != 400:
        return GarbledCall(message)
    if status in (401, 403):
        return ArreioError(f"{answered} Check the key in OPENAI_API_KEY or ANTHROPIC_API_KEY.")
    retry_after = _retry_after(headers)
    if says(_OUT_OF_CREDIT) and retry_after is None:
        return ArreioError(f"{answered} Check the account's credit and limits.")
    if status in (408, 409, 429) or status >= 500 or (status == 200 and not says(_FINAL_IN_STREAM)):
        return Transient(answered, retry_after)
    return ArreioError(f"{answered} Check --model and --base-url.")


def _message(body: object) -> str:
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    return shorten(str(body), 300) or "no explanation"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, seconds_per_unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * seconds_per_unit
    if "retry-after" in headers:
        import time
        from email.utils import mktime_tz, parsedate_tz

        if date := parsedate_tz(headers["retry-after"]):
            return max(0.0, mktime_tz(date) - time.time())
    return None

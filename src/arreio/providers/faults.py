"""Sorting a server's errors by what should happen next."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgspec

from arreio.core.errors import ArreioError, ContextOverflow, GarbledCall
from arreio.core.text import shorten


class Transient(ArreioError):
    """The same request may well succeed later."""

    def __init__(self, message: str, retry_after: float | None = None, status: int = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


class Unreachable(Transient):
    """Nothing answers at the address."""


class Loading(ArreioError):
    """The server will answer once its model is in memory."""


class Unauthorised(ArreioError):
    """The key is missing, wrong or too old."""


class NoSuchModel(ArreioError):
    """The server lists its models, and this is not one of them."""


class NoSuchRoute(ArreioError):
    """The server does not speak this protocol."""


class NeedsResponses(ArreioError):
    """The model takes this request only through the Responses API."""


class Refused(ArreioError):
    """The server objects to something in the request, which may be dispensable."""

    def __init__(self, summary: str, remedy: str, wording: str, subject: str = "") -> None:
        super().__init__(f"{summary} {remedy}")
        self.summary = summary
        self.wording = wording
        """All that the server said."""
        self.subject = subject
        """The part of the history that its words point to, if any."""
        self.fields: Sequence[str] = ()
        """Those of the request."""


class ToolsUnsupported(ArreioError):
    """The server refuses native tool calling for this model."""


class SchemaUnsupported(ArreioError):
    """The server cannot turn the reply's JSON Schema into a grammar."""


# Servers agree on no error codes, so their wording is all there is to go by.
_OVERFLOW = (
    r"exceed_context_size|context_length_exceeded|no user query found|request_too_large"
    r"|(exceed|overflow|greater than|longer than|larger than)[^.]{0,60}context"
    r"|context[^.]{0,60}(exceed|overflow)|configured context size|range of input length"
    r"|max(imum)? (allowed )?(context|prompt|model|input) length|max_model_len"
    r"|(prompt|input|request|messages?|conversation) (is |are |was )?too (long|large)"
    r"|(token count|input tokens|prompt tokens|(prompt|input) length)[^.]{0,60}exceed"
    r"|exceeds?(ed)? (the )?(model.s |model )?(max(imum)? )?(token limit|number of tokens)"
    r"|reduce the length of the (messages|prompt)|too large for model with|too many (input |total )?tokens"
    r"|token limit exceeded"
)
_RATE_LIMIT = r"rate.?limit|throttl|per (minute|hour|day)|context deadline"
_GARBLED = (
    r"xml syntax error|(error parsing|failed to parse) (tool|input)|^(unexpected )?eof$"
    r"|does not match the expected[^.]{0,40}format|tool_use_failed|malformed_function_call"
)
_LOADING = r"loading (the )?model|model is (still |currently )?loading|model_loading"
_NEEDS_RESPONSES = r"v1/responses|responses (api|endpoint)"
_NO_TOOLS = r"does not support tools|tool choice requires|requires --jinja|no endpoints.{0,30}tool use"
_BAD_SCHEMA = r"json.schema|response_format|(parse|initialize|compile) grammar|grammar (error|is invalid)"
_OUT_OF_CREDIT = (
    r"insufficient[ _](quota|credits?|balance)|spend(ing)?[ _](cap|limit)|usage limits?|credit balance"
)
_FINAL_IN_STREAM = r"authentication|permission_error|not_found"
_SUBJECTS = {
    "images": r"\bimages?\b|image_url|multi.?modal|\bvision\b|mmproj",
    "reasoning": (
        r"signature|encrypted.content\b.{0,60}(verif|decrypt|pars)|invalid_encrypted|reasoning_details"
        r"|thinking.{0,30}block|\brs_\w+|type .reasoning."
    ),
    "roles": r"must alternate|(unexpected|expected last) role|role.{0,30}after|tool call ids? (was|should)",
}


def classify(
    address: str, status: int, body: object, headers: Mapping[str, str], key_remedy: str = ""
) -> ArreioError:
    """The exception for an error body. A `status` of 200 means that it came inside a stream."""
    message = _message(body)
    everything = f"{message}\n{msgspec.json.encode(body)[:4000].decode(errors='replace')}"

    def says(pattern: str) -> bool:
        return re.search(pattern, everything, re.IGNORECASE | re.MULTILINE) is not None

    answered = f"{address} answered {'with an error' if status == 200 else status}: {message.rstrip('.')}."
    if status == 503 and says(_LOADING):
        return Loading(f"{address} is still loading its model.")
    if status == 413 or (says(_OVERFLOW) and status != 429 and not says(_RATE_LIMIT)):
        return ContextOverflow(f"The request does not fit the model's window ({message}).")
    if status in (400, 404) and says(_NEEDS_RESPONSES) and says("support|use |only"):
        return NeedsResponses(f"{answered} Use --provider responses.")
    if says(_NO_TOOLS):
        return ToolsUnsupported(f"{answered} Use --tool-mode grammar or text.")
    if says(_BAD_SCHEMA) and status in (400, 422, 500):
        return SchemaUnsupported(f"{answered} Use a simpler schema, or another --tool-mode.")
    if says(_GARBLED) and (status != 400 or says("tool_use_failed|output that does not match")):
        return GarbledCall(message)
    if status in (401, 403) or (status == 400 and says("api.key (not valid|expired)|incorrect api.key")):
        return Unauthorised(f"{answered} {key_remedy}".strip())
    retry_after = _retry_after(headers)
    if (status == 402 or says(_OUT_OF_CREDIT)) and retry_after is None:
        return ArreioError(f"{answered} Check the account's credit and limits.")
    remedy = "Check --model and --base-url."
    subject = next((name for name, pattern in _SUBJECTS.items() if says(pattern)), "")
    is_invalid = status in (400, 415, 422) or (status == 200 and says(r'invalid_request|"code":400'))
    if is_invalid or (subject and status in (200, 404, 500)):
        return Refused(answered, remedy, everything, subject)
    if status in (404, 405, 501):
        return NoSuchRoute(f"{answered} {remedy}")
    if status in (408, 409, 429) or status >= 500 or (status == 200 and not says(_FINAL_IN_STREAM)):
        return Transient(answered, retry_after, status)
    return ArreioError(f"{answered} {remedy}")


def _message(body: object) -> str:
    """With the cause, where a relay such as OpenRouter passes on another provider's."""
    cause = None
    for _ in range(10):
        if isinstance(body, list) and body and isinstance(body[0], dict) and "error" in body[0]:
            body = body[0]
        if not isinstance(body, dict):
            break
        if isinstance(metadata := body.get("metadata"), dict):
            cause = metadata.get("raw")
        if not (inner := body.get("error") or body.get("message") or body.get("detail")):
            break
        body = inner
    if isinstance(cause, str):
        with suppress(msgspec.DecodeError, RecursionError):
            cause = msgspec.json.decode(cause)
    said = shorten(str(body), 300) or "no explanation"
    return f"{said.rstrip('.')}: {_message(cause)}" if cause else said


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

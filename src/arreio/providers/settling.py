"""What is finally known of a model: the server's report, with its preset and the user's choices."""

import msgspec
from msgspec.structs import replace

from arreio.core.events import Emit, Notice
from arreio.core.messages import JsonObject
from arreio.core.model import ModelInfo
from arreio.core.quirks import Quirks
from arreio.providers.fields import merged
from arreio.providers.wire import ModelOptions


def settled(
    reported: ModelInfo, address: str, described: JsonObject, options: ModelOptions, emit: Emit
) -> ModelInfo:
    """A reported window of 0 means that the server does not say."""
    quirks = msgspec.convert(described, Quirks)
    nulls = {key: None for key, value in options.body.items() if value is None}
    refuses = tuple(each for each in quirks.refuses if each not in options.body)
    quirks = replace(quirks, body=merged(quirks.body, options.body) | nulls, refuses=refuses)
    real_window = reported.window or quirks.window
    windows = [size for size in (options.context_window, real_window) if size]
    window = min(windows, default=quirks.assumed_window)
    if not windows:
        emit(Notice(f"The server reports no window. Assuming {window} tokens; set --context-window."))
    elif window < (options.context_window or 0):
        emit(Notice(f"The server's window is {window} tokens, so --context-window cannot be larger."))
    visions = (options.vision, quirks.vision, reported.vision)
    return replace(
        reported,
        window=window,
        real_window=real_window,
        vision=next(each for each in visions if each is not None),
        address=address,
        quirks=quirks,
    )

"""One small question for the model, asked apart from the conversation. It is stored: only add to it."""

from msgspec import Struct

from arreio.core.messages import JsonObject


class Question(Struct, frozen=True, omit_defaults=True):
    """It carries all that the model needs, so the answer does not depend on the history."""

    system: str
    text: str
    examples: tuple[tuple[str, str], ...] = ()
    """Questions with their answers. Like `system`, they never vary, so the server reads them once."""
    choices: tuple[str, ...] = ()
    """If there are any, the answer is one of them."""
    start: str = ""
    """The answer is begun for the model, where the server allows it. It must not end in a newline."""
    stop: tuple[str, ...] = ()
    max_tokens: int = 200
    temperature: float = 0
    seed: int | None = None
    schema: JsonObject | None = None
    """If there is one, the answer is JSON that fits it."""

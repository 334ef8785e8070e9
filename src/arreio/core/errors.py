"""Expected failures, and the exit codes that every command shares."""

EXIT_OK = 0
EXIT_ERROR = 2
EXIT_DECIDE = 10
EXIT_INTERRUPTED = 130


class ArreioError(Exception):
    """A failure that the user can mend. The message gives the cause and the remedy."""


class ToolError(Exception):
    """Raised by a tool to fail one call. The model reads the message, so name the way forward."""


class Interrupted(Exception):
    """The user stopped the run."""


class ContextOverflow(ArreioError):
    """The request does not fit the model's window. Sending it again unchanged cannot help."""


class Runaway(ArreioError):
    """The model wrote on and on, so its reply was stopped and thrown away."""


class Overthinking(Runaway):
    """Its thinking passed the cap."""


class GarbledCall(ArreioError):
    """The server could not parse the model's tool call, and kept the text to itself."""

"""How a model is spoken to and helped. The defaults suit a capable model, and cost it nothing.

The values are data: see config/profiles.json. A profile is stored with each conversation, so only add to it.
"""

from typing import Annotated

from msgspec import Meta, Struct

CAN_RETRY = "can_retry"
"""In a result's details: it failed in a way that another try may mend. A refusal is no such thing."""

Size = Annotated[int, Meta(ge=0, le=100_000)]


class Example(Struct, frozen=True, forbid_unknown_fields=True):
    """A worked exchange, shown before the conversation."""

    prompt: str
    steps: tuple[tuple[str, str], ...]
    """Each a command and its result."""
    answer: str


class Profile(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, rename="camel"):
    """The prompt, the tools and the aids that suit a kind of model."""

    system: str = ""
    """In place of the usual system prompt."""
    unlisted: tuple[str, ...] = ()
    """Tools that are left out of the request. They still work when called."""
    saves_notes: bool = True
    listing_characters: Size = 0
    """Above 0, a listing that goes into subfolders replaces the folder, date and git lines."""
    preview_characters: Size = 0
    """Of each file that the prompt names, and of each file that a command changes."""
    explains_errors: bool = False
    checks_syntax: bool = False
    checks_names: bool = False
    checks_deletions: bool = False
    keeps_parsing: bool = True
    shows_diagnostics: bool = True
    """The errors that a language server sees after a change."""
    asks_for_results: bool = False
    leads: bool = False
    """The harness drives the turn where it can, and asks the model small questions."""
    reviews_builds: bool = True
    thinks: bool = True
    """If not, thinking is turned off where the server can, unless the user chose."""
    # The rest apply in grammar mode.
    examples: tuple[Example, ...] = ()
    acts_first: bool = False
    """The first reply to a request must be a call."""
    retries: Annotated[int, Meta(ge=0, le=10)] = 0
    """So many failed steps in a row must be followed by another call."""
    short_commands: bool = False
    """Bash is called as `{"command": …}`."""
    max_reply_tokens: Size = 0

"""Which characters of a document are prose.

The result is a mask as long as the document, so that an offset means the same in both.
Each format's parser loads when a file needs it.
"""

import re
from typing import Literal

from arreio.accents.prose import markdown
from arreio.accents.prose.marks import BREAK

Format = Literal["markdown", "text", "mdx", "rst", "gettext", "json"]
LOCALE_FORMATS = ("gettext", "json")


def mask(text: str, form: Format = "markdown") -> str:
    """Raises `Malformed` or `PassedOver` for a file that cannot be read as its format."""
    # The parsers know neither a BOM nor a lone CR. Both stand-ins keep the length.
    start = int(text.startswith("\ufeff"))
    return BREAK * start + _mask(re.sub("\r(?!\n)", "\n", text[start:]), form)


def _mask(source: str, form: Format) -> str:
    if form == "mdx":
        from arreio.accents.prose import mdx

        return mdx.mask(source)
    if form == "rst":
        from arreio.accents.prose import rst

        return rst.mask(source)
    if form in LOCALE_FORMATS:
        from arreio.accents.prose import locales

        return locales.mask_json(source) if form == "json" else locales.mask_gettext(source)
    return markdown.mask(source, indent_is_code=form != "text")

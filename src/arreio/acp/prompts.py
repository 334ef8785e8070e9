"""What the editor sends as a prompt: text, links to files, files' contents and images."""

import base64
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from arreio.api import Prompt
from arreio.core.errors import ArreioError, ToolError
from arreio.core.images import fitted
from arreio.core.messages import Image, Section
from arreio.core.text import well_formed


def prompt_from(blocks: Sequence[Any]) -> Prompt:
    typed, words, files, sections, images = [], [], [], [], []
    for block in blocks:
        resource = getattr(block, "resource", block)
        if block.type == "text":
            typed.append(block.text)
            words.append(block.text)
        elif block.type == "resource_link":
            words.append(_name(block.uri))
            files += [_name(block.uri)] if block.uri.startswith("file:") else []
        elif hasattr(resource, "text"):
            name = _name(resource.uri)
            words.append(name)
            sections.append(Section(f"file {name}", well_formed(f"{name}:\n{resource.text}")))
        elif (resource.mime_type or "").startswith("image/"):
            images.append(
                _image(resource.mime_type, getattr(resource, "data", None) or getattr(resource, "blob", ""))
            )
        else:
            raise ArreioError(
                f"Only text and images can be attached, not {resource.mime_type or 'binary data'}."
            )
    text = ""
    for each in words:
        text += each if not text or text[-1].isspace() or each[:1].isspace() else f" {each}"
    return Prompt(
        text or ("See the image." if images else ""),
        " ".join(typed),
        files=files,
        attached=sections,
        images=images,
    )


def _name(uri: str) -> str:
    return well_formed(unquote(urlsplit(uri).path) if uri.startswith("file:") else uri)


def _image(media_type: str, encoded: str) -> Image:
    try:
        return fitted("The image", media_type, base64.b64decode(encoded, validate=True))[0]
    except (ValueError, ToolError) as error:
        raise ArreioError(f"The image cannot be used: {error}") from error

"""Pictures of a size that every provider takes."""

import base64
import io
import warnings
from typing import TYPE_CHECKING

from arreio.core.errors import ToolError
from arreio.core.messages import Image
from arreio.core.text import byte_size

if TYPE_CHECKING:
    import PIL.Image

MAX_SIDE = 2000
"""Anthropic's limit, once a request holds more than 20 images."""
MAX_BYTES = 3_750_000
"""5 MB in base64, the lowest limit among the hosted APIs."""
MAX_PIXELS = 120_000_000


def fitted(name: str, media_type: str, content: bytes) -> tuple[Image, str]:
    """The image, and a note if it was made smaller. What cannot be decoded is left for the server."""
    import PIL.Image

    note = ""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            PIL.Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "GIF", "WEBP")) as picture,
        ):
            width, height = picture.size
            if width * height > MAX_PIXELS:
                raise PIL.Image.DecompressionBombError
            media_type = PIL.Image.MIME.get(picture.format or "", media_type).replace("mpo", "jpeg")
            if max(width, height) > MAX_SIDE or len(content) > MAX_BYTES:
                media_type, content, size = _smaller(picture)
                note = f" (scaled from {width}x{height} to {size[0]}x{size[1]})"
    except PIL.Image.DecompressionBombError as error:
        raise ToolError(f"{name} has over {MAX_PIXELS // 10**6} megapixels. Read a smaller copy.") from error
    except (OSError, ValueError, SyntaxError):
        pass
    if len(content) > MAX_BYTES:
        raise ToolError(f"{name} is over {byte_size(MAX_BYTES)}. Read a smaller copy.")
    return Image(media_type, base64.b64encode(content).decode()), note


def _smaller(picture: "PIL.Image.Image") -> tuple[str, bytes, tuple[int, int]]:
    from PIL import ImageOps

    is_a_photo = picture.format in ("JPEG", "MPO")
    picture.draft(None, (MAX_SIDE, MAX_SIDE))
    picture = ImageOps.exif_transpose(picture).convert("RGBA" if picture.has_transparency_data else "RGB")
    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    saved = io.BytesIO()
    if not is_a_photo:
        picture.save(saved, "PNG")
        if saved.tell() <= MAX_BYTES:
            return "image/png", saved.getvalue(), picture.size
    saved = io.BytesIO()
    picture.convert("RGB").save(saved, "JPEG", quality=85)
    return "image/jpeg", saved.getvalue(), picture.size

"""Two of `hashlib`'s functions without loading OpenSSL, which would add a tenth to a run's memory."""

import sys
from typing import TYPE_CHECKING

__all__ = ["blake2b", "sha256"]

if TYPE_CHECKING:
    from hashlib import blake2b, sha256
else:
    try:
        from _blake2 import blake2b

        sha256 = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
    except ImportError:  # Some distributions build Python without them.
        from hashlib import blake2b, sha256

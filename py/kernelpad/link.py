"""Makes share links, which `web/src/link.ts` opens. The format is in docs/links.md."""

import base64
import json
import zlib
from urllib.parse import urldefrag

from kernelpad.ir.limits import MAX_LINK_BYTES


def make_link(source: str, base: str, **fields: object) -> str:
    """A link to `source` and its `fields` in the page at `base`. Raises ValueError if too long."""
    shared = json.dumps({"source": source, **fields}, ensure_ascii=False, separators=(",", ":"))
    # UTF-8 has no lone surrogates; written with a backslash they are JSON's own escapes.
    encoded = shared.encode("utf-8", "backslashreplace")
    if len(encoded) > MAX_LINK_BYTES:
        raise ValueError(
            f"A link has a limit of {MAX_LINK_BYTES >> 20} MB. Share the file instead."
        )
    deflated = zlib.compress(encoded, level=9, wbits=-zlib.MAX_WBITS)
    return f"{urldefrag(base).url}#v1.{base64.urlsafe_b64encode(deflated).decode().rstrip('=')}"

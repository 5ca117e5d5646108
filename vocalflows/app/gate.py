"""Narrows Gradio's routes to what this app needs."""

import re
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

# Gradio's file routes serve a cache that all apps of the machine share, a folder of the working directory
# and other sites' files, and its uploads pile up. The pages have routes of their own instead.
_UNUSED = re.compile(r"/gradio_api/(file[=/]|proxy=|upload|process_recording|deep_link)")


@dataclass(frozen=True)
class Gate:
    """ASGI middleware that closes Gradio's file routes and bounds the size of every request."""

    app: ASGIApp
    most_bytes: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send)

    def _refusal(self, path: str, headers: Headers) -> Response | None:
        if _UNUSED.search(path):
            return PlainTextResponse("Not Found", 404)
        if "transfer-encoding" in headers:
            return PlainTextResponse("A request must state its length.", 411)
        if int(headers.get("content-length", 0)) > self.most_bytes:
            return PlainTextResponse(f"The limit is {self.most_bytes:,} bytes.", 413)
        return None

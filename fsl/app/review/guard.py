"""Access control: the server only answers its own page, in a browser that has the token."""

import json
import secrets
from collections.abc import Awaitable, Callable
from typing import Any

from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def as_json(content: Any, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")


def guards(token: str) -> list[Middleware]:
    async def guard(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
        # Block requests from other sites. Their images send no Origin, and their forms cannot send JSON.
        headers, own = request.headers, f"http://{request.headers['host']}"
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and request.url.path != "/"
        if foreign or headers.get("origin", own) != own:
            return as_json({"error": "Only the review's own page may send requests."}, 403)
        cookie = f"fsl-review-{request.url.port}"  # A browser shares cookies between ports.
        offered = request.query_params.get("token") or request.cookies.get(cookie, "")
        if not secrets.compare_digest(offered.encode(errors="replace"), token.encode()):
            return as_json({"error": "Open the whole address that fsl.review printed, with its token."}, 403)
        if request.method == "POST" and headers.get("content-type", "").partition(";")[0] != "application/json":
            return as_json({"error": "Send JSON."}, 415)
        response = await respond(request)
        if "token" in request.query_params:
            response.set_cookie(cookie, token, httponly=True, samesite="strict")
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"], www_redirect=False)
    return [hosts, Middleware(BaseHTTPMiddleware, dispatch=guard)]

"""Only the page that was launched may use the server: not another site, nor another user."""

import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class AccessGuard:
    """Middleware that requires a secret token as the first part of every path.

    A cookie would not do, because it would be sent to every port of this machine. A browser is
    started with the `ticket`, which redirects to the token once, because other users can read a
    command line.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app, self.token = app, secrets.token_urlsafe(24)
        self.ticket: str | None = secrets.token_urlsafe(24)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "http":
            app = self._answer(scope) or self._app
            await app(scope | {"root_path": f"/{self.token}"}, receive, send_marked)  # type: ignore[operator]

    def _answer(self, scope: Scope) -> Response | None:
        """A refusal or a redirect, or None if the request may go on."""
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _is_loopback(host) or headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("The workbench answers only its own page.", 403)
        key, slash, _ = scope["path"].removeprefix("/").partition("/")
        if self.ticket and _matches(key, self.ticket):
            self.ticket = None
        elif not _matches(key, self.token):
            return PlainTextResponse(
                "This address has no valid token. Use the one that `skewtree workbench` printed "
                "when it last started.",
                403,
            )
        elif slash:
            return None
        return RedirectResponse(f"/{self.token}/", 303)


def _is_loopback(host: str) -> bool:
    """On any port, so that an SSH tunnel works."""
    try:
        return "@" not in host and urlsplit(f"//{host}").hostname in _LOOPBACK
    except ValueError:
        return False


def _matches(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())

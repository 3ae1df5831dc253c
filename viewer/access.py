"""Who may have the all-seeing view. No I/O.

``Host`` is checked so that a stranger's domain cannot be pointed at this port, and ``Origin`` so
that a stranger's page cannot use an operator's browser. Wherever more than this machine can reach
the viewer, there is also a token.
"""

import hmac
import ipaddress
import re
import secrets
from collections.abc import Collection
from urllib.parse import urlsplit

from ..errors import InputError
from ..server.auth.guessable import check_secret
from ..server.service import is_loopback

DEFAULT_PORT = 13_580
_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{16,256}")
_HOST_NAME = re.compile(r"[A-Za-z0-9_.-]{1,253}")
_EVERY_INTERFACE = ("", "0.0.0.0", "::")


def check_access(token: str | None, names: Collection[str]) -> None:
    """Raise InputError for a token that is weak or cannot go in an address, or for a bad name."""
    if token is not None and not _TOKEN.fullmatch(token):
        raise InputError("token must be 16 to 256 letters, digits and signs among . _ ~ + / = -")
    if token is not None:
        check_secret("token", token, "give random characters")
    if not all(map(_HOST_NAME.fullmatch, names)):
        raise InputError("names must be host names such as ops.example.com, with no scheme or port")


def _host_name(authority: str) -> str:
    try:
        parts = urlsplit(f"//{authority}")
    except ValueError:
        return ""
    return parts.hostname or "" if parts.netloc == authority and "@" not in authority else ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


class Access:
    """For a viewer that listens on ``host``, and is also reached under some host ``names``.

    A ``proxied`` one needs a token even on loopback, since a proxy brings strangers there.
    Where a token is needed and none is given, one is made up, and ``url`` holds it.
    """

    def __init__(
        self,
        host: str = "127.0.0.1",
        token: str | None = None,
        names: Collection[str] = (),
        *,
        proxied: bool = False,
    ) -> None:
        check_access(token, names)
        self.host = host
        self._names = {name.lower() for name in names}
        self._exposed = proxied or bool(names) or not is_loopback(host)
        self._made_up = self._exposed and token is None
        self._token = secrets.token_urlsafe(24) if self._made_up else token

    def url(self, port: int, start: str = "", *, tls: bool = False) -> str:
        """The page's address. ``start`` is further ``key=value`` pairs for its fragment."""
        host = "127.0.0.1" if self.host in _EVERY_INTERFACE else self.host
        fragment = "&".join(filter(None, [f"token={self._token}" * self._made_up, start]))
        authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        return f"{'https' if tls else 'http'}://{authority}/" + (f"#{fragment}" if fragment else "")

    def knows_host(self, host: str) -> bool:
        """Whether a ``Host`` header names this viewer. An address cannot be rebound."""
        name = _host_name(host)
        if is_loopback(name) or name in self._names:
            return True
        return self._exposed and bool(name) and (_is_address(name) or name == self.host.lower())

    def knows_origin(self, origin: str | None, host: str) -> bool:
        """Whether a request comes from the viewer's own page, or from no page at all."""
        return origin is None or origin.lower() in (
            f"{scheme}://{host.lower()}" for scheme in ("http", "https")
        )

    def knows_token(self, token: str) -> bool:
        given = token.encode(errors="replace")
        return self._token is None or hmac.compare_digest(given, self._token.encode())

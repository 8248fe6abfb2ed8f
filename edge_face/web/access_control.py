"""Who may use the server: this machine, or anyone with the token; and never another site."""

import hmac
import ipaddress
import secrets
import socket
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from flask import Flask, Response, redirect, request
from werkzeug.exceptions import Forbidden, Unauthorized
from werkzeug.wrappers import Response as BaseResponse

from ..files import write_atomically
from ..paths import get_data_directory

TOKEN_COOKIE = "edge_face_token"
COOKIE_MAX_AGE_SECONDS = 365 * 86400
MIN_TOKEN_LENGTH = 16
LOCAL_DOMAINS = "local", "lan", "home", "home.arpa", "internal", "localdomain", "fritz.box"
"""The domains that mDNS and home routers append to a device's host name."""
PROXY_HEADERS = "Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP"
STATIC_CACHE_CONTROL = "private, max-age=31536000, immutable"
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class HostNotAllowed(Forbidden):
    error_code = "host_not_allowed"
    description = (
        "Use the device's address or host name. To use another name or a reverse proxy, add the "
        "name to the setting web_hosts."
    )


class OriginNotAllowed(Forbidden):
    error_code = "origin_not_allowed"
    description = (
        "Other sites may not use this server. Behind a reverse proxy, add the proxy's name, with "
        "any port, to the setting web_hosts."
    )


def _parse_ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _get_host_name(authority: str) -> str:
    try:
        return (urlsplit(f"//{authority}").hostname or "").removesuffix(".")
    except ValueError:
        return ""


def _list_origins(authorities: tuple[str, ...]) -> list[str]:
    return [f"{scheme}://{authority}" for scheme in ("http", "https") for authority in authorities]


def is_loopback(host: str) -> bool:
    address = _parse_ip_address(host)
    return address.is_loopback if address else host == "localhost"


def load_token() -> str:
    """The token is created once, so that a phone's bookmark outlives a restart."""
    path = get_data_directory() / "web-token"
    if not path.is_file() or len(path.read_text().strip()) < MIN_TOKEN_LENGTH:
        with write_atomically(path, 0o600) as temporary_path:
            temporary_path.write_text(secrets.token_urlsafe(24))
    return path.read_text().strip()


@dataclass(frozen=True)
class AccessPolicy:
    bound_host: str = "127.0.0.1"
    allowed_hosts: tuple[str, ...] = ()
    """Further names of this server, each with an optional port."""
    token: str | None = field(default=None, repr=False)

    @classmethod
    def create(cls, bound_host: str, allowed_hosts: tuple[str, ...] = ()) -> "AccessPolicy":
        """A reverse proxy connects from loopback for anyone, so `allowed_hosts` needs the token."""
        is_private = is_loopback(bound_host) and not allowed_hosts
        return cls(bound_host, allowed_hosts, None if is_private else load_token())

    def protect(self, app: Flask) -> None:
        app.extensions["access_policy"] = self
        app.before_request(self._check_request)
        app.after_request(_add_security_headers)

    def is_allowed_url(self, url: str) -> bool:
        """Whether `url` is on one of `allowed_hosts`."""
        return url.startswith(tuple(f"{origin}/" for origin in _list_origins(self.allowed_hosts)))

    def _is_host_allowed(self) -> bool:
        """Any other name may be a site's own, resolved to this device by DNS rebinding."""
        name = _get_host_name(request.host)
        if self.token is None:
            return is_loopback(name) and not any(key in request.headers for key in PROXY_HEADERS)
        machine = socket.gethostname().lower()
        return _parse_ip_address(name) is not None or name in (
            *("localhost", self.bound_host.lower(), machine),
            *(f"{machine.partition('.')[0]}.{domain}" for domain in LOCAL_DOMAINS),
            *map(_get_host_name, self.allowed_hosts),
        )

    def _is_origin_allowed(self) -> bool:
        return request.origin in (None, *_list_origins((request.host, *self.allowed_hosts)))

    def _check_request(self) -> BaseResponse | None:
        if not self._is_host_allowed():
            raise HostNotAllowed
        if not self._is_origin_allowed():
            raise OriginNotAllowed
        if self.token is None:
            return None
        candidates = (
            request.args.get("token", "").strip(),
            request.authorization and request.authorization.token,
            request.headers.get("X-Api-Key"),
            request.cookies.get(TOKEN_COOKIE),
        )
        expected = self.token.encode()
        if not any(hmac.compare_digest(token.encode(), expected) for token in candidates if token):
            raise Unauthorized("Send the token. It is in the link that `edge-face run` prints.")
        if request.path == "/" and "token" in request.args:
            return _exchange_token_for_cookie(self.token)
        return None


def _exchange_token_for_cookie(token: str) -> BaseResponse:
    """The location is relative, because a reverse proxy may add a path prefix."""
    response = redirect("./")
    response.set_cookie(
        TOKEN_COOKIE,
        token,
        max_age=COOKIE_MAX_AGE_SECONDS,
        secure=request.headers.get("X-Forwarded-Proto") == "https",
        httponly=True,
        samesite="Lax",
    )
    return response


def _add_security_headers(response: Response) -> Response:
    for name, value in SECURITY_HEADERS.items():
        response.headers.setdefault(name, value)
    # A browser's cache would keep a face after its person is forgotten.
    is_static = request.endpoint == "static" and response.status_code < 400
    response.headers["Cache-Control"] = STATIC_CACHE_CONTROL if is_static else "no-store"
    return response

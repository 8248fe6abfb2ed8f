"""Removing credentials from a camera address.

Cameras take passwords in the userinfo, the path and the query, so only the host is safe to show.
"""

import re
from urllib.parse import quote, urlsplit

from ..errors import CameraError

_ADDRESS = re.compile(r"(?P<scheme>[A-Za-z][A-Za-z0-9+.-]*)://(?P<rest>.*)", re.DOTALL)
_HOST = re.compile(r"(\[[0-9A-Fa-f:.%\w]+\]|[\w.-]+)(:\d{1,5})?(?=[/?#]|$)")


def _split_userinfo(rest: str) -> tuple[str, str]:
    """Split what follows `://` at the @ that ends the userinfo, which may hold a raw #, / or ?."""
    authority = re.split(r"[/?#]", rest)[0]
    userinfo, _, host = authority.rpartition("@")
    is_ambiguous = "@" in rest[len(authority) :]
    # In `user:123/x@host` and `host:554/x@y` alike, the start parses as a host and a port.
    is_path = re.search(r"[/?].*=", rest.rpartition("@")[0]) or ":" not in authority
    if _HOST.fullmatch(host) and (not is_ambiguous or is_path):
        return userinfo, rest[len(authority) - len(host) :]
    userinfo, _, location = rest.rpartition("@")
    return userinfo, location


def escape_userinfo(address: str) -> str:
    """Percent-encode the reserved characters of a user name and password that were typed raw."""
    scheme, _, rest = address.partition("://")
    userinfo, location = _split_userinfo(rest)
    escaped = quote(re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", userinfo), safe="%:!$&'()*+,;=")
    return f"{scheme.lower()}://{escaped}{'@' if escaped else ''}{location}"


def redact_credentials(address: object) -> str:
    """Reduce a URL to its scheme, host and port, plus the topic for MQTT. Other text is kept."""
    text = str(address)
    if not (match := _ADDRESS.search(text)):
        # An address typed without its scheme is reported as a missing file.
        return re.sub(r"^[^/:@]+:.*@([^/?#]*).*", r"...@\1", text, flags=re.DOTALL)
    scheme, rest = match["scheme"], match["rest"]
    location = _split_userinfo(rest)[1]
    host = _HOST.match(location)
    # If an @ follows a /, ? or #, either side of it can be part of a password.
    if not host or re.search(r"[/?#].*@", rest, re.DOTALL):
        return f"{scheme}://..."
    topic = urlsplit(f"//{location}").path if scheme.lower() in ("mqtt", "mqtts") else ""
    return f"{scheme}://{host[0]}{topic}"


def may_contain_credentials(address: object) -> bool:
    """Whether `address` must be kept out of world-readable files."""
    return redact_credentials(address) != str(address).removesuffix("/")


def make_connection_error(address: str, cause: BaseException) -> CameraError:
    """Describe `cause` without its own message, which can quote `address` or a part of it."""
    if isinstance(reason := getattr(cause, "reason", None), BaseException):
        cause = reason  # urllib wraps the socket's error.
    if status := getattr(cause, "status", None):
        description = f"HTTP status {status}"
    elif isinstance(cause, TimeoutError) or type(cause).__name__ == "ExitError":
        description = "timed out"
    else:
        description = getattr(cause, "strerror", None) or type(cause).__name__
    advice = "Check its address, login and network."
    if re.search(r"[/?#].*@|%(?![0-9A-Fa-f]{2}).*@", address.partition("://")[2]) or (
        "401" in description and "%" in address
    ):
        advice += " In a password, write # as %23, / as %2F, ? as %3F, @ as %40 and % as %25."
    return CameraError(f"No frame from {redact_credentials(address)} ({description}). {advice}")

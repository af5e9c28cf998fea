"""Where a model is served, and the secrets that go there and nowhere else."""

import base64
import ipaddress
import json
import os
import re
import socket
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, unquote_plus, urlsplit
from urllib.request import getproxies, proxy_bypass

from leadline._errors import InputError

MAX_QUOTED = 400  # characters of a server's text
_BAD_URL = "The model's URL is not valid. Write it as https://host:port/path, with any other @ or space percent-coded."


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def without_secrets(source: str) -> str:
    """How to name a model in a message or a result: a URL loses its user, password and query."""
    if not is_url(source):
        return source
    if not _is_valid(source):
        raise InputError(_BAD_URL)
    parts = urlsplit(source)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


@dataclass(frozen=True)
class Address:
    """`origin` and `path` may be shown. A token from a variable is read at each use, so no pickle holds it."""

    origin: str
    path: str
    query: str = field(repr=False)
    login: str = field(repr=False)  # user:password
    token: str | None = field(repr=False)
    token_env: str | None = field(repr=False)  # hidden, as the token itself may be put here by mistake

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.origin).hostname or ""
        with suppress(OSError, ValueError):
            number = ipaddress.ip_address(host if ":" in host else socket.inet_aton(host))
            number = getattr(number, "ipv4_mapped", None) or number
            return number.is_loopback or number.is_unspecified  # servers announce themselves as 0.0.0.0
        return host == "localhost"

    def proxy(self) -> str | None:
        scheme, _, host = self.origin.partition("://")
        if self.is_local or proxy_bypass(host):
            return None
        proxy = getproxies().get(scheme) or getproxies().get("all")
        return f"http://{proxy}" if proxy and "://" not in proxy else proxy

    def authorization(self) -> str | None:
        if self.login:
            return "Basic " + base64.b64encode(self.login.encode()).decode()
        token = self.token if self.token_env is None else os.environ.get(self.token_env)
        if token is None and self.token_env is not None:
            raise InputError("The environment variable that token_env names is not set. Every worker needs it too.")
        if token is not None and not (isinstance(token, str) and re.fullmatch(r"[!-~]+", token)):
            raise InputError("The token must be printable ASCII text, with no line break or space, and not empty.")
        return None if token is None else f"Bearer {token}"

    def quoted(self, text: object) -> str:
        """A server's text, fit for a message: one short line with no secret. MLflow gives the cause last."""
        line = str(text)
        for secret in sorted(self._secrets(), key=len, reverse=True):
            line = line.replace(secret, "***")
        if len(line) > MAX_QUOTED:
            line = f"{line[: MAX_QUOTED // 4]} ... {line[-MAX_QUOTED * 3 // 4 :]}"
        return " ".join("".join(letter if letter.isprintable() else " " for letter in line).split())

    def _secrets(self) -> set[str]:
        user, _, password = self.login.partition(":")
        values = [pair.split("=", 1)[-1] for pair in self.query.split("&")]
        secrets = {(self.authorization() or "").partition(" ")[2], self.query, password or user}
        secrets |= {read(value) for value in values if len(value) > 3 for read in (str, unquote_plus)}
        return {
            spelling
            for secret in secrets - {""}
            for spelling in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1], secret.replace("/", r"\/"))
        }


def read_address(url: str, token: str | None, token_env: str | None, allow_http: bool) -> Address:
    shown, parts = without_secrets(url), urlsplit(url)
    login = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}" if "@" in parts.netloc else ""
    if bool(login) + (token is not None) + (token_env is not None) > 1:
        raise InputError("Give only one of token, token_env, and a user and password in the URL.")
    origin = shown.removesuffix(parts.path)
    address = Address(origin, parts.path, parts.query, login, token, token_env and str(token_env))
    if address.authorization() and parts.scheme == "http" and not address.is_local and allow_http is not True:
        raise InputError(
            f"The credentials would travel to {origin} unencrypted. Use https, or, on a network that you trust, "
            "the option allow_http=True."
        )
    return address


def _is_valid(url: str) -> bool:
    """A / or # in a password ends the host early. What followed must then be neither shown nor sent."""
    with suppress(ValueError):
        parts = urlsplit(url)
        is_whole = url.count("@") == parts.netloc.count("@") and url.isprintable() and " " not in url
        return bool(is_whole and parts.hostname and parts.port != 0)
    return False

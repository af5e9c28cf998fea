"""JSON to one server and back, with time-outs and retries."""

import json
import os
import random
import threading
import time
import weakref
from contextlib import closing, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from leadline._errors import InputError, ModelError
from leadline._loading.address import Address
from leadline._version import __version__

WORTH_RETRYING = (429, 500, 502, 503, 504)
FIRST_PAUSE, MAX_PAUSE = 0.25, 60.0  # seconds
MAX_REPLY_BYTES = 256 << 20
_HEADERS = {"Content-Type": "application/json", "Accept-Encoding": "identity", "User-Agent": f"leadline/{__version__}"}
_ADVICE = {
    401: "Check the option token or token_env.",
    403: "Check the option token or token_env.",
    413: "Lower the option batch_size.",
    429: "Lower the option concurrency.",
}


@dataclass(frozen=True)
class Failure:
    """Plain text in place of httpx's exception, which holds the request and so the token."""

    text: str
    status: int | None = None
    may_pass: bool = False
    wait: float = 0.0  # what the server asks for


class Endpoint:
    """Uses httpx's transport and not its client, which logs every URL with its query. A transport never redirects."""

    def __init__(self, address: Address, timeout: float, retries: int, concurrency: int) -> None:
        self.address, self.timeout, self.retries, self.concurrency = address, timeout, retries, concurrency
        self._open()

    def __reduce__(self) -> tuple[Any, ...]:
        return Endpoint, (self.address, self.timeout, self.retries, self.concurrency)

    def _open(self) -> None:
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=self.concurrency)
        try:
            self._transport = httpx.HTTPTransport(limits=limits, proxy=self.address.proxy())
        except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
            raise InputError(f"The environment's proxy or certificate settings cannot be used: {error}") from error
        self._slots, self._process = threading.Semaphore(self.concurrency), os.getpid()
        weakref.finalize(self, self._transport.close)

    def ask(
        self, path: str, body: Any = None, *, absent: tuple[int, ...] = (), stop: threading.Event | None = None
    ) -> Any:
        """POST `body`, or GET without one. A status among `absent` gives None, and `stop` ends the retries."""
        if self._process != os.getpid():  # after a fork, a shared connection would mix up the answers
            self._open()
        content = None if body is None else json.dumps(body, separators=(",", ":"), allow_nan=False).encode()
        n_tries, stop = 1, stop or threading.Event()
        while isinstance(reply := self._try(path, content), Failure):
            if reply.status in absent:
                return None
            # The jitter keeps requests that failed together from coming back together.
            pause = max(reply.wait, min(FIRST_PAUSE * 2 ** (n_tries - 1) * random.uniform(1, 1.5), MAX_PAUSE))
            if not reply.may_pass or n_tries > self.retries or pause > MAX_PAUSE or stop.wait(pause):
                tries = f", tried {n_tries} times," if n_tries > 1 else ""
                raise ModelError(f"The model at {self.address.origin}{path}{tries} {reply.text}")
            n_tries += 1
        return reply

    def _try(self, path: str, content: bytes | None) -> Any:
        try:
            with self._slots:
                response, data = self._exchange(self._request(path, content))
        except httpx.TimeoutException, TimeoutError:
            text = f"gave no answer within {self.timeout:g} s. Raise the option timeout, or lower batch_size."
            return Failure(text, may_pass=True)
        except (httpx.TransportError, httpx.InvalidURL, UnicodeError) as error:
            is_network = isinstance(error, httpx.NetworkError | httpx.RemoteProtocolError)
            text = f"cannot be reached: {type(error).__name__}: {self.address.quoted(error)}"
            return Failure(text, may_pass=is_network and "[SSL" not in text)
        if not response.is_success:
            return self._refusal(response, data)
        with suppress(ValueError, RecursionError):
            return json.loads(data)
        return Failure(f"did not answer in JSON: {self.address.quoted(data.decode(errors='replace'))}")

    def _request(self, path: str, content: bytes | None) -> httpx.Request:
        authorization, query = self.address.authorization(), self.address.query
        return httpx.Request(
            "GET" if content is None else "POST",
            self.address.origin + path + (query and f"?{query}"),
            content=content,
            headers=_HEADERS | ({"Authorization": authorization} if authorization else {}),
            extensions={"timeout": httpx.Timeout(self.timeout).as_dict()},
        )

    def _exchange(self, request: httpx.Request) -> tuple[httpx.Response, bytearray]:
        deadline, data = time.monotonic() + self.timeout, bytearray()
        with closing(self._transport.handle_request(request)) as response:
            for piece in response.iter_raw():
                data += piece
                if time.monotonic() > deadline:  # httpx limits each read, not their sum
                    raise TimeoutError
                if len(data) > MAX_REPLY_BYTES:
                    raise InputError(f"The server's reply is over {MAX_REPLY_BYTES:,} bytes. Lower batch_size.")
        return response, data

    def _refusal(self, response: httpx.Response, data: bytearray) -> Failure:
        status, wait = response.status_code, _seconds(response.headers.get("Retry-After", ""))
        said = self.address.quoted(_error_text(data))
        advice = "Redirects are not followed; give the final URL." if status // 100 == 3 else _ADVICE.get(status)
        asked = f"It asks for a pause of {wait:,.0f} s." if wait > MAX_PAUSE else None
        head = f"answered {status} {httpx.codes.get_reason_phrase(status)}".strip() + (f': "{said}".' if said else ".")
        return Failure(" ".join(filter(None, [head, asked, advice])), status, status in WORTH_RETRYING, wait)


def _error_text(data: bytearray) -> str:
    """The Open Inference Protocol has it under "error", and MLflow under "message"."""
    with suppress(ValueError, RecursionError, AttributeError):
        fields = json.loads(data)
        return str(fields.get("error") or fields.get("message") or fields)
    return data.decode(errors="replace")


def _seconds(retry_after: str) -> float:
    """The header holds seconds or a date."""
    with suppress(ValueError, OverflowError):
        if retry_after.isdecimal():
            return float(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0.0

"""A model behind a URL."""

import re
import threading
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from leadline._checks import check_among, check_whole
from leadline._errors import InputError, ModelError
from leadline._loading.address import read_address
from leadline._loading.json_batches import Batch, as_batch
from leadline._loading.protocols import MlflowScoring, OpenInference
from leadline._models import Predictor
from leadline._tables import Array

if TYPE_CHECKING:
    from leadline._loading.endpoint import Endpoint

ROWS_A_REQUEST, VALUES_A_REQUEST, TEXTS_A_REQUEST = 4096, 200_000, 256
MAX_CONCURRENCY, MAX_RETRIES, MAX_TIMEOUT = 64, 20, 86_400
_MODEL_PATH = re.compile(r"(.*/v2/models/[^/]+(?:/versions/[^/]+)?)(?:/infer)?/?")
_NO_METADATA = (403, 404, 405, 501)  # a gateway may pass on nothing but /infer
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, OverflowError)


def read_served(
    url: str,
    *,
    token: str | None = None,
    token_env: str | None = None,
    allow_http: bool = False,
    protocol: str | None = None,
    layout: str | None = None,
    output: str | None = None,
    timeout: float = 60,
    retries: int = 3,
    batch_size: int | None = None,
    concurrency: int = 4,
) -> Predictor:
    address = read_address(url, token, token_env, allow_http)
    protocol = protocol or _protocol_of(address.origin, address.path)
    check_among("protocol", protocol, ("open-inference", "mlflow"))
    if layout is not None:
        check_among("layout", layout, ("columns", "tensor"))
    _check_limits(timeout, retries, batch_size, concurrency)
    if find_spec("httpx") is None:
        raise InputError("A served model needs httpx: pip install 'leadline[served]'")
    from leadline._loading.endpoint import Endpoint

    endpoint, output = Endpoint(address, timeout, retries, concurrency), None if output is None else str(output)
    if protocol == "mlflow":
        served = Served(endpoint, address.path, MlflowScoring(layout, output), batch_size)
        return Predictor(served, name=address.origin + address.path)
    return _open_inference(endpoint, layout, output, batch_size)


@dataclass(frozen=True)
class Served:
    """Splits a batch into requests, and joins their answers in order."""

    endpoint: Endpoint
    path: str
    protocol: OpenInference | MlflowScoring
    batch_size: int | None

    def __call__(self, inputs: Any) -> Array:
        if not len(inputs):
            return np.empty(0)
        batch, stop = as_batch(inputs), threading.Event()
        size = self.batch_size or _usual_size(batch)
        spans = [range(start, min(start + size, len(inputs))) for start in range(0, len(inputs), size)]
        if len(spans) == 1:
            return self._ask(batch, spans[0], stop)
        pool = ThreadPoolExecutor(self.endpoint.concurrency, "leadline")
        try:
            asked = [pool.submit(self._ask, batch, span, stop) for span in spans]
            for finished in wait(asked, return_when=FIRST_EXCEPTION).done:
                finished.result()
            return np.concatenate([request.result() for request in asked])
        finally:
            stop.set()
            pool.shutdown(wait=False, cancel_futures=True)

    def _ask(self, batch: Batch, span: range, stop: threading.Event) -> Array:
        rows = slice(span.start, span.stop)
        part = {name: column[rows] for name, column in batch.items()} if isinstance(batch, dict) else batch[rows]
        answers = self._chosen(self._outputs(self.endpoint.ask(self.path, self.protocol.request(part), stop=stop)))
        if answers.shape[:1] != (len(span),):
            raise self._error(f"gave answers of the shape {answers.shape} for {len(span):,} rows.")
        return answers[:, 0] if answers.shape[1:] == (1,) else answers

    def _outputs(self, reply: Any) -> dict[str, Array]:
        with suppress(*_MALFORMED):
            return {name: np.asarray(values) for name, values in self.protocol.outputs(reply).items()}
        raise self._error(f"gave a reply that does not follow its protocol: {self.endpoint.address.quoted(reply)}")

    def _chosen(self, outputs: dict[str, Array]) -> Array:
        name = next(iter(outputs)) if self.protocol.output is None and len(outputs) == 1 else self.protocol.output
        if name not in outputs:
            names = self.endpoint.address.quoted(list(outputs))
            raise self._error(f"has the outputs {names}. Name one of them with the option output.")
        return outputs[name]

    def _error(self, text: str) -> ModelError:
        return ModelError(f"The model at {self.endpoint.address.origin}{self.path} {text}")


def _open_inference(endpoint: Endpoint, layout: str | None, output: str | None, batch_size: int | None) -> Predictor:
    address = endpoint.address
    known = _MODEL_PATH.fullmatch(address.path)
    metadata = endpoint.ask(known[1], absent=_NO_METADATA) if known else None
    protocol = _described(endpoint, metadata, layout, output)
    if any(given.shape[:1] == (1,) for given in protocol.inputs):
        batch_size = batch_size or 1
    shapes = [given.shape for given in protocol.inputs]
    is_matrix = len(shapes) == 1 and len(shapes[0]) == 2 and shapes[0][1] > 1
    columns = tuple(given.name for given in protocol.inputs) if protocol.layout == "columns" else ()
    return Predictor(
        Served(endpoint, f"{known[1]}/infer" if known else address.path, protocol, batch_size),
        columns=columns or None,
        n_columns=shapes[0][1] if is_matrix else None,
        name=address.origin + (known[1] if known else address.path),
    )


def _described(endpoint: Endpoint, metadata: Any, layout: str | None, output: str | None) -> OpenInference:
    try:
        return OpenInference.described(metadata or {}, layout, output)
    except InputError:
        raise
    except _MALFORMED:
        pass  # raised below, so that the server's raw text is not in the chain
    address = endpoint.address
    raise ModelError(f"The metadata of {address.origin}{address.path} cannot be read: {address.quoted(metadata)}")


def _protocol_of(origin: str, path: str) -> str:
    if _MODEL_PATH.fullmatch(path):
        return "open-inference"
    if path.rstrip("/").endswith("/invocations"):
        return "mlflow"
    raise InputError(
        f"{origin}{path} ends neither in /v2/models/NAME nor in /invocations. If it serves a model, set the option "
        "protocol to open-inference or mlflow. If it is a model's file, download it first."
    )


def _check_limits(timeout: float, retries: int, batch_size: int | None, concurrency: int) -> None:
    if not isinstance(timeout, Real) or not 0 < timeout <= MAX_TIMEOUT:
        raise InputError(f"timeout must be a number of seconds, above 0 and up to {MAX_TIMEOUT:,}, not {timeout!r}.")
    check_whole("retries", retries, least=0, most=MAX_RETRIES)
    check_whole("concurrency", concurrency, least=1, most=MAX_CONCURRENCY)
    if batch_size is not None:
        check_whole("batch_size", batch_size, least=1)


def _usual_size(batch: Batch) -> int:
    if not isinstance(batch, dict) and batch.ndim == 1 and batch.dtype.kind in "OU":
        return TEXTS_A_REQUEST
    width = len(batch) if isinstance(batch, dict) else batch[:1].size
    return min(ROWS_A_REQUEST, max(VALUES_A_REQUEST // max(width, 1), 1))

"""What an ONNX graph tells about its outputs, and its session does not."""

from typing import Any

from leadline._errors import InputError

_PASSING = ("Identity", "Cast", "Reshape", "Squeeze", "Flatten")


def import_onnx() -> tuple[Any, Any]:
    try:
        import onnx
        import onnxruntime
    except ImportError as error:
        raise InputError('An ONNX model needs onnx and onnxruntime: pip install "leadline[onnx]"') from error
    return onnx, onnxruntime


class Graph:
    def __init__(self, session: Any) -> None:
        self._onnx = onnx = import_onnx()[0]
        data = session._model_bytes  # a session has no public way back to its model
        model = onnx.load_from_string(data) if data else onnx.load(session._model_path, "protobuf", False)
        self._graph = graph = model.graph
        self._makers = {name: node for node in graph.node for name in node.output}

    def operator(self, output: str) -> str:
        """The last one that does more than pass the values on."""
        node = self._source(output)
        return "" if node is None else str(node.op_type)

    def classes(self, output: str) -> tuple[Any, ...] | None:
        """Those of a classifier or a ZipMap, or the constant list from which a label is picked."""
        labels = next((value for name, value in self._settings(output).items() if name.startswith("classlabels")), None)
        if self.operator(output) == "ArrayFeatureExtractor":
            lists = (one for one in self._graph.initializer if one.name == self._source(output).input[0])
            labels = next((self._onnx.numpy_helper.to_array(one).ravel().tolist() for one in lists), None)
        return tuple(label.decode() if isinstance(label, bytes) else label for label in labels or ()) or None

    def gives_margins(self, label: str) -> bool:
        """Converters name a support vector machine's raw scores "probabilities" too."""
        settings, operator = self._settings(label), self.operator(label)
        is_raw = settings.get("post_transform", b"NONE") == b"NONE" and not settings.get("prob_a")
        return is_raw and operator in ("LinearClassifier", "SVMClassifier")

    def _settings(self, output: str) -> dict[str, Any]:
        attributes = getattr(self._source(output), "attribute", ())
        return {one.name: self._onnx.helper.get_attribute_value(one) for one in attributes}

    def _source(self, output: str) -> Any:
        node = self._makers.get(output)
        while node is not None and node.op_type in _PASSING:  # a session has checked that there is no cycle
            node = self._makers.get(node.input[0])
        return node

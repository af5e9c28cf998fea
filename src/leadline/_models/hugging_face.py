"""Hugging Face classification pipelines. A pipeline runs one input at a time, so its network is called directly."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._models.origins import comes_from
from leadline._models.scores import defined_in, largest
from leadline._tables import Array

CPU_TOKENS, GPU_TOKENS, IMAGES = 512, 16_384, 16  # in one pass through the network


def is_pipeline(model: Any) -> bool:
    return comes_from("transformers.pipelines.base", model)


def pipeline_fields(pipeline: Any) -> dict[str, Any]:
    """The fields of a `Predictor`."""
    readers: dict[str, Any] = {"TextClassificationPipeline": _TextLogits, "ImageClassificationPipeline": _ImageLogits}
    owners = {defined_in(pipeline, step) for step in ("__call__", "preprocess", "_forward", "postprocess")}
    reader = next((reader for name, reader in readers.items() if owners == {f"transformers.{name}"}), None)
    if reader is None:
        raise InputError(
            f"The model is a {type(pipeline).__name__}; only plain text-classification and image-classification "
            "pipelines are understood. Pass a function that calls it and returns one label for each input."
        )
    config, activation = pipeline.model.config, _activation(pipeline)
    scores = partial(_activate, reader(pipeline), activation)
    fields = {"unknown_token": getattr(pipeline.tokenizer, "unk_token", None)}
    if config.num_labels == 1 or config.problem_type == "regression":
        return fields | {"predict": scores, "kind": "number"}
    classes = tuple(config.id2label[number] for number in range(config.num_labels))
    return fields | {
        "predict": partial(largest, scores, classes),
        "kind": "class",
        "classes": classes,
        "probabilities": None if activation == "none" else scores,
        "scores": scores,
    }


def window(tokenizer: Any, network: Any) -> int:
    """The most tokens that the network reads at once."""
    positions = getattr(network.config, "max_position_embeddings", None) or 0
    return int(min(tokenizer.model_max_length, positions) if positions > 0 else tokenizer.model_max_length)


def passes_by_length(lengths: Sequence[int], most_tokens: int) -> Iterator[list[int]]:
    """Positions in groups of like length, so that little work goes into padding."""
    group: list[int] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if group and (len(group) + 1) * lengths[position] > most_tokens:
            yield group
            group = []
        group.append(position)
    if group:
        yield group


class _TextLogits:
    def __init__(self, pipeline: Any) -> None:
        self._pipeline, self._warned = pipeline, False
        self._settings = pipeline._preprocess_params | {"padding": False, "verbose": False}
        self._cuts = self._settings.get("truncation", "max_length" in self._settings) not in (False, "do_not_truncate")
        self._window = (self._cuts and self._settings.get("max_length")) or window(pipeline.tokenizer, pipeline.model)
        can_pad = pipeline.tokenizer.pad_token is not None and pipeline.model.config.pad_token_id is not None
        self._most_tokens = (CPU_TOKENS if pipeline.device.type == "cpu" else GPU_TOKENS) if can_pad else 0

    def __call__(self, batch: Any) -> Array:
        tokenizer, texts = self._pipeline.tokenizer, list(batch)
        if hasattr(batch, "columns") or not all(isinstance(text, str) for text in texts):
            raise InputError("A text-classification pipeline takes a list of texts. Explain it with TextExplainer.")
        encoded = tokenizer(texts, **self._settings)
        lengths = list(map(len, encoded["input_ids"]))
        self._check_length(max(lengths))
        logits = np.empty((len(texts), self._pipeline.model.config.num_labels))
        for group in passes_by_length(lengths, self._most_tokens):
            part = {name: [rows[position] for position in group] for name, rows in encoded.items()}
            padded = tokenizer.pad(part, padding=len(group) > 1, padding_side="right", return_tensors="pt")
            logits[group] = _forward(self._pipeline, padded)
        return logits

    def _check_length(self, longest: int) -> None:
        if longest > self._window:
            raise InputError(
                f"A text has {longest:,} tokens, and the pipeline reads at most {self._window:,}. Shorten it, or make "
                f"the pipeline with truncation=True, max_length={self._window} to have the rest ignored."
            )
        if self._cuts and longest == self._window and not self._warned:
            self._warned = True
            logging.getLogger("leadline").warning(
                f"The pipeline reads only {self._window:,} tokens of a text, and is set to ignore the rest."
            )


class _ImageLogits:
    def __init__(self, pipeline: Any) -> None:
        self._pipeline = pipeline

    def __call__(self, batch: Any) -> Array:
        return np.concatenate([self._logits(batch[start : start + IMAGES]) for start in range(0, len(batch), IMAGES)])

    def _logits(self, images: Any) -> Array:
        inputs = self._pipeline.image_processor(images=list(map(_as_photograph, images)), return_tensors="pt")
        return _forward(self._pipeline, inputs.to(self._pipeline.model.dtype))


def _as_photograph(image: Any) -> Any:
    from PIL import Image

    pixels = np.asarray(image)
    if pixels.dtype != np.uint8 or pixels.shape[2:] not in ((), (3,), (4,)) or pixels.ndim < 2:
        raise InputError(
            "An image-classification pipeline takes uint8 images, grey or with the colours last, not "
            f"{pixels.dtype} of shape {pixels.shape}. Convert the image first."
        )
    return Image.fromarray(pixels).convert("RGB")


def _forward(pipeline: Any, inputs: Any) -> Array:
    return np.asarray(pipeline.forward(inputs)["logits"].double().numpy())


def _activation(pipeline: Any) -> str:
    config = pipeline.model.config
    if chosen := pipeline._postprocess_params.get("function_to_apply"):
        return str(chosen.value)
    if config.problem_type == "regression":
        return "none"
    return "sigmoid" if config.problem_type == "multi_label_classification" or config.num_labels == 1 else "softmax"


def _activate(logits_of: Callable[[Any], Array], activation: str, batch: Any) -> Array:
    logits = logits_of(batch)
    if activation == "none":
        return logits
    total = np.logaddexp(0, logits) if activation == "sigmoid" else np.logaddexp.reduce(logits, axis=1, keepdims=True)
    return np.asarray(np.exp(logits - total))

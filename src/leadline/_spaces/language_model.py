"""Hidden words filled in by a masked language model."""

import math
import os
from typing import Any

import numpy as np

from leadline._errors import InputError
from leadline._models.hugging_face import CPU_TOKENS, passes_by_length, window
from leadline._rules.words import WORD
from leadline._spaces.text_space import Fill, TextSpace
from leadline._tables import Array

DEFAULT_MODEL = "FacebookAI/roberta-base"  # it keeps case, and can spell any text
N_LIKELIEST, MAX_CONTEXT = 100, 256


class LanguageModel(Fill):
    """All the hidden words of a text are masked at once, and each is drawn from the model's likeliest whole words."""

    random = True

    def __init__(self, name: str | os.PathLike[str]) -> None:
        self.hiding = f"replaced by a word that {os.fspath(name)} proposes"
        self._tokenizer, self._network = _load(os.fspath(name))
        self._mask = self._tokenizer.mask_token_id
        frame = self._tokenizer(self._tokenizer.mask_token)["input_ids"]
        self._opening, self._closing = frame[: frame.index(self._mask)], frame[frame.index(self._mask) + 1 :]
        self._context = min(window(self._tokenizer, self._network), MAX_CONTEXT) - len(frame)
        self._ids, self._words = _whole_words(self._tokenizer)

    def apply(self, space: TextSpace, hidden: Array, rng: np.random.Generator) -> list[str]:
        stretches = self._stretches(space, hidden)
        lots = [rng.random(stretch.count(self._mask)) for stretch in stretches]
        drawn: dict[int, Array] = {}
        for group in passes_by_length(list(map(len, stretches)), CPU_TOKENS):
            words = self._draw([stretches[n] for n in group], np.concatenate([lots[n] for n in group]))
            drawn.update(zip(group, np.split(words, np.cumsum([len(lots[n]) for n in group])[:-1]), strict=True))
        return space.replaced(hidden, np.concatenate([self._words[:0], *(drawn[n] for n in sorted(drawn))]))

    def _stretches(self, space: TextSpace, hidden: Array) -> list[list[int]]:
        """The masked texts as tokens, in order, cut to fit the model. Stretches with no mask are left out."""
        if not hidden.any():
            return []
        gaps = self._encode([gap.removesuffix(" ") for gap in space.gaps])
        words = self._encode([" " * gap.endswith(" ") + w for gap, w in zip(space.gaps, space.words, strict=False)])
        stretches = []
        for row in hidden.tolist():
            tokens = list(gaps[0])
            for gone, word, gap in zip(row, words, gaps[1:], strict=True):
                tokens += ([self._mask] if gone else word) + gap
            size = math.ceil(len(tokens) / math.ceil(len(tokens) / self._context)) if tokens else 1
            stretches += [tokens[start : start + size] for start in range(0, len(tokens), size)]
        return [self._opening + stretch + self._closing for stretch in stretches if self._mask in stretch]

    def _encode(self, pieces: list[str]) -> list[list[int]]:
        """A mask token that the text itself spells is no place to fill."""
        encoded = self._tokenizer(pieces, add_special_tokens=False, verbose=False)["input_ids"]
        return [[token for token in tokens if token != self._mask] for tokens in encoded]

    def _draw(self, stretches: list[list[int]], lots: Array) -> Array:
        import torch

        inputs = self._tokenizer.pad({"input_ids": stretches}, return_tensors="pt")
        with torch.inference_mode():
            logits = self._network(**inputs).logits[inputs["input_ids"] == self._mask][:, self._ids]
            best, places = logits.topk(min(N_LIKELIEST, len(self._ids)))
            ends = best.double().softmax(dim=1).cumsum(dim=1).numpy()
        chosen = (ends[:, :-1] <= lots[:, None]).sum(axis=1)
        return np.asarray(self._words[places.numpy()[np.arange(len(lots)), chosen]])


def _load(name: str) -> tuple[Any, Any]:
    try:
        import torch  # noqa: F401  (transformers imports without it, and fails later)
        from transformers import AutoModelForMaskedLM, AutoTokenizer
    except ImportError as error:
        raise InputError('fill="language-model" needs transformers: pip install "leadline[transformers]"') from error
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        network, report = AutoModelForMaskedLM.from_pretrained(name, trust_remote_code=False, output_loading_info=True)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load {name!r} as a masked language model. Give a name on the Hugging Face hub, or a folder "
            f"written by save_pretrained. {str(error).splitlines()[0]}"
        ) from error
    if tokenizer.mask_token is None or report["missing_keys"]:
        raise InputError(f"{name!r} has no weights for filling in words. Name a masked language model.")
    return tokenizer, network


def _whole_words(tokenizer: Any) -> tuple[Array, Array]:
    """The tokens that are a word, and their texts. Decoded twice in a row, only those have a space between."""
    ids = sorted(set(range(tokenizer.vocab_size)) - set(tokenizer.all_special_ids))
    doubled = tokenizer.batch_decode([[token, token] for token in ids], clean_up_tokenization_spaces=False)
    parts = zip(ids, map(str.split, doubled), strict=True)
    words = {token: pair[0] for token, pair in parts if len(pair) == 2 and WORD.fullmatch(pair[0])}
    return np.array(list(words)), np.array(list(words.values()), object)

"""The explainer for texts."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, Literal, Unpack

import regex

from leadline._checks import check_among
from leadline._errors import InputError
from leadline._explain.options import check_n_rules
from leadline._explain.units.explainer import HIDE_LEVELS, MAX_UNITS, SearchOptions, SpaceExplainer
from leadline._explain.words.summarizing import WordSummarizer
from leadline._explain.words.trial import Perturbation
from leadline._report import Progress
from leadline._results.word_summary import WordSummary
from leadline._rules.words import WORD, WORD_OR_MARK, as_texts, word_spans
from leadline._spaces.language_model import DEFAULT_MODEL, LanguageModel
from leadline._spaces.text_space import CorpusWords, Deletion, Fill, Mask, TextSpace

FILLS = ("mask", "delete", "corpus", "language-model")


class TextExplainer(SpaceExplainer):
    """Finds the words of a text that hold a prediction in place while the others are hidden.

    `model` is a scikit-learn pipeline, a Hugging Face pipeline, or a function from a list of texts to predictions.
    `fill` says what takes a hidden word's place: `mask_token`, nothing, a word of `corpus`, or a word proposed by
    `language_model`. `words` is a regular expression for units other than words. Where the defaults do not move the
    model, punctuation is hidden too, and then words are deleted.

    >>> explainer = TextExplainer(lambda texts: ["luck" in text for text in texts])
    >>> explainer.explain("It isn't bad, just bad luck").rule
    <Rule "luck" at 23>
    """

    def __init__(
        self,
        model: Any,
        corpus: Iterable[str] | None = None,
        *,
        fill: Literal["mask", "delete", "corpus", "language-model"] | None = None,
        mask_token: str | None = None,
        language_model: str | os.PathLike[str] | None = None,
        words: str | None = None,
        **options: Unpack[SearchOptions],
    ) -> None:
        super().__init__(model, self._text_spaces, **options)
        self._corpus = None if corpus is None else as_texts(corpus, "corpus")
        self._pattern = WORD if words is None else _compile(words)
        self._fill = self._make_fill(_choose_fill(fill, mask_token, language_model), mask_token, language_model)
        self._may_delete = fill is None and mask_token is None and language_model is None

    def summarize(
        self, corpus: Iterable[str] | None = None, *, max_rules: int = 20, prediction: Any = None
    ) -> WordSummary:
        """The words that decide each class, or only `prediction`, over `corpus` or else the explainer's own.

        A rule's prediction is given for at least `min_precision` of the texts that hold its words, both as they are
        and with their other words hidden. Hiding each of the rule's own words was seen to take it away.
        """
        max_rules, texts = check_n_rules(max_rules), self._corpus if corpus is None else as_texts(corpus, "corpus")
        if not texts:
            raise InputError("summarize needs a corpus of texts: pass one to it, or to TextExplainer.")
        perturbation = Perturbation(self._pattern, self._fill, self._hide or HIDE_LEVELS[0])
        with Progress("Summarizing", shown=self._progress):
            summarizer = WordSummarizer(self._predictor, self._caller, texts, perturbation, self._options, prediction)
            return summarizer.summarize(max_rules)

    def _text_spaces(self, text: Any) -> Iterator[TextSpace]:
        if not isinstance(text, str):
            advice = " Use explain_many for several." * isinstance(text, list | tuple)
            raise InputError(f"A text must be a str, not {type(text).__name__}.{advice}")
        text = str(text)
        if len(words := word_spans(text, self._pattern, most=MAX_UNITS + 1)) > MAX_UNITS:
            raise InputError(f"The text has more than {MAX_UNITS:,} words, which is the limit. Explain a part of it.")
        yield TextSpace(text, words, self._fill)
        spans = word_spans(text, WORD_OR_MARK) if self._pattern is WORD else words
        if marks := spans != words:
            yield TextSpace(text, spans, self._fill, marks=True)
        if self._may_delete:
            yield TextSpace(text, spans, Deletion(), marks=marks)

    def _make_fill(self, fill: str, mask_token: str | None, language_model: str | os.PathLike[str] | None) -> Fill:
        if fill == "mask":
            return Mask(mask_token or self._predictor.unknown_token or "UNK")
        if fill == "delete":
            return Deletion()
        if fill == "language-model":
            return LanguageModel(language_model or DEFAULT_MODEL)
        drawn = CorpusWords(text[a:b] for text in self._corpus or () for a, b in word_spans(text, self._pattern))
        if not len(drawn.words):
            raise InputError('fill="corpus" needs texts with words to draw from: TextExplainer(model, texts, ...).')
        return drawn


def _choose_fill(fill: str | None, mask_token: Any, language_model: Any) -> str:
    chosen = ("mask" if language_model is None else "language-model") if fill is None else fill
    check_among("fill", chosen, FILLS)
    for option, value, needed in (("mask_token", mask_token, "mask"), ("language_model", language_model, FILLS[-1])):
        if value is not None and chosen != needed:
            raise InputError(f"{option} goes with fill={needed!r}, not with fill={chosen!r}.")
    if mask_token is not None and not (isinstance(mask_token, str) and mask_token):
        raise InputError(f'mask_token must be some text, not {mask_token!r}. To leave nothing, use fill="delete".')
    if not isinstance(language_model, str | os.PathLike | None):
        raise InputError(f"language_model is a model's name or folder, not a {type(language_model).__name__}.")
    return chosen


def _compile(words: Any) -> regex.Pattern[str]:
    if not isinstance(words, str):
        raise InputError(rf'words is a regular expression as a str, such as r"\S+", not a {type(words).__name__}.')
    try:
        return regex.compile(words)
    except regex.error as error:
        raise InputError(f"words is not a regular expression: {error}.") from error

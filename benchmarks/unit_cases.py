"""The texts, images and models of the benchmark in units.py. It runs in leadline's environment and in the peers'."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

N_INPUTS = {"words": 100, "mnist": 100, "distilbert": 8, "resnet": 3}
TEXT_CASES = ("words", "distilbert")
PHOTOGRAPHS = ("chelsea", "coffee", "astronaut")
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
NETWORK_BATCH = 32
MAX_DISTILBERT_WORDS = 16  # alibi takes many minutes for one text of 30


def prepare(case: str) -> dict[str, Any]:
    """The inputs to explain, their segments, and the model if it is one to fit."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import train_test_split
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline

    folder, n_inputs = Path(os.environ["LEADLINE_DATA"]), N_INPUTS[case]
    if case in TEXT_CASES:
        data = pd.read_csv(folder / "rt_polarity.csv.gz")
        labels, texts = data.pop("label"), [" ".join(text.split()) for text in data.iloc[:, 0]]
        train, test, labels, _ = train_test_split(texts, labels, test_size=0.3, random_state=0)
        test = [text for text in test if case == "words" or len(text.split()) <= MAX_DISTILBERT_WORDS]
        model = make_pipeline(CountVectorizer(), LogisticRegression(max_iter=1000, random_state=0))
        return {"inputs": test[:n_inputs], "fitted": model.fit(train, labels)}
    if case == "mnist":
        data = np.load(folder / "mnist_5k.npz")
        images = (data["images"] / 255).astype(np.float32)
        train, test, labels, _ = train_test_split(images, data["labels"], test_size=0.3, random_state=0)
        model = MLPClassifier((50, 50), max_iter=30, random_state=0).fit(train.reshape(len(train), -1), labels)
        del model._random_state  # NumPy 2 cannot read NumPy 1's
        tiles = np.arange(16).reshape(4, 4).repeat(7, axis=0).repeat(7, axis=1)
        return {"inputs": list(test[:n_inputs, :, :, None]), "segments": [tiles] * n_inputs, "fitted": model}
    from skimage import data, segmentation, transform

    images = [transform.resize(getattr(data, name)(), (224, 224)).astype(np.float32) for name in PHOTOGRAPHS]
    segments = [segmentation.slic(image, n_segments=10, compactness=10, sigma=0.5, start_label=0) for image in images]
    return {"inputs": images[:n_inputs], "segments": segments[:n_inputs], "fitted": None}


def probabilities(case: str, fitted: Any) -> Callable[[Any], np.ndarray]:
    if case == "words":
        return lambda texts: fitted.predict_proba(list(texts))
    if case == "mnist":
        return lambda images: fitted.predict_proba(images.reshape(len(images), -1))
    import torch

    torch.set_num_threads(1)
    logits = _distilbert() if case == "distilbert" else _resnet()

    @torch.inference_mode()
    def call(batch: Any) -> np.ndarray:
        parts = [logits(batch[start : start + NETWORK_BATCH]) for start in range(0, len(batch), NETWORK_BATCH)]
        return torch.cat(parts).softmax(dim=1).numpy()

    return call


def _distilbert() -> Callable[[Any], Any]:
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    encode, network = (
        AutoTokenizer.from_pretrained(SENTIMENT),
        AutoModelForSequenceClassification.from_pretrained(SENTIMENT),
    )

    def logits(texts: Any) -> Any:
        tokens = encode(list(map(str, texts)), padding=True, return_tensors="pt")
        return network(input_ids=tokens["input_ids"], attention_mask=tokens["attention_mask"]).logits

    return logits


def _resnet() -> Callable[[Any], Any]:
    import timm
    import torch

    network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    mean, deviation = (torch.tensor(network.pretrained_cfg[name]) for name in ("mean", "std"))
    return lambda images: network(((torch.tensor(images, dtype=torch.float32) - mean) / deviation).permute(0, 3, 1, 2))

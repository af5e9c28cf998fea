"""A Hugging Face classifier of texts or images, from the hub or a saved folder."""

import importlib.util
import os
from pathlib import Path
from typing import Any

from leadline._errors import InputError
from leadline._loading.trust import refuse
from leadline._loading.user_code import make_importable, split_reference
from leadline._models.hugging_face import window

PREFIX = "hf:"
SAFE_WEIGHTS = ("model.safetensors", "model.safetensors.index.json")


def hugging_face_name(source: str) -> str | None:
    """The name or folder, or None for any other source. A file or a module of the user's own comes first."""
    if os.path.lexists(Path(source, "config.json")):
        return source
    if not source.startswith(PREFIX) or os.path.lexists(source) or (split_reference(source) and _has_module("hf")):
        return None
    return source.removeprefix(PREFIX)


def read_pipeline(name: str, trust: bool) -> Any:
    try:
        import torch  # noqa: F401  (transformers imports without it, and fails later)
        import transformers
    except ImportError as error:
        raise InputError(f'Reading {name} needs transformers: pip install "leadline[transformers]"') from error
    if not trust:
        _check_safe(transformers, name)
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=trust)
    reads_text = _reads_text(config, name)
    kind = (
        transformers.AutoModelForSequenceClassification if reads_text else transformers.AutoModelForImageClassification
    )
    network, report = kind.from_pretrained(
        name, config=config, trust_remote_code=trust, use_safetensors=None if trust else True, output_loading_info=True
    )
    if report["missing_keys"]:  # they would be filled in at random
        raise InputError(f"{name} lacks some weights of a classifier, such as {min(report['missing_keys'])}.")
    if not reads_text:
        processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=trust)
        return transformers.pipeline("image-classification", network, image_processor=processor)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=trust)
    cutting = {"truncation": True, "max_length": window(tokenizer, network)}
    return transformers.pipeline("text-classification", network, tokenizer=tokenizer, **cutting)


def _has_module(name: str) -> bool:
    make_importable(Path.cwd())
    return bool((spec := importlib.util.find_spec(name)) and spec.origin)  # a mere folder has no origin


def _check_safe(transformers: Any, name: str) -> None:
    settings, _ = transformers.PretrainedConfig.get_config_dict(name)
    if "auto_map" in settings and settings.get("model_type") not in transformers.CONFIG_MAPPING:
        refuse(f"{name} brings its own code, which would run as it loads")
    if not any(transformers.utils.has_file(name, file) for file in SAFE_WEIGHTS):
        refuse(f"{name} has no safetensors weights, and pickled ones can run code as they load")


def _reads_text(config: Any, name: str) -> bool:
    kinds = config.architectures or []
    if any(kind.endswith("ForSequenceClassification") for kind in kinds):
        return True
    if config.model_type == "timm_wrapper" or any("ForImageClassification" in kind for kind in kinds):
        return False
    raise InputError(
        f"{name} is a {', '.join(kinds) or config.model_type}, not a classifier of texts or images. "
        "Wrap it in a function, and name that as file.py:name."
    )

"""The demo and the studies. A study is a module with `run(seeds, data)`, imported only when it is asked for."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from leadline._checks import check_among
from leadline._errors import InputError

if TYPE_CHECKING:
    from leadline._results import Report

STUDIES = {
    "parity": "A net learns odd and even, from clean, noisy and tampered labels.",
    "retraining": "Retraining flips its answers for multiples of 5. What else does it damage?",
    "pythagoras": "Modular and flat nets learn the hypotenuse. What do their parts compute?",
    "sine": "Recurrent nets predict a sine and sunspots.",
    "digits": "A convolutional and a dense net read handwritten digits.",
}


def find_study(name: str) -> Callable[..., Report]:
    check_among("The study", name, STUDIES)
    try:
        import_module("leadline.nets")
    except ImportError as error:
        raise InputError(f"Cannot run a study: {error}") from error
    run: Callable[..., Report] = import_module(f"leadline._studies.{name}").run
    return run

"""Small networks that train in seconds, and whose truth is known. Every verb of leadline accepts them."""

from importlib.util import find_spec

if not all(map(find_spec, ("jax", "equinox", "optax"))):
    raise ModuleNotFoundError('leadline.nets needs JAX, Equinox and Optax: pip install "leadline[nets]"')

from leadline.nets._calibration import Calibration
from leadline.nets._conv import ConvNet
from leadline.nets._digits import DigitNet
from leadline.nets._files import load
from leadline.nets._function import FunctionNet
from leadline.nets._inverse import InverseNet
from leadline.nets._layout import Branch, Chain, Concat, Module, Part, Sum, Trained
from leadline.nets._maps import CouplingMap
from leadline.nets._net import Net, fit_each, retrain_each
from leadline.nets._sequences import SequenceNet, SequenceState
from leadline.nets._training import History

__all__ = [
    "Branch",
    "Calibration",
    "Chain",
    "Concat",
    "ConvNet",
    "CouplingMap",
    "DigitNet",
    "FunctionNet",
    "History",
    "InverseNet",
    "Module",
    "Net",
    "Part",
    "SequenceNet",
    "SequenceState",
    "Sum",
    "Trained",
    "fit_each",
    "load",
    "retrain_each",
]

from importlib.util import find_spec
from pathlib import Path

# Source files are collected only for their examples, and some cannot even be imported without an extra.
SOURCES = (Path(__file__).parent / "src").rglob("*.py")
collect_ignore = [str(file) for file in SOURCES if ">>> " not in file.read_text("utf-8")]
collect_ignore += [] if find_spec("jax") else ["src/leadline/nets"]

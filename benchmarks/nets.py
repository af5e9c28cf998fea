"""Every network beside Keras, and the time that each study takes: python benchmarks/nets.py [--only NAME ...]"""

import argparse
import importlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from report import markdown

from leadline._studies import STUDIES

BENCHMARKS = sorted(path.stem for path in Path(__file__).parent.glob("nets_*.py"))


def time_study(name: str, seeds: int) -> dict[str, object]:
    """The whole command, with its imports, its compilation and its page. It reads LEADLINE_DATA."""
    with tempfile.TemporaryDirectory() as folder:
        page, started = Path(folder) / "page.html", time.perf_counter()
        command = [sys.executable, "-m", "leadline", "study", name, "--seeds", str(seeds), "-o", str(page)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - started
        return {"study": name, "seeds": seeds, "seconds": seconds, "page kB": page.stat().st_size // 1000}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*BENCHMARKS, *STUDIES], default=[*STUDIES, *BENCHMARKS])
    parser.add_argument("--seeds", type=int, default=20, help="of the studies")
    options = parser.parse_args()
    if studies := [time_study(name, options.seeds) for name in STUDIES if name in options.only]:
        markdown("Studies (target: under 60 s)", pd.DataFrame(studies).set_index("study"))
    for name in BENCHMARKS:
        if name in options.only:
            sys.stdout.flush()
            markdown(name, importlib.import_module(name).measure())

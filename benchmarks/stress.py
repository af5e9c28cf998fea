"""Every verb on awkward inputs, at a usual size and at ten times that: python benchmarks/stress.py --jobs 2

Times are processor seconds, set-up included. Each measurement has a process of its own and a time limit. Linux only.
"""

import argparse
import itertools
import multiprocessing
import os
import pickle
import resource
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

from stress_cases import CASES, TABLES
from stress_verbs import VERBS, write_files
from threadpoolctl import threadpool_limits

from leadline._models import Caller

SCALES, TIMEOUTS = (1, 10), (signal.SIGXCPU, signal.SIGALRM)
COMMAND_RUNS = ((1, True), (1, False), (10, False))  # the scale, and whether it is the first run after installing


class Measure(NamedTuple):
    answer: str
    seconds: float | None = None
    megabytes: float | None = None
    in_model: float | None = None


def in_processes(tasks: Mapping[Any, Callable[[], Any]], jobs: int, limit: int) -> dict[Any, Any]:
    """Each task's result, or else a Measure that says how it failed."""
    context, waiting, running, results = multiprocessing.get_context("fork"), list(tasks), {}, {}
    while waiting or running:
        while waiting and len(running) < jobs:
            key, (receiver, sender) = waiting.pop(0), context.Pipe(duplex=False)
            process = context.Process(target=serve, args=(tasks[key], sender, limit))
            process.start()
            sender.close()
            running[receiver] = key, process
        for receiver in wait(running):
            key, process = running.pop(receiver)
            try:
                results[key] = receiver.recv()
            except EOFError:
                process.join()
                results[key] = Measure(f"**over {limit} s**" if -process.exitcode in TIMEOUTS else "**crashed**")
            process.join()
            print(key, results[key], file=sys.stderr)
    return results


def serve(task: Callable[[], Any], sender: Connection, limit: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (limit, limit + 1))  # a command inherits it
    signal.alarm(10 * limit)  # for one that hangs
    sender.send(task())


def prepare(name: str, scale: int, folder: Path, *, with_files: bool) -> dict[str, Any]:
    warnings.simplefilter("ignore")  # of models that have not converged
    case = CASES[name](scale)
    folder.mkdir()
    (folder / "case.pickle").write_bytes(pickle.dumps(case))
    return write_files(case, scale, folder) if with_files else {}


def time_call(verb: str, scale: int, folder: Path) -> Measure:
    """Memory is what the call adds to the process, which already holds the data and the model."""
    with (folder / "case.pickle").open("rb") as file:
        case, ask, in_model = pickle.load(file), Caller.ask, []

    def timed_ask(caller: Caller, batch: Any) -> Any:
        started = time.process_time()
        answers = ask(caller, batch)
        in_model.append(time.process_time() - started)
        return answers

    Caller.ask = timed_ask  # a wrapper around the model would hide its type from `invert`
    held, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    answer = str(VERBS[verb].call(case, scale))
    seconds, peak = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Measure(answer, seconds, (peak - held) / 1024, sum(in_model) / seconds if in_model else None)


def time_command(command: str, folder: Path, *, is_first: bool) -> Measure:
    """Memory is that of the whole process."""
    with tempfile.TemporaryDirectory() as empty:
        arguments = [sys.executable, "-m", "leadline", *shlex.split(command), "--trust", "-o", f"{empty}/result.html"]
        environment = os.environ | {"OMP_NUM_THREADS": "1"} | ({"NUMBA_CACHE_DIR": empty} if is_first else {})
        done = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode == -signal.SIGXCPU:
        return Measure("**over the limit**")
    if done.returncode in (1, 2):
        print(done.stderr, file=sys.stderr)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Measure(str(done.returncode), used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def warm_up() -> None:
    """Import and compile here, so that no forked process has to."""
    case = CASES["40-rows"](1)
    for verb in ("explain", "summarize", "compare", "invert_near"):
        VERBS[verb].call(case, 1)


def cells(measures: list[Measure], field: str, form: str) -> str:
    values = [getattr(measure, field) for measure in measures]
    return " / ".join("-" if value is None else format(value, form) for value in values)


def growth(usual: Measure, large: Measure) -> str:
    return f"{large.seconds / usual.seconds:.1f}x" if usual.seconds and large.seconds else "-"


def print_table(header: list[str], rows: Iterator[list[str]]) -> None:
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|", flush=True)


def run_calls(pairs: list[tuple[str, str]], root: Path, run: Callable[..., Any]) -> None:
    warm_up()
    keys = itertools.product(pairs, SCALES)
    found = run({(v, c, scale): partial(time_call, v, scale, root / f"{c}-{scale}") for (v, c), scale in keys})

    def row(verb: str, case: str) -> list[str]:
        both = [found[verb, case, scale] for scale in SCALES]
        figures = [cells(both, "megabytes", ".0f"), cells(both, "in_model", ".0%"), cells(both, "answer", "")]
        return [verb, case, cells(both, "seconds", ".2f"), growth(*both), *figures]

    header = ["library", "case", "seconds, 1x / 10x", "growth", "MB added", "in the model", "answer"]
    print_table(header, itertools.starmap(row, pairs))


def run_commands(pairs: list[tuple[str, str]], root: Path, run: Callable[..., Any], values: Mapping[Any, Any]) -> None:
    tasks = {}
    for (verb, case), (scale, is_first) in itertools.product(pairs, COMMAND_RUNS):
        command, folder = VERBS[verb].command.format(**values[case, scale]), root / f"{case}-{scale}"
        tasks[verb, case, scale, is_first] = partial(time_command, command, folder, is_first=is_first)
    found = run(tasks)

    def row(verb: str, case: str) -> list[str]:
        first, *both = (found[verb, case, *one] for one in COMMAND_RUNS)
        figures = [growth(*both), cells(both, "megabytes", ".0f"), cells([first, *both], "answer", "")]
        return [verb, case, cells([first], "seconds", ".1f"), cells(both, "seconds", ".1f"), *figures]

    header = ["command", "case", "first run", "seconds, 1x / 10x", "growth", "peak MB", "exit codes"]
    print_table(header, itertools.starmap(row, pairs))


def command_pairs(pairs: list[tuple[str, str]], *, every: bool) -> list[tuple[str, str]]:
    """Unless `every`, the verbs take turns among the tables, since a command repeats the library's work."""
    turns = dict(zip(VERBS, itertools.cycle(TABLES)))
    return [(v, c) for v, c in pairs if VERBS[v].command and (every or c not in TABLES or c == turns[v])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verbs", nargs="+", choices=VERBS, default=list(VERBS))
    parser.add_argument("--cases", nargs="+", choices=CASES, help="given these, every command runs on each of them")
    parser.add_argument("--only", choices=["library", "commands"])
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--limit", type=int, default=60, help="processor seconds for one measurement")
    options = parser.parse_args()
    threadpool_limits(1)  # OpenMP's threads do not survive a fork
    pairs = [(verb, case) for verb in options.verbs for case in VERBS[verb].cases if case in (options.cases or CASES)]
    calls = [] if options.only == "commands" else pairs
    commands = [] if options.only == "library" else command_pairs(pairs, every=bool(options.cases))
    run = partial(in_processes, jobs=options.jobs, limit=options.limit)
    with tempfile.TemporaryDirectory() as name:
        root, with_files, tasks = Path(name), {case for _, case in commands}, {}
        for (_, case), scale in itertools.product(calls + commands, SCALES):
            tasks[case, scale] = partial(prepare, case, scale, root / f"{case}-{scale}", with_files=case in with_files)
        values = run(tasks, limit=600)
        if commands:  # first, since a command's peak memory is never below that of the process which starts it
            in_processes({"compiling": warm_up}, 1, 600)
            run_commands(commands, root, run, values)
        if calls:
            run_calls(calls, root, run)


if __name__ == "__main__":
    main()

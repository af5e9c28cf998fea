import inspect
import os
import pickle
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import Recorded, Switches
from threadpoolctl import threadpool_info

import leadline as ll
from leadline._cli import main

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {"a": RNG.normal(size=1500).round(2), "b": RNG.integers(50, size=1500), "c": RNG.choice(list("xyz"), 1500)}
)
ROWS = DATA[:240]
LOOPBACK = {"HYDRA_IFACE": "lo", "FI_TCP_IFACE": "lo", "FI_SOCKETS_IFACE": "lo", "UCX_TLS": "self,sm"}


def model(rows):
    return np.where(rows["a"] + rows["b"] / 25 + (rows["c"] == "x") > 2, "yes", "no")


@pytest.fixture(scope="module")
def expected():
    return ll.Explainer(model, DATA).explain_many(ROWS)


@pytest.mark.parametrize("executor", [ll.Threads(3), ll.Processes(2)])
def test_every_executor_gives_the_same_rules(executor, expected):
    assert ll.Explainer(lambda rows: model(rows), DATA).explain_many(ROWS, executor=executor) == expected
    summary = ll.Explainer(model, DATA).summarize(max_rules=3)
    assert ll.Explainer(model, DATA).summarize(max_rules=3, executor=executor) == summary
    units = ll.SpaceExplainer(lambda on: on[:, 1] & on[:, 2], Switches)
    assert units.explain_many([4, 5, 6], executor=executor) == units.explain_many([4, 5, 6])


def test_an_explainer_can_be_pickled(expected):
    assert pickle.loads(pickle.dumps(ll.Explainer(model, DATA))).explain_many(ROWS) == expected


@pytest.mark.parametrize("kind", [ll.Threads, ll.Processes])
def test_workers_share_the_cores(kind):
    with kind(2).open(lambda _: max(pool["num_threads"] for pool in threadpool_info())) as mapper:
        assert max(n for _, n in mapper([np.zeros(1)] * 2)) <= max(os.cpu_count() // 2, 1)


def test_a_lost_worker_costs_a_retry(expected, tmp_path, caplog):
    home, mark = os.getpid(), tmp_path / "died"

    def dying(rows):
        if os.getpid() != home and not mark.exists():
            mark.touch()
            os._exit(1)
        return model(rows)

    assert ll.Explainer(dying, DATA).explain_many(ROWS, executor=ll.Processes(2)) == expected
    assert "worker was lost" in caplog.text


def test_a_flaky_model_costs_a_retry_and_a_broken_one_ends_the_run(expected):
    calls = []

    def flaky(rows):
        calls.append(len(rows))
        if len(calls) % 3 == 1 or broken:
            rows["a"] = 0.0
            raise ConnectionError("gone")
        return model(rows)

    broken = False
    explainer = ll.Explainer(flaky, DATA)
    assert explainer.explain_many(ROWS) == expected
    broken = True
    with pytest.raises(ll.ModelError, match=r"ConnectionError.*gone"):
        explainer.explain_many(ROWS)


def test_a_model_that_cannot_travel_is_named():
    with Path(os.devnull).open("w") as handle:
        explainer = ll.Explainer(lambda rows: model(rows) if handle else None, DATA)
        with pytest.raises(ll.InputError, match="cannot be sent"):
            explainer.explain_many(ROWS, executor=ll.Processes(2))
    with pytest.raises(ll.InputError, match="executor must be"):
        explainer.explain_many(ROWS, executor=2)


def script(body):
    folder = str(Path(__file__).parent)
    return f"import sys\nsys.path.insert(0, {folder!r})\nfrom test_executors import *\n{textwrap.dedent(body)}"


def test_a_killed_run_resumes_with_the_same_output(expected, tmp_path):
    file = tmp_path / "run.jsonl"
    killed = f"""
        from leadline._results import checkpoint
        checkpoint.LOT_SECONDS = 0
        def mortal(rows):
            if os.path.exists({str(file)!r}) and len(open({str(file)!r}).readlines()) > 50:
                os.kill(os.getpid(), 9)
            return model(rows)
        ll.Explainer(mortal, DATA).explain_many(ROWS, checkpoint={str(file)!r})
    """
    assert subprocess.run([sys.executable, "-c", script(killed)], check=False).returncode
    file.write_bytes(file.read_bytes()[:-9])
    assert 50 <= len(file.read_bytes().splitlines()) < len(ROWS)
    assert file.stat().st_mode & 0o077 == 0
    explainer = ll.Explainer(recorded := Recorded(model), DATA)
    assert explainer.explain_many(ROWS, checkpoint=file) == expected
    n_rows = recorded.n_rows
    assert explainer.explain_many(ROWS, checkpoint=file) == expected
    assert recorded.n_rows == n_rows


def test_a_checkpoint_of_another_run_is_refused_and_kept(tmp_path):
    file, other = tmp_path / "run.jsonl", tmp_path / "notes.txt"
    ll.Explainer(model, DATA).explain_many(ROWS[:5], checkpoint=file)
    other.write_text("my notes")
    before = file.read_bytes()
    for explainer, rows, path, message in [
        (ll.Explainer(model, DATA), ROWS[1:6], file, "other rows"),
        (ll.Explainer(model, DATA, seed=1), ROWS[:5], file, "options"),
        (ll.Explainer(lambda rows: rows["a"] > 0, DATA), ROWS[:5], file, "other answers of the model"),
        (ll.Explainer(model, DATA), ROWS[:5], other, "some other file"),
    ]:
        with pytest.raises(ll.InputError, match=message):
            explainer.explain_many(rows, checkpoint=path)
    assert (file.read_bytes(), other.read_text()) == (before, "my notes")


def test_a_checkpoint_in_format_1_still_resumes(tmp_path):
    data, file = pd.DataFrame({"x": range(100)}), tmp_path / "run.jsonl"
    shutil.copy(Path(__file__).parent / "stored" / "checkpoint-1.jsonl", file)
    explainer = ll.Explainer(recorded := Recorded(lambda rows: rows["x"] >= 50), data)
    n_rows, anchors = recorded.n_rows, explainer.explain_many(data[48:52], checkpoint=file)
    assert ([str(anchor.rule) for anchor in anchors], recorded.n_rows) == (["x < 50"] * 2 + ["x >= 50"] * 2, n_rows)


def test_the_command_line(expected, tmp_path, capsys):
    DATA.to_csv(tmp_path / "data.csv", index=False)
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "grader.py").write_text(f"import numpy as np\n{inspect.getsource(model)}")
    given = [f"{tmp_path}/grader.py:model", f"{tmp_path}/rows.csv", "--reference", f"{tmp_path}/data.csv", "--all"]
    for executor in ("processes:2", "threads"):
        checkpoint = ["--checkpoint", f"{tmp_path}/{executor[0]}.jsonl"]
        with pytest.raises(SystemExit, match="0"):
            main(["explain", *given, "--executor", executor, *checkpoint, "-o", f"{tmp_path}/out.json"])
        assert [one.rule for one in ll.load_result(tmp_path / "out.json")] == [one.rule for one in expected]
    with pytest.raises(SystemExit, match="1"):
        main(["explain", *given, "--executor", "processes:many"])
    assert "--executor takes" in capsys.readouterr().err


def test_two_ranks_of_mpi_agree_with_one_process(tmp_path):
    pytest.importorskip("mpi4py")
    ranks = f"""
        mpi, explainer = ll.MPI(), ll.Explainer(recorded := Recorded(model), DATA)
        alone, set_up = ll.Explainer(whole := Recorded(model), DATA), recorded.n_rows
        file = {str(tmp_path / "run.jsonl")!r}
        assert explainer.explain_many(ROWS, executor=mpi, checkpoint=file) == alone.explain_many(ROWS)
        assert mpi.n_workers == 2 and set_up < recorded.n_rows < whole.n_rows
        assert explainer.summarize(max_rules=3, executor=mpi) == alone.summarize(max_rules=3)
        with pytest.raises(ll.InputError, match="different work"):
            explainer.explain_many(ROWS[int(mpi.leads) :], executor=mpi)
        recorded.function = model if mpi.leads else None
        with pytest.raises(ll.ModelError, match="TypeError"):
            explainer.explain_many(DATA[-20:], executor=mpi)
        print("done")
    """
    mpiexec = shutil.which("mpiexec", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    command = [mpiexec, "-n", "2", sys.executable, "-c", script(ranks)]
    run = subprocess.run(command, capture_output=True, text=True, timeout=200, check=False, env=os.environ | LOOPBACK)
    assert (run.returncode, run.stdout.count("done")) == (0, 2), run.stderr


def test_rows_in_the_same_bins_get_what_they_would_alone():
    rows = pd.concat([DATA[:150].assign(a=DATA["a"][:150] + shift) for shift in (0, 1e-4, 0, 9)] * 8, ignore_index=True)
    together, alone = ll.Explainer(model, DATA).explain_many(rows), ll.Explainer(model, DATA)
    assert [together[row] for row in range(-600, 0, 3)] == [
        alone.explain(rows.iloc[[row]]) for row in range(-600, 0, 3)
    ]

"""Everyday uses of libraries. This file is sent into the sandbox as if it were a submission."""

import os
import sys
from pathlib import Path

JOBS = 4 if __name__ == "work" else 1  # outside, more would take seconds to start


def outcome(name, *arguments):
    return repr(globals()[name](*arguments))


def flowers():
    from sklearn.datasets import load_iris

    return load_iris(return_X_y=True)


def neighbours_and_clusters():
    from sklearn.cluster import KMeans
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.neighbors import KNeighborsClassifier

    X, y = flowers()
    models = [
        KNeighborsClassifier(algorithm="brute"),
        KMeans(3, random_state=0),
        HistGradientBoostingClassifier(max_iter=5),
    ]
    return [model.fit(X, y).predict(X).tolist() for model in models]


def all_cores():
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import cross_val_score

    forest = RandomForestClassifier(5, n_jobs=-1, random_state=0)
    return cross_val_score(forest, *flowers(), cv=2, n_jobs=JOBS).tolist()


def estimator_checks():
    from sklearn.naive_bayes import GaussianNB
    from sklearn.utils.estimator_checks import check_estimator

    return [result["status"] for result in check_estimator(GaussianNB(), on_fail=None)]


def event_loop():
    import asyncio

    async def both():
        return await asyncio.gather(asyncio.sleep(0.001, "slept"), asyncio.to_thread(abs, -1))

    return asyncio.run(both())


def pools_of_threads():
    from concurrent.futures import ThreadPoolExecutor
    from multiprocessing.pool import ThreadPool
    from threading import Barrier

    with ThreadPoolExecutor(32) as executor, ThreadPool(2) as pool:
        together = Barrier(32)
        return sorted(executor.map(lambda _: together.wait(), range(32))), pool.map(abs, [-1])


def files():
    import mimetypes
    import shutil
    import sqlite3
    import tempfile

    import numpy as np

    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/a.npy", np.arange(3))
        shutil.copytree(folder, "copied")
    Path("touched").touch()
    with sqlite3.connect("table.db") as database:
        database.execute("create table t as select 7 as n")
        rows = database.execute("select n from t").fetchall()
    mapped = np.load("copied/a.npy", mmap_mode="r").tolist()
    return mapped, rows, Path("touched").exists(), mimetypes.guess_type("a.png")


def scientific():
    import numpy as np
    from scipy import fft, integrate, optimize, sparse, spatial, stats

    points = np.random.default_rng(0).random((200, 200))
    return [
        optimize.linprog([1, 1], A_ub=[[-1, -2]], b_ub=[-2]).fun,
        integrate.quad(np.sin, 0, 1)[0],
        fft.fft2(points, workers=2)[1, 1],
        spatial.KDTree(points).query(points[:3], 2, workers=2)[1].tolist(),
        spatial.ConvexHull(points[:, :2]).volume,
        sparse.linalg.eigsh(sparse.csr_array(points + points.T), 1, v0=points[0])[0].round(6),
        stats.ttest_ind(points[0], points[1]).pvalue,
    ]


def tables_and_plots():
    import pandas as pd

    table = pd.DataFrame({"kind": list("aab"), "size": [1, 2, 4]})
    table.to_csv("table.csv.gz")
    axes = pd.read_csv("table.csv.gz").groupby("kind")["size"].mean().plot.bar(title=r"$\alpha$")
    for ending in ("png", "pdf", "svg"):
        axes.figure.savefig(f"plot.{ending}")
    noon = pd.Timestamp("2024-07-01 12:00", tz="Europe/Paris").tz_convert("UTC")
    return Path("plot.png").read_bytes()[:4], str(noon)


def network():
    import torch
    from torch.utils.data import DataLoader, TensorDataset

    model = torch.nn.Sequential(torch.nn.Conv1d(1, 2, 3), torch.nn.Flatten(), torch.nn.Linear(4, 1))
    optimiser = torch.optim.Adam(model.parameters())
    examples = TensorDataset(torch.rand(8, 1, 4), torch.rand(8, 1))
    untrained = model[2].weight.clone()
    for inputs, targets in DataLoader(examples, 4, shuffle=True, num_workers=2):
        torch.nn.functional.mse_loss(model(inputs), targets).backward()
        optimiser.step()
    torch.save(model.state_dict(), "weights.pt")
    saved = torch.load("weights.pt")["2.weight"]
    return saved.equal(model[2].weight) and not saved.equal(untrained)


def plain_pytest():
    import pytest

    with open("test_it.py", "w") as file:  # noqa: PTH123
        file.write(
            "import os\n"
            "def test_it(tmp_path, capfd, monkeypatch):\n"
            "    monkeypatch.chdir(tmp_path)\n"
            "    open('note', 'w').close()\n"
            "    os.write(1, b'said')\n"
            "    assert capfd.readouterr().out == 'said' and os.listdir(tmp_path) == ['note']\n"
        )
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    return int(pytest.main(["-q", "-c", os.devnull, "--rootdir=.", "--confcutdir=.", "test_it.py"]))


def ipython():
    from IPython.core.interactiveshell import InteractiveShell

    main = sys.modules["__main__"]
    shell = InteractiveShell.instance()
    result = shell.run_cell("import asyncio\n%time a = 6\nawait asyncio.sleep(0, a * 7)")
    sys.modules["__main__"] = main
    return result.result

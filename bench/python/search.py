"""Times a grid search on workers that have scikit-learn loaded, and prints the seconds of each
round. Usage: search.py vagus|dask ROUNDS"""
import json
import sys
import time

import joblib
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

NODES = 4
GRID = {"C": [0.1, 1, 10], "gamma": [0.0001, 0.001, 0.01]}


def load() -> None:
    """Holds its worker until each has come this far."""
    import os
    import sklearn.model_selection  # noqa: F401
    import sklearn.svm  # noqa: F401
    open(f"loaded-{os.getpid()}", "w").close()
    while sum(name.startswith("loaded-") for name in os.listdir()) < NODES:
        time.sleep(0.1)


def search() -> float:
    start = time.perf_counter()
    found = GridSearchCV(SVC(), GRID, cv=5, n_jobs=NODES, refit=False)
    assert found.fit(*load_digits(return_X_y=True)).best_score_ > 0.9
    return time.perf_counter() - start


if __name__ == "__main__":
    settings = {}
    if sys.argv[1] == "vagus":
        import vagus.joblib  # noqa: F401
        settings = {"idle_time": 600}
    else:
        import distributed
        client = distributed.Client(scheduler_file="scheduler.json", timeout=300)
        client.wait_for_workers(NODES)
        client.run(load)
    with joblib.parallel_backend(sys.argv[1], **settings):
        if sys.argv[1] == "vagus":
            joblib.Parallel(NODES, batch_size=1)(joblib.delayed(load)() for _ in range(NODES))
        print(json.dumps([search() for _ in range(int(sys.argv[2]))]))

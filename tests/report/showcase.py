"""A folder of results that fills every kind of column."""

from evbench.core.result import Cost
from tests.report.results import HOSTILE, make_run


def make_showcase(root):
    data = {"labels": "expected", "source": "event_raw", "crop": "head, from where the events are"}
    data["caveats"] = ["The official validation users are the test set."]
    c3d = Cost(parameters=78_000_000, dense_macs=3.9e10, latency_ms=41.7, hardware="Xeon, 2 threads")
    snn = Cost(parameters=120_000, dense_macs=2e8, accumulates=4e6, activation_sparsity=0.93, steps=12)
    for seed, right in enumerate([(12, 15, 9, 18, 14, 10), (13, 15, 11, 17, 15, 12)]):
        command = f"evbench run --task fer --dataset nefer --model c3d --seed {seed}"
        make_run(root, right=right, spec={"seed": seed}, data=data, cost=c3d, command=command)
    make_run(root, right=(11, 16, 7, 15, 14, 11), spec={"lr": 0.01}, data=data, cost=c3d, trials=4)
    snn = snn.model_copy(update={"uncounted": ["GRU"]})
    make_run(root, "snn", (9, 10, 6, 14, 9, 8), spec={"representation": "counts"}, data=data, cost=snn)
    make_run(root, "majority", (3,) * 6, spec={"representation": None}, data=data, cost=Cost(parameters=0))

    for number, name in enumerate(HOSTILE):
        spec = {"dataset": "toy-faces", "protocol": "paper", "representation": name}
        data = {"name": HOSTILE[0], "kind": "synthetic", "simulated": True, "caveats": [name], "crop": name}
        texts = {"command": name, "pretraining": name, "external": number == 1}
        make_run(
            root, name, (20 - number, 12, 17 - 2 * number), classes=HOSTILE, spec=spec, data=data, **texts
        )

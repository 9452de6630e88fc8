import os
import shutil
import signal
import socket
from functools import partial
from pathlib import Path

import msgspec
import pytest

from manyseek.bench import workers
from manyseek.bench.study import bench
from manyseek.errors import InputError

pytestmark = pytest.mark.slow
distributed = pytest.importorskip("distributed")

EXAMPLE = Path(__file__).parents[2] / "examples" / "my_policy.py"


def untimed(study):
    groups = (trials for by_policy in study.outcomes.values() for trials in by_policy.values())
    return [msgspec.structs.replace(outcome, decision_ms_p50=None) for trials in groups for outcome in trials]


def test_a_cluster_survives_a_killed_worker_and_matches_joblib_exactly(tmp_path):
    on_loopback = {"dashboard_address": "127.0.0.1:0"}
    cluster = distributed.LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs=on_loopback,
        worker_dashboard_address="127.0.0.1:0",
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        # The workers have started already, so they know of this file only if the study sends it.
        policy = f"{shutil.copy(EXAMPLE, tmp_path / 'policy_to_upload.py')}:MostDoubt"
        study = partial(bench, "nats-paper", ["lossy"], ["nats", policy], trials=15, looks=60)
        victim = min(client.run(os.getpid).values())
        killed = []

        def kill_a_worker(done, total):
            if done == 3:
                os.kill(victim, signal.SIGKILL)
                killed.append(victim)

        on_cluster = study(scheduler=cluster.scheduler_address, progress=kill_a_worker)
    assert killed
    assert any("1" in outcome.recovered for outcome in untimed(on_cluster))
    assert untimed(on_cluster) == untimed(study(jobs=2)) == untimed(study(jobs=1))


def test_a_scheduler_that_is_not_there_gives_one_message(monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_S", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
            bench("nats-paper", policies=["rnd"], scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")

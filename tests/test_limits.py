"""Input past a stated limit is refused before it can use up the memory."""

import resource
import subprocess
import sys

import pytest
from map_files import CENTER, write_mission

MEMORY_CAP = 1_500_000_000
CASES = {
    "grid": ("simulate mission.toml", {"terrain": "cell_m = 0.01"}),
    "area": (f"init --dem dem.tif --center {CENTER.replace(' ', '')} --size-m 900000 --out big.toml", {}),
    "team": ("simulate mission.toml", {"tables": "[[team]]\ncount = 1000000000"}),
    "targets": ("simulate mission.toml", {"tables": "[scenario]\ntargets = 1000000000"}),
    "camera range": ("simulate mission.toml", {"tables": "[sensors.down]\nrange_m = 1e9"}),
    "mission file": ("simulate mission.toml", {"tables": "# padding\n" * 200_000}),
    "nesting": ("simulate mission.toml", {"tables": "[search]\npolicy = " + "[" * 100_000}),
    "dense methods": ("simulate mission.toml --policy spats", {"terrain": "cell_m = 2"}),
    "trials": ("bench nats-paper --trials 1000000000", {}),
    "robots in a study": ("bench nats-paper --scenario base,robots=1000000000", {}),
}


@pytest.mark.slow
@pytest.mark.parametrize("limit", CASES)
def test_it_is_refused_in_one_message_under_a_memory_cap(limit, tmp_path):
    command, parts = CASES[limit]
    write_mission(tmp_path, **parts)
    result = subprocess.run(
        [sys.executable, "-m", "manyseek", *command.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP)),
    )
    assert result.returncode in (1, 2) and "Traceback" not in result.stderr and "Error" in result.stderr, result.stderr

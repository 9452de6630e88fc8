import subprocess
import sys
from pathlib import Path

import pytest

from manyseek import compiling

KERNELS = """
import numpy as np
from manyseek.compiling import kernel

@kernel
def part(values, count):
    if count > len(values):
        raise ValueError("too few")
    return values[:count].copy()

@kernel(fastmath={"contract"})
def ratio(values, count):
    return (part(values, count)[-1] + part(values, 1)[0]) / values[1]

values = np.array([1.0, 0.0, 2.0])
assert ratio(values, 3) == np.inf and ratio(values + 1, 3) == 5 and list(part(values, 2)) == [1, 0]
try:
    ratio(values, 4)
except ValueError as error:
    print(error, sum(ratio.stats.cache_hits.values()), len(part.signatures))
"""


def test_a_kernel_that_calls_another_is_compiled_once_and_then_read_from_disk(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)
    command = [sys.executable, str(tmp_path / "kernels.py")]
    printed = [subprocess.run(command, capture_output=True, text=True, check=True).stdout for _ in range(2)]
    assert printed == ["too few 0 1\n", "too few 1 1\n"]


def doubled_length(folder, point_module, factor):
    """Runs a package whose kernel's own file never changes, as after an update that touched only the others."""
    for name, text in {
        "compiling": Path(compiling.__file__).read_text(),
        point_module: "from typing import NamedTuple\nclass Point(NamedTuple):\n    x: float\n",
        "parts": f"from compiling import kernel\nfrom {point_module} import Point\n"
        f"@kernel\ndef scaled(point):\n    return {factor} * point.x\n",
        "main": "from compiling import kernel\nfrom parts import Point, scaled\n"
        "@kernel\ndef doubled(point):\n    return 2 * scaled(point)\nprint(doubled(Point(1.0)))\n",
    }.items():
        if name != "main" or not (folder / "main.py").exists():
            (folder / f"{name}.py").write_text(text)
    return float(subprocess.run([sys.executable, "-B", folder / "main.py"], capture_output=True, check=True).stdout)


@pytest.mark.slow
@pytest.mark.parametrize("point_module", ["points", "moved"])
def test_code_on_disk_is_not_used_once_anything_that_it_was_made_from_has_changed(tmp_path, point_module):
    assert doubled_length(tmp_path, "points", 3) == 6
    (tmp_path / "points.py").unlink()
    assert doubled_length(tmp_path, point_module, 5) == 10

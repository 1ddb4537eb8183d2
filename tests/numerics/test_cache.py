import os
import shutil
import subprocess
import sys
from pathlib import Path

import manchot
from manchot.numerics.hashing import hash_package_source

PLAY = """
import sys, manchot as mc
print(mc.simulate(mc.Bandit.bernoulli([0.5, 0.6]), mc.UCB(), 50, 64, seed=0)[0].mean_regret)
print("numba.np.arraymath" in sys.modules)
"""


def test_cached_kernels_run_without_loading_the_compiler():
    first, second = (subprocess.check_output([sys.executable, "-c", PLAY], text=True).split() for _ in "12")
    assert second == [first[0], "False"]


# One small kernel, so that each process compiles for a moment only.
KERNEL = """
import sys
from manchot.engines.step.block import Block, restart
from manchot.numerics.jit import kernel
from manchot.policies.contract import Game, Memory
block = Block(2, 1, Game(), Memory(), 0, 1)
kernel(restart)(block.address, 1, 0)
print(block.choice_key[0])
"""


def run_python(code, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    process = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout, "Compiling" in process.stderr


def flip_one_bit(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


def test_a_damaged_or_unwritable_file_is_a_cache_miss(tmp_path):
    expected, has_compiled = run_python(KERNEL, NUMBA_CACHE_DIR=tmp_path)
    assert has_compiled
    [path] = tmp_path.rglob("*.nbc")
    for damage in (lambda content: b"", flip_one_bit):
        path.write_bytes(damage(path.read_bytes()))
        assert run_python(KERNEL, NUMBA_CACHE_DIR=tmp_path) == (expected, True)
    assert run_python(KERNEL, NUMBA_CACHE_DIR=tmp_path) == (expected, False)
    path.unlink()
    path.mkdir()  # It can be neither read nor replaced, even by root.
    assert run_python(KERNEL, NUMBA_CACHE_DIR=tmp_path) == (expected, True)
    assert list(path.parent.iterdir()) == [path]


OUT_OF_BOUNDS = """
import numpy as np, manchot as mc
class Mine(mc.IndexPolicy):
    def index(self, arm, game):
        return np.sort(np.ones(9))[int(arm.pulls)] + arm.mean
try:
    mc.simulate(mc.Bandit.bernoulli([0.5, 0.6]), Mine(), 50, 1, seed=0)
except mc.PolicyError as error:
    print(error)
"""


def test_numbas_debug_settings_change_nothing(tmp_path):
    settings = {"NUMBA_DISABLE_JIT": 1, "NUMBA_BOUNDSCHECK": 0, "NUMBA_CACHE_DIR": tmp_path}
    output, has_compiled = run_python(OUT_OF_BOUNDS, **settings)
    assert has_compiled
    assert output == "mine raised IndexError: index is out of bounds (in index, line 5).\n"


def test_an_edit_to_any_module_changes_the_hash_of_the_package(tmp_path):
    package = shutil.copytree(
        Path(manchot.__file__).parent, tmp_path / "manchot", ignore=shutil.ignore_patterns("__pycache__")
    )
    code = "from manchot.numerics.hashing import hash_package_source; print(hash_package_source())"
    assert run_python(code, PYTHONPATH=tmp_path)[0].strip() == hash_package_source()
    with (package / "engines/step/learning.py").open("a") as file:
        file.write("_NEGLIGIBLE = 0.0\n")
    assert run_python(code, PYTHONPATH=tmp_path)[0].strip() != hash_package_source()

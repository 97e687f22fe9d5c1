"""What we ask of numba's internals, which pyproject.toml's bound on its version protects."""

import subprocess
import sys

import numpy as np
import pytest
from numba.core.errors import NumbaError

from skewtree.runtime import jit
from skewtree.runtime.jit import array_at, inlined, kernel, step


@step
def doubled(value):
    return 2 * value


@inlined
def first_at(like, address):
    return array_at(like, address)[0]


def uncached(source, **names):
    """A kernel from text, for which numba keeps no file that would spare it from compiling."""
    exec(source, names)
    return kernel(names["run"])


def test_a_step_is_compiled_once_for_all_constants():
    assert uncached("def run(): return doubled(1) + doubled(2)", doubled=doubled)() == 6
    assert len(doubled.signatures) == 1


def test_a_kernel_cannot_allocate():
    with pytest.raises(NumbaError, match="zeros"):
        uncached("def run(): return np.zeros(3)[0]", np=np)()


def test_an_array_is_read_at_an_address():
    other = np.array([7.0, 8.0])
    run = uncached("def run(like, address): return first_at(like, address)", first_at=first_at)
    assert run(np.zeros(2), other.ctypes.data) == 7


def test_the_cache_is_named_after_every_source_that_a_kernel_can_use(tmp_path, monkeypatch):
    sources = {
        "a/deep/kernels.py": "from skewtree.b import sizes\nfrom skewtree.b.steps import (\ngo)",
        "b/__init__.py": "",
        "b/sizes.py": "RUN = 8",
        "b/steps.py": "from skewtree.b.codes import N_CODES",
        "b/codes.py": "N_CODES = 64",
        "b/unrelated.py": "",
    }
    monkeypatch.setattr(jit, "_PACKAGE", package := tmp_path / "skewtree")

    def folder(changed=None):
        for name, text in sources.items():
            (package / name).parent.mkdir(parents=True, exist_ok=True)
            (package / name).write_text(text + "\nCHANGED = 1" * (name == changed))
        cached = jit._cache_folder, jit._imports, jit._source
        for each in cached:
            each.cache_clear()
        found = jit._cache_folder("skewtree.a.deep.kernels")
        for each in cached:
            each.cache_clear()
        return found

    usual = folder()
    assert [name for name in sources if folder(name) == usual] == ["b/unrelated.py"]


@step
def quadrupled(value):
    return doubled(doubled(value))


def test_a_step_gets_machine_code_only_inside_the_kernels_that_reach_it():
    source = "def run(value): return quadrupled(value) + doubled(value)"
    assert uncached(source, quadrupled=quadrupled, doubled=doubled)(3) == 18
    assert uncached(source, quadrupled=quadrupled, doubled=doubled)(5) == 30
    [compiled] = quadrupled.overloads.values()
    assert compiled.fndesc.mangled_name + ":" not in compiled.library.get_asm_str()


def test_cached_kernels_run_without_numbas_compiler_or_allocator():
    script = """
import sys, numpy, skewtree
from numba.core.runtime import rtsys
X = numpy.random.default_rng(0).normal(size=(300, 4))
for kind in (skewtree.TreeClassifier, skewtree.AutoTreeClassifier, skewtree.ScorecardClassifier):
    assert kind().fit(X, X[:, 0] > 1).score(X, X[:, 0] > 1) > 0.95
print(rtsys._init, "numba.np.arraymath" in sys.modules)
"""
    for _ in range(2):  # the first may have to compile
        run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "False False\n", run.stderr

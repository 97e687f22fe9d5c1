"""Ctrl-C while a command is still importing what it needs."""

import subprocess
import sys

import pytest

from tests.tables import EXAMPLE

#: Runs `python -m skewtree`, and interrupts its first import of one module.
PROGRAM = """
import runpy, signal, sys

class Interrupter:
    def find_spec(self, name, *_):
        if name == {module!r}:
            try:
                signal.default_int_handler(signal.SIGINT, None)
            except KeyboardInterrupt as error:
                raise {raised}

sys.meta_path.insert(0, Interrupter())
runpy.run_module("skewtree", run_name="__main__")
"""


@pytest.mark.parametrize("module", ["cyclopts", "numpy"])
@pytest.mark.parametrize("raised", ["error", "ImportError('initialization failed') from error"])
def test_an_interrupted_import_ends_quietly(module, raised):
    program = PROGRAM.format(module=module, raised=raised)
    run = subprocess.run(
        [sys.executable, "-c", program, "inspect", EXAMPLE], capture_output=True, text=True
    )
    assert (run.returncode, run.stderr) == (130, "Error: Interrupted.\n")

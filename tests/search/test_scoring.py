"""The table of logarithms, which kernels know only by its address."""

import subprocess
import sys

PROGRAM = """
import threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from skewtree.search.scoring import entropy_table_for

together = threading.Barrier(8)

def address(_):
    together.wait()
    return entropy_table_for(np.ones(2)).logs

print(len(set(ThreadPoolExecutor(8).map(address, range(8)))))
"""


def test_threads_that_start_together_share_one_table():
    """Any other would be freed while it was in use, and the scores would be garbage."""
    run = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert run.stdout == "1\n", run.stderr

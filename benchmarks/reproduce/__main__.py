"""Run the experiments of the ImbTree and CC-C4.5 papers, and print our figures beside theirs."""

import argparse
import time
import warnings

from benchmarks.reproduce import cc45, imbtree, rivals
from benchmarks.timing import machine, seconds
from skewtree import DataNotice

parser = argparse.ArgumentParser(prog="python -m benchmarks.reproduce", description=__doc__)
parser.add_argument("--only", choices=["imbtree", "rivals", "cc45"])
parser.add_argument("--repeats", type=int, default=1, help="ImbTree: 10-fold cross-validations")
parser.add_argument("--trials", type=int, default=20, help="CC-C4.5: draws; the paper has 1000")
options = parser.parse_args()
if min(options.repeats, options.trials) < 1:
    parser.error("--repeats and --trials must be at least 1")

warnings.simplefilter("ignore", DataNotice)  # some classes have fewer rows than there are folds
machine()
start = time.perf_counter()
if options.only in (None, "imbtree"):
    imbtree.report(options.repeats)
if options.only in (None, "rivals"):
    rivals.report(options.repeats)
if options.only in (None, "cc45"):
    cc45.report(options.trials)
print(f"\nThat took {seconds(time.perf_counter() - start)}.")

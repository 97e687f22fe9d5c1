"""Files through the command line: publishers' own files, cost files, limits and failing disks."""

import gzip
import io
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skewtree as st
from skewtree.data import schema
from tests.io.samples import cells, loans, saved, text, workbook
from tests.shared import SHARED, needs_shared

FIT = ("--target", "class", "--cv", "none")
THYROID = {
    "negative": 2580,
    "compensated hypothyroid": 154,
    "primary hypothyroid": 64,
    "secondary hypothyroid": 2,
}
linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's resource limits")


@needs_shared
@pytest.mark.parametrize(
    ("name", "words", "counts"),
    [
        ("processed.cleveland.data", "--target column_14", {0: 164, 1: 55, 2: 36, 3: 35, 4: 13}),
        ("horse-colic.data", "--target column_24", {1: 191, 2: 109}),
        ("allhypo.data", "", THYROID),
        ("allhypo.names", "", THYROID),
        ("adult.test", "--target column_15", {"<=50K.": 3053, ">50K.": 947}),
        ("bank-full.csv", "--target y", {"no": 3986, "yes": 536}),
        ("credit-g.arff", "--target class", {"good": 700, "bad": 300}),
        ("abalone9-18.dat", "", {"negative": 689, "positive": 42}),
        ("CTG.xlsx", "--target NSP", {1: 1655, 2: 295, 3: 176}),
        ("Data_User*.xls", "--target UNS --sheet 2 --sheet 3 --spellings merge",
         {"Low": 129, "Middle": 122, "High": 102, "Very Low": 50}),
    ],
)  # fmt: skip
def test_files_as_their_publishers_saved_them(command, name, words, counts):
    path = next((SHARED / "data/as_found").glob(name))
    assert command("fit", path, *words.split(), "--cv", "none", "--out", "m").status == 0
    model = st.load("m")
    assert dict(zip(model.classes.tolist(), model.tree.counts[0], strict=True)) == counts
    reading = words.split()[2:]
    assert len(command("predict", "m", path, *reading).out.splitlines()) == sum(counts.values()) + 1
    assert command("evaluate", "m", path, *reading).status == 0


def test_a_messy_file_gives_the_clean_tree(command, tmp_path):
    clean = command("fit", saved(tmp_path, text()), *FIT, "--cost", "bad", "good", 5)
    euros = cells(amount=lambda x: f"{x:_} €".replace(".", ",").replace("_", "."))
    content = text([["Kredite"], [], *euros, ["Summe", "5"]], delimiter=";").encode("cp1252")
    words = ("--target", "Class", "--cv", "none", "--cost", "BAD", "Good", 5)
    assert command("fit", saved(tmp_path, content), *words).out == clean.out != ""


def test_evaluate_reads_labels_as_the_model_spells_them(command, tmp_path):
    command("fit", saved(tmp_path, text()), *FIT, "--out", "m")
    other = saved(tmp_path, text(cells(**{"class": lambda label: f"{label.upper()}."})), "test.csv")
    assert command("evaluate", "m", other).out == command("evaluate", "m", "table.csv").out != ""


@pytest.mark.parametrize(
    "content",
    [
        ",good,bad\ngood,0,1\nbad,2.5,0\n",
        "Our prices\n\ntruth;BAD;Good\nBad;;2,50 €\ngood;1 €;\n",
        "Prediction,Truth,Cost\ngood,bad,2.5\n",
        workbook(costs=[[None, "bad", "good"], ["good", 1, 0], ["bad", 0, 2.5]]),
    ],
    ids=["matrix", "messy", "list", "xlsx"],
)
def test_cost_files(command, tmp_path, content):
    costs = saved(tmp_path, content, "costs")
    assert command("fit", saved(tmp_path, text()), *FIT, "--cost-file", costs, "--out", "m")[0] == 0
    assert st.load("m").costs.matrix.tolist() == [[0, 2.5], [1, 0]]


def test_a_cost_file_with_numbered_classes(command, tmp_path):
    data = saved(tmp_path, text(cells(**{"class": lambda label: int(label == "bad")})))
    costs = saved(tmp_path, ",0,1\n0,0,1\n1,5,0\n", "costs")
    command("fit", data, *FIT, "--cost-file", costs, "--out", "m")
    assert st.load("m").costs.matrix.tolist() == [[0, 1], [5, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("predicted,good,bad\ngood,0,5\nbad,1,0\n", "true classes in its first column"),
        (",good,bad\ngood,0,1\nugly,5,0\n", "'ugly'"),
        ("truth,prediction,cost\nbad,good,5\nbad,good,6\n", "twice"),
    ],
)
def test_bad_cost_files(command, tmp_path, content, message):
    costs = saved(tmp_path, content, "costs")
    assert message in command("fit", saved(tmp_path, text()), *FIT, "--cost-file", costs).err


def test_no_command_overwrites_an_input(command, tmp_path, monkeypatch):
    data, names = (
        saved(tmp_path, "1,a\n2,b\n", "t.data"),
        saved(tmp_path, "a,b.\nx: continuous.", "t.names"),
    )
    costs = saved(tmp_path, ",a,b\na,0,1\nb,5,0\n", "costs.csv")
    os.link(data, "link.csv")
    command("fit", data, *FIT, "--out", "m")
    with data.open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        for words in (
            ("fit", data, "--out", names),
            ("fit", names, "--out", data),
            ("fit", data, "--cost-file", costs, "--out", costs),
            ("predict", "m", data, "--out", "link.csv"),
            ("predict", "m", data, "--out", "m"),
            ("predict", "m", "-", "--out", data),
        ):
            assert "is an input of this command" in command(*words).err


def apart(*words, prelude="", **options):
    """Runs the command line in its own process, after some lines of Python."""
    program = f"import sys\nfrom resource import *\n{prelude}\nfrom skewtree.cli import main\n"
    return subprocess.run(
        [sys.executable, "-c", program + "sys.exit(main(sys.argv[1:]))", *map(str, words)],
        capture_output=True, text=True, timeout=300, **options,
    )  # fmt: skip


def zip_bomb():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(schema.FREE_UNPACKED + 1))
    return stream.getvalue()


def parquet_bomb():
    import pyarrow as pa
    import pyarrow.parquet

    stream, table = io.BytesIO(), pa.table({str(i): pa.nulls(2**24) for i in range(17)})
    pyarrow.parquet.write_table(table, stream, row_group_size=2**24, max_rows_per_page=2**24)
    return stream.getvalue()


@linux
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: gzip.compress(b"1,2\n" * 2**22) * 600, "unpacks to more"),
        (zip_bomb, "unpacks to more"),
        (parquet_bomb, "unpacks to more"),
        (lambda: workbook(s=[["a"], *[[]] * 10**6, [*[None] * 16_000, 1]]), "stray cells"),
        (lambda: "x" * (schema.LONGEST_LINE + 1), "line is longer"),
        (lambda: ("1," * schema.MOST_COLUMNS + "1\n") * 3, "100,001 columns"),
    ],
    ids=["gzip", "xlsx", "parquet", "far cell", "line", "columns"],
)
def test_limits_are_refused_within_a_cap_on_memory_and_time(tmp_path, content, message):
    caps = "setrlimit(RLIMIT_DATA, (2**30, 2**30)); setrlimit(RLIMIT_CPU, (30, 30))"
    few = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    run = apart("fit", saved(tmp_path, content()), *FIT, prelude=caps, env=few)
    assert run.returncode == 2 and message in run.stderr


def test_the_limit_on_levels():
    X = pd.DataFrame({"x": np.arange(schema.MOST_LEVELS + 1).repeat(2).astype(str)})
    with pytest.raises(st.SkewtreeError, match="'x' has 100,001 levels"):
        st.TreeClassifier().fit(X, np.arange(len(X)) % 2)


@pytest.fixture
def scoring(command, tmp_path):
    data = saved(tmp_path, text(cells(loans(3000))))
    command("fit", data, *FIT, "--out", "m")
    command("predict", "m", data)  # compiles, so that the next process writes no cache
    return "predict", "m", data, "--out"


@linux
@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet", "out.json"])
def test_a_full_disk_leaves_the_old_output(scoring, tmp_path, name):
    old = saved(tmp_path, "old", name)
    words = ("fit", "table.csv", *FIT, "--out") if name == "out.json" else scoring
    run = apart(*words, old, prelude="setrlimit(RLIMIT_FSIZE, (500, 500))")
    assert (run.returncode, run.stderr) == (2, f"Error: Cannot write {old}: File too large.\n")
    assert [file.read_text() for file in tmp_path.glob("*out*")] == ["old"]


@linux
def test_a_killed_process_leaves_the_old_output(scoring, tmp_path):
    old = saved(tmp_path, "old", "out.csv")
    kill = "import os; os.fsync = lambda _: os.kill(os.getpid(), 9)"
    assert apart(*scoring, old, prelude=kill).returncode == -signal.SIGKILL
    assert old.read_text() == "old"


@linux
def test_a_read_only_install_and_home(scoring, command, tmp_path):
    site = tmp_path / "site"
    skip = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(st.__file__).parent, site / "skewtree", ignore=skip)
    for path in (before := sorted([site, *site.rglob("*")])):
        path.chmod(0o555)
    homes = dict.fromkeys(["PYTHONPATH", "HOME", "XDG_CACHE_HOME"], str(site))
    # Root ignores permissions until it gives up its capabilities.
    prelude = f"""
import ctypes, os
ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)())
import skewtree
assert skewtree.__file__.startswith({str(site)!r})
"""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA")} | homes
    run = apart(*scoring[:3], prelude=prelude, env=environment)
    assert (run.returncode, run.stdout) == (0, command(*scoring[:3]).out)
    assert sorted([site, *site.rglob("*")]) == before


@pytest.mark.parametrize(
    "values",
    [
        ["a,a", "O'Brien"],
        [2**24, 2**24 + 1],
        [1, 1e308],
        ["2024-01-01 10:00:00", "2024-01-01 10:00:30"],
    ],
)
def test_awkward_names_and_close_values_survive_a_file(command, tmp_path, values):
    rows = [['a,"b" [é]', "class"], *[[values[0], "no"], [values[1], "yes"]] * 20]
    command("fit", saved(tmp_path, text(rows)), *FIT, "--out", "m")
    other = saved(tmp_path, text([["extra", *row[::-1]] for row in rows[:3]]), "new.csv")
    assert [line[:2] for line in command("predict", "m", other).out.split()[1:]] == ["no", "ye"]


@pytest.mark.parametrize(
    ("content", "message"), [("x,class\n", "0 rows"), ("x,class\n1,a\n2,\n3,b\n", "missing")]
)
def test_no_rows_or_a_missing_label(command, tmp_path, content, message):
    run = command("fit", saved(tmp_path, content), *FIT)
    assert run.status == 2 and message in run.err

"""The Python module and the ONNX graph, used as their own users would."""

import datetime
import subprocess
import sys

import numpy as np
import onnx
import pandas as pd
import pytest

import skewtree as st
from tests.export.awkward import KINDS, grown
from tests.tables import column, plain

pytestmark = pytest.mark.filterwarnings("ignore::skewtree.runtime.errors.DataNotice")


def module_of(model):
    exec(model.to_python(), module := {})
    return module


@pytest.mark.parametrize("kind", ["deep", "surrogate", "fractional"])
def test_the_module_reads_the_values_of_a_pandas_row(kind):
    model, X = grown(kind, 1)
    predict = module_of(model)["predict"]
    rows = X.astype(object).to_dict("records")
    assert [predict(row) for row in rows] == model.predict(X).tolist()


def test_the_module_runs_without_any_package(tmp_path):
    name = 'x"""\nraise SystemExit(3)\r#\\g<0>'
    tree = plain().fit({name: ["a\n'''", "b"]}, [name, "b"])
    (tmp_path / "model.py").write_text(tree.to_python(), encoding="utf-8")
    script = "import model, sys; assert model.predict({sys.argv[1]: sys.argv[2]}) == sys.argv[1]"
    subprocess.run([sys.executable, "-SE", "-c", script, name, "a\n'''"], cwd=tmp_path, check=True)


def test_the_module_reads_text_and_refuses_what_predict_refuses():
    numbers = module_of(plain().fit(column([1, 9]), [0, 1]))["predict"]
    assert numbers({"x": "7.5"}) == 1
    with pytest.raises(ValueError, match="column 'x' cannot hold 'seven'"):
        numbers({"x": "seven"})
    with pytest.raises(KeyError):
        numbers({"y": 1})
    dates = module_of(plain().fit(column(pd.to_datetime(["2020-01-01", "2020-01-03"])), [0, 1]))[
        "predict"
    ]
    given = [datetime.date(2020, 1, 2), "2020-01-02T00:00:01", np.datetime64("2020-01-03"), pd.NaT]
    assert [dates({"x": value}) for value in given] == [0, 1, 1, 0]
    with pytest.raises(ValueError, match="cannot hold"):
        dates({"x": "2020-01-02T00:00:01Z"})


def test_a_strict_model_fails_on_a_new_level(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    tree = plain(unseen="error").fit(column(["a", "b"]), [0, 1])
    with pytest.raises(ValueError, match="never saw the level 'z'"):
        module_of(tree)["predict"]({"x": "z"})
    session = onnxruntime.InferenceSession(tree.to_onnx())
    assert session.run(["prediction"], {"x": np.array(["b", ""])})[0].tolist() == [1, 0]
    with pytest.raises(Exception, match="out of data bounds"):
        session.run(["prediction"], {"x": np.array(["z"])})


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "fractional" not in kind])
def test_the_graph_is_valid_onnx(kind):
    onnx.checker.check_model(grown(kind, 0)[0].to_onnx(), full_check=True)


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(st.SkewtreeError, match=r'pip install "\.\[onnx\]"'):
        grown("default", 0)[0].to_onnx()

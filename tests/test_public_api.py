"""Every public name is typed and documented, and its examples run."""

import doctest
import inspect
import re
import shutil
from functools import cached_property
from pathlib import Path

import pytest

import skewtree as st

EXAMPLES = Path(__file__).parents[1] / "examples"
#: Their classes are options to pass to an estimator, and one example for the module shows how.
OPTION_MODULES = (st.costs, st.criteria, st.pruning)


def members(cls):
    """The public methods and properties that a class has from this package."""
    for name in dir(cls):
        member = inspect.getattr_static(cls, name)
        if isinstance(member, classmethod | staticmethod):
            member = member.__func__
        function = getter(member)
        is_ours = inspect.isfunction(function) and function.__module__.startswith("skewtree.")
        if is_ours and not name.startswith("_"):
            yield function.__qualname__, member


def getter(member):
    if isinstance(member, property):
        return member.fget
    return member.func if isinstance(member, cached_property) else member


def public_names():
    """By name. A method that several classes inherit is listed once."""
    found = {name: getattr(st, name) for name in st.__all__}
    for home in ("baselines", "presets"):
        found |= {f"{home}.{name}": getattr(found[home], name) for name in found[home].__all__}
    for cls in list(filter(inspect.isclass, found.values())):
        found.update(members(cls))
    return found


def section(docstring, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w+\n-+\n|\Z)", docstring, re.DOTALL | re.MULTILINE)
    return found[1] if found else ""


def parameters(member):
    """The arguments that a user passes. Results, such as a `Model`, are not built by users."""
    results = (st.Comparison, st.Evaluation, st.Inspection, st.Model, st.Monitoring, st.Tuning)
    is_exception = inspect.isclass(member) and issubclass(member, Exception)
    if not callable(member) or member in results or is_exception:
        return set()
    given = inspect.signature(member).parameters.values()
    # The keywords behind `**options` may be listed one by one instead.
    return {each.name for each in given if each.kind != each.VAR_KEYWORD} - {"self", "cls"}


PUBLIC = public_names()
WITH_EXAMPLES = [name for name, member in PUBLIC.items() if getter(member) is member]


def test_functions_classes_and_inherited_methods_are_all_found():
    expected = {"tune", "presets.c45", "baselines.OneR", "Views.to_sql", "Editor.model"}
    assert expected <= PUBLIC.keys()


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_a_return_type_and_a_numpydoc(name):
    member = PUBLIC[name]
    docstring = inspect.cleandoc(member.__doc__ or "")
    assert docstring
    # An entry starts in the first column, and may name several parameters before its colon.
    entries = re.findall(r"^(\S[^:\n]*)", section(docstring, "Parameters"), re.MULTILINE)
    assert parameters(member) <= set(re.findall(r"\w+", " ".join(entries)))
    if inspect.isfunction(function := getter(member)):
        returned = function.__annotations__.get("return", "Any")
        assert getattr(returned, "__name__", returned) != "Any"
        assert returned is None or function is not member or section(docstring, "Returns")


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_a_public_names_example_runs(name, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    X = st.read_table("examples/german_credit.csv")
    y = X.pop("class")

    member = PUBLIC[name]
    owners = [member]
    if member in OPTION_MODULES:
        owners += [getattr(member, each) for each in member.__all__]
    runner, report = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS), []
    for owner in owners:
        names = {"st": st, "X": X.copy(), "y": y.copy()}
        example = doctest.DocTestParser().get_doctest(owner.__doc__ or "", names, name, None, None)
        runner.run(example, out=report.append)
    assert runner.tries, "It has no example."
    assert not runner.failures, "".join(report)


def test_a_model_documents_all_its_attributes():
    X = st.read_table(EXAMPLES / "german_credit.csv")
    model = st.TreeClassifier(max_leaves=2).fit(X, X.pop("class")).model_
    public = (name for name in dir(model) if not name.startswith("_"))
    attributes = {name for name in public if not inspect.ismethod(getattr(model, name))}
    listed = section(inspect.getdoc(st.Model), "Attributes")
    documented = re.findall(r"\w+", " ".join(re.findall(r"^(\S.*?) :", listed, re.MULTILINE)))
    assert attributes == set(documented)

import json
import re
import shutil
import subprocess
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest

import skewtree as st
from skewtree.export.drawing import VERMILION
from skewtree.tree.wording import quoted
from tests.export.awkward import KINDS, MARKUP, chain, grown
from tests.export.conftest import IS_ROOT
from tests.required import lacking
from tests.tables import column, credit, plain

pytestmark = pytest.mark.filterwarnings("ignore::skewtree.runtime.errors.DataNotice")


def nodes_of(picture):
    groups = ElementTree.fromstring(picture).iterfind(".//{*}g[@data-node]")
    return {int(group.get("data-node")): group for group in groups}


def texts(element):
    return ["".join(text.itertext()) for text in element.iterfind(".//{*}text")]


def test_a_leaf_shows_its_own_counts_and_the_decision_under_costs():
    tree = plain(cost={"bad": {"good": 20}}).fit(column([0] * 10), ["good"] * 9 + ["bad"])
    assert texts(nodes_of(tree.to_svg())[0]) == ["all rows", "bad", "10%", "10", "1", "9", "0"]


@pytest.mark.parametrize("decision", ["min_cost", "tuned", "recall:bad,0.95"])
def test_each_leaf_shows_the_decision_that_predict_takes(decision):
    X, y = credit()
    tree = st.TreeClassifier(decision=decision).fit(X, y)
    nodes, dot = nodes_of(tree.to_svg()), tree.to_dot()
    for leaf, label in set(zip(tree.apply(X), tree.predict(X), strict=True)):
        assert texts(nodes[leaf])[-6] == label
        assert f'  {leaf} [label="decision: {label}\\n' in dot


def test_another_tables_counts_keep_the_empty_leaves():
    X, y = credit()
    tree = st.TreeClassifier().fit(X, y)
    nodes = nodes_of(tree.to_svg(X[:10], y[:10]))
    assert texts(nodes[0])[1].startswith("10 · ") and len(nodes) == len(tree.model_.tree)
    rows = [int(texts(nodes[leaf])[-4]) for leaf in tree.model_.tree.leaves]
    assert sum(rows) == 10 and 0 in rows
    assert texts(nodes_of(tree.to_svg(X[:10]))[0]) == ["all rows", "10"]


def test_a_rare_class_is_visible_and_branches_are_as_wide_as_their_rows():
    X, y = column([0] * 3000 + [1] * 1000), [0] * 2999 + [1] * 501 + [0] * 500
    nodes = nodes_of(plain().fit(X, y).to_svg())
    assert float(nodes[1].findall(f"{{*}}rect[@fill='{VERMILION}']")[-1].get("width")) > 2.5
    widths = [float(nodes[node].find("{*}path").get("stroke-width")) for node in range(3)]
    assert np.array(widths) / widths[0] == pytest.approx([1, 0.75, 0.25])


def test_folding():
    tree = plain(max_leaves=80).fit(*credit())
    lines = [
        texts(node) for node in nodes_of(tree.to_svg()).values() if "·" not in "".join(texts(node))
    ]
    folded = [re.fullmatch(r"\((\d+) leaves\) (\d+)", line[-1]) for line in lines]
    assert len(lines) == 32 and sum(int(each[1]) if each else 1 for each in folded) == 80
    inner = next(int(each[2]) for each in folded if each)
    assert min(nodes_of(tree.to_svg(root=inner))) == inner
    assert len(nodes_of(tree.to_svg(max_leaves=None))) == 159
    assert len(nodes_of(tree.to_svg(view="decisions", max_leaves=None))) < 159
    with pytest.raises(st.SkewtreeError, match="root must be a node from 0 to 158"):
        tree.to_svg(root=159)


def test_names_stay_text():
    label = '"/><script>\\N&lt;\x01'
    tree = plain().fit({"<i>&amp;": ["</g>", "b"]}, [label, "b"])
    tags = {element.tag.split("}")[1] for element in ElementTree.fromstring(tree.to_svg()).iter()}
    assert tags == {"svg", "g", "rect", "path", "text", "tspan", "title"}
    assert {quoted(label), "<i>&amp;"} <= set(ElementTree.fromstring(tree.to_svg()).itertext())
    if shutil.which("dot") is None:
        lacking("no Graphviz to read the DOT")
    drawn = subprocess.run(
        ["dot", "-Tsvg"], input=tree.to_dot().encode(), capture_output=True, check=True
    )
    assert {f"decision: {quoted(label)}", "<i>&amp; = </g>"} <= {
        words.removesuffix(" *") for words in texts(ElementTree.fromstring(drawn.stdout))
    }


def test_it_shows_itself_in_a_notebook(tmp_path):
    model, _ = grown("default", 0)
    assert model._repr_svg_() == model.to_svg()._repr_svg_() == model.to_svg()
    model.to_svg().save(tmp_path / "tree.svg")
    assert (tmp_path / "tree.svg").read_text(encoding="utf-8") == model.to_svg()


FIND_OVERLAPS = """<script>
const faults = [];
let count = 0;
for (const svg of document.querySelectorAll("svg")) {
  const texts = [...svg.querySelectorAll("text")].map(text => [text.textContent, text.getBBox()]);
  const branches = [...svg.querySelectorAll("path")];
  texts.forEach(([words, a], i) => {
    count++;
    if (a.x + a.width > svg.viewBox.baseVal.width - 16) faults.push([words, "the edge"]);
    for (const [other, b] of texts.slice(i + 1))
      if (a.x < b.x + b.width && b.x < a.x + a.width &&
          a.y + 1 < b.y + b.height && b.y + 1 < a.y + a.height) faults.push([words, other]);
    for (const across of [0, 0.5, 1]) for (const down of [0.2, 0.5, 0.8]) {
      const point = new DOMPoint(a.x + across * a.width, a.y + down * a.height);
      if (branches.some(branch => branch.isPointInStroke(point))) faults.push([words, "a branch"]);
    }
  });
}
document.body.textContent = encodeURIComponent(JSON.stringify({count, faults}));
</script>"""


def test_no_text_overlaps_in_a_browser(tmp_path):
    if not shutil.which("chromium"):
        lacking("no Chromium to measure text with")
    long = plain().fit({MARKUP * 3: [f"WIDE level {i}" for i in range(200)]}, np.arange(200) % 15)
    models = [
        *(grown(kind, 0)[0] for kind in KINDS),
        chain()[0],
        plain(max_leaves=50).fit(*credit()),
        long,
    ]
    page = tmp_path / "page.html"
    pictures = "".join(model.to_svg() for model in models)
    page.write_text(f"<meta charset=utf-8><body>{pictures}{FIND_OVERLAPS}", encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom" + " --no-sandbox" * IS_ROOT
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    found = json.loads(unquote(re.search(r"<body>(%7B.*%7D)", shown)[1]))
    assert found["faults"] == [] and found["count"] > 1000

"""The server's guards and its kept work, without a browser."""

import mimetypes
import socket
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest
from starlette.testclient import TestClient

import skewtree
from skewtree.workbench import routes
from skewtree.workbench.auth import AccessGuard
from skewtree.workbench.projects import Projects
from tests.tables import EXAMPLE, credit

GREEDY = {"mode": "manual", "name": "tree"}


class Client(TestClient):
    def __init__(self, folder):
        (folder / "scratch").mkdir(exist_ok=True)
        self.guard = AccessGuard(routes.application(Projects(folder / "kept"), folder / "scratch"))
        super().__init__(self.guard, f"http://127.0.0.1:8000/{self.guard.token}/")

    def ask(self, name, **fields):
        return self.post(f"api/{name}", json=fields).json()

    def give(self, purpose, path, name=None, **query):
        query["name"] = name or path.name
        return self.put(f"upload/{purpose}", params=query, content=path.read_bytes()).json()

    def fitted(self, path=EXAMPLE, method=GREEDY, **setup):
        project = self.give("table", path)["project"]
        self.ask("set_up", key=project["key"], changes={"target": "class"} | setup)
        self.ask("fit", key=project["key"], method=method)
        while self.ask("progress")["running"]:
            time.sleep(0.01)
        return self.ask("state")


@pytest.fixture
def client(tmp_path):
    return Client(tmp_path)


def test_the_server_listens_on_loopback_and_wants_its_token(address):
    parts = urlsplit(address)
    assert parts.hostname == "127.0.0.1"
    with httpx2.Client(trust_env=False) as web:
        page = web.get(address)
        assert "default-src 'self'" in page.headers["content-security-policy"]
        for path in ("/", "/app.js", "/wrong/", f"{parts.path[:-2]}/", "/é/api/state"):
            assert web.post(f"http://{parts.netloc}{path}").status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "workbench.example:8000"},
        {"host": "127.0.0.1.example"},
        {"origin": "http://workbench.example"},
        {"origin": "http://127.0.0.1:9000"},
        {"origin": "null"},
    ],
)
def test_another_host_or_origin_is_refused(client, headers):
    assert client.post("api/state", headers={"origin": "http://127.0.0.1:8000"}).status_code == 200
    assert client.post("api/state", headers=headers).status_code == 403


def test_the_browsers_ticket_works_once(client):
    ticket = f"http://127.0.0.1:8000/{client.guard.ticket}"
    assert [client.get(ticket).status_code for _ in range(2)] == [200, 403]


def test_only_its_own_files_are_served_or_written(client, tmp_path):
    revision = client.fitted()["tree"]["revision"]
    for path in ("..%2Fserver.py", "%2E%2E/server.py", "download/..%2F..%2Fkept"):
        assert client.get(path).status_code == 404
    assert "no download" in client.get("download/project.json", params={"revision": revision}).text
    assert "no longer kept" in client.ask("forget", key="..")["text"]
    (small := tmp_path / "small.csv").write_text("a,b\n1,2\n")
    assert client.give("table", small, "../../../outside.csv")["project"]["name"] == "outside.csv"
    assert [path.parent.name for path in tmp_path.rglob("outside.csv")] == ["table"]
    assert (tmp_path / "kept").stat().st_mode & 0o077 == 0


def test_an_upload_past_the_limit_is_refused_and_leaves_nothing(client, tmp_path, monkeypatch):
    monkeypatch.setattr(routes, "MOST_UPLOAD", 1000)
    for content in (b"x" * 1001, iter([b"x" * 600] * 2)):
        answer = client.put("upload/table", params={"name": "a.csv"}, content=content)
        assert answer.status_code == 413 and "limit" in answer.json()["text"]
    assert not [*(tmp_path / "scratch").iterdir(), *(tmp_path / "kept").iterdir()]


def test_an_edit_meant_for_an_older_tree_is_refused(client):
    edit = {"revision": client.fitted()["tree"]["revision"], "action": "collapse", "arguments": {}}
    assert client.ask("edit", node=1, **edit)["tree"]["edits"] == ["Made node 1 a leaf."]
    assert client.ask("edit", node=2, **edit)["stale"]


def test_the_final_test_is_sealed_for_each_new_tree_and_counts_its_uses(client):
    revision = client.fitted(test=0.2)["tree"]["revision"]
    for count in (1, 2):
        assert "not been put" in client.ask("metrics", revision=revision, part="test")["text"]
        assert client.ask("final_test", revision=revision)["tree"]["n_tested"] == count
        assert client.ask("metrics", revision=revision, part="test")["n_rows"] == 200
        edited = client.ask("edit", revision=revision, action="collapse", node=count, arguments={})
        revision = edited["tree"]["revision"]


def test_opening_another_file_loses_nothing(client, tmp_path):
    tree = client.fitted()["tree"]
    (tmp_path / "empty.csv").write_text("")
    state = client.give("table", tmp_path / "empty.csv")
    assert state["tree"] is None and state["project"]["problem"]["text"].startswith(
        "Cannot read empty.csv"
    )
    assert "not a skewtree model" in client.give("model", EXAMPLE)["text"]
    assert Client(tmp_path).give("table", EXAMPLE, "renamed.csv")["tree"] == tree


def test_a_second_workbench_keeps_off_work_that_is_open(client, tmp_path):
    key, other = client.fitted()["project"]["key"], Client(tmp_path)
    for answer in (other.give("table", EXAMPLE), other.ask("forget", key=key)):
        assert "open in another workbench" in answer["text"]
    assert client.ask("forget", key=key)["project"] is None
    assert other.give("table", EXAMPLE)["tree"] is None


def test_a_test_part_that_earlier_trees_used_is_not_called_honest(client):
    assert not client.fitted(test=0.1)["tree"]["test_was_seen"]
    state = client.fitted(test=0.2)
    assert state["tree"]["test_was_seen"]
    assert [tree["comparable"] for tree in state["project"]["trees"]] == [False, True]


def test_a_word_for_missing_means_the_same_in_a_file_to_score(client):
    revision = client.fitted(reading={"na": ["no checking"]}, held_out=0)["tree"]["revision"]
    scored = client.give("score", EXAMPLE, revision=revision)
    confusion = client.ask("metrics", revision=revision, part="training")["confusion"]
    assert [n for _, n in scored["decisions"]] == [
        sum(each) for each in zip(*confusion, strict=True)
    ]
    assert scored["notices"] == []


def test_a_saved_model_scores_as_it_was_saved_with_or_without_a_table(client, tmp_path):
    X, y = credit()
    tree = skewtree.TreeClassifier().fit(X, y)
    tree.save(tmp_path / "m.json")
    X.assign(leaf="007").to_csv(tmp_path / "new.csv", index=False)
    for _ in range(2):
        revision = client.give("model", tmp_path / "m.json")["tree"]["revision"]
        ticket = client.give("score", tmp_path / "new.csv", revision=revision)["ticket"]
        lines = client.get("download/scored.csv", params={"ticket": ticket}).text.splitlines()
        assert len(lines) == 1001
        assert lines[0].endswith("leaf (in the file)") and lines[1].endswith(",007")
        assert float(lines[1].split(",")[2]) == tree.predict_proba(X)[0, 0]
        assert (
            len(client.ask("metrics", revision=revision, part=None)["rules"]) == tree.get_n_leaves()
        )
        client.fitted()


def test_a_port_in_use_a_missing_file_and_a_missing_extra_are_named(command, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in command("workbench", "--port", taken.getsockname()[1]).err
    assert "no such file" in command("workbench", "absent.csv").err
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert '".[workbench]"' in command("workbench").err


def test_the_page_has_its_own_content_types_whatever_the_system_says(tmp_path):
    wanted = {
        "app.js": "text/javascript",
        "page.css": "text/css",
        "index.html": "text/html",
        "icon.svg": "image/svg+xml",
    }
    for name in wanted:
        mimetypes.add_type("text/plain", Path(name).suffix)
    client = Client(tmp_path)
    assert {n: client.get(n).headers["content-type"].split(";")[0] for n in wanted} == wanted

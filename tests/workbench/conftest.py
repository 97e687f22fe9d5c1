import httpx2
import pytest

from tests.required import lacking
from tests.workbench import browsing


@pytest.fixture(scope="package")
def launched():
    if browsing.PROGRAM is None:
        lacking("The browser is not installed")
    with browsing.browser() as started:
        yield started


@pytest.fixture(scope="package")
def shared_server(tmp_path_factory):
    with browsing.server(tmp_path_factory.mktemp("kept")) as found:
        yield found


@pytest.fixture
def address(shared_server):
    """Of a workbench that has no earlier work."""
    with httpx2.Client(base_url=shared_server, trust_env=False, timeout=None) as web:
        for project in web.post("api/projects").json():
            web.post("api/forget", json={"key": project["key"]})
    return shared_server


@pytest.fixture
def new_screen(launched):
    """Opens a tab. Each must end without an error in its console."""
    opened = []
    yield lambda *locale: opened.append(browsing.Screen(launched, *locale)) or opened[-1]
    for each in opened:
        each.page.context.close()
    assert [error for each in opened for error in each.errors] == []


@pytest.fixture
def screen(new_screen):
    return new_screen()

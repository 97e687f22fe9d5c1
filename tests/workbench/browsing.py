"""A workbench process, and a browser's page on it.

SKEWTREE_BROWSER=firefox and SKEWTREE_LOCALE=de-DE run the same tests in another browser or locale.
"""

import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from playwright.sync_api import expect, sync_playwright

import skewtree
from skewtree.runtime.errors import noting

IS_FIREFOX = os.environ.get("SKEWTREE_BROWSER") == "firefox"
_NAMES = ("firefox-esr", "firefox") if IS_FIREFOX else ("chromium",)
PROGRAM = next(filter(None, map(shutil.which, _NAMES)), None)
LOCALE = os.environ.get("SKEWTREE_LOCALE", "en-US")
LAPTOP = {"width": 1366, "height": 768}
PATIENCE = 90_000  # the first fit compiles
expect.set_options(timeout=PATIENCE)


@contextmanager
def server(folder, *words):
    """Gives the address, and checks that Ctrl-C ends it without a complaint."""
    command = [sys.executable, "-m", "skewtree", "workbench", "--no-browser", "--folder", folder]
    process = subprocess.Popen(
        [*command, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    try:
        yield process.stdout.readline().strip()
    finally:
        process.send_signal(signal.SIGINT)
        complaints = process.communicate(timeout=60)[1]
    assert process.returncode == 0 and "Traceback" not in complaints, complaints


@contextmanager
def browser():
    with sync_playwright() as playwright, TemporaryDirectory() as downloads:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        if IS_FIREFOX:  # this channel drives an ordinary Firefox, by WebDriver BiDi
            launched = playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=PROGRAM,
                downloads_path=downloads,
                firefox_user_prefs={"browser.download.alwaysOpenPanel": False},
            )
            launched.downloads = Path(downloads)
            yield launched
        else:
            yield playwright.chromium.launch(executable_path=PROGRAM, args=quiet)


class Screen:
    """A page, used by its labels as a person would. `errors` has all that the console showed."""

    def __init__(self, launched, locale=LOCALE):
        self.page, self.errors = launched.new_page(viewport=LAPTOP, locale=locale), []
        self._launched = launched
        self.page.set_default_timeout(PATIENCE)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on(
            "console",
            lambda said: said.type in ("error", "warning") and self.errors.append(said.text),
        )
        self.page.on("request", self._note_outsider)
        self.page.on("dialog", lambda dialog: dialog.accept())

    def _note_outsider(self, request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:")):
            self.errors.append(request.url)

    def settle(self):
        expect(self.page.locator("#app")).to_have_attribute("aria-busy", "false")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()
        self.settle()

    def press_twice(self, name):
        """A double click, slow enough for the page to change under it."""
        if not IS_FIREFOX:
            self.button(name).dblclick(delay=150)
        else:  # whose driver does not count clicks
            box = self.button(name).bounding_box()
            self.press(name)
            self.page.evaluate(
                """({ x, y }) => document.elementFromPoint(x + 9, y + 9)
                    .dispatchEvent(new MouseEvent("click", { detail: 2, bubbles: true }))""",
                box,
            )
        self.settle()

    def step(self, name):
        self.page.get_by_role("navigation").get_by_role("link", name=name).click()
        expect(self.page.locator("nav [aria-current]")).to_contain_text(name)

    def labelled(self, label):
        return self.page.get_by_label(re.compile(f"^{re.escape(label)}"))

    def type(self, label, text):
        self.enter(self.labelled(label), text)
        self.settle()

    def enter(self, box, text):
        self.page.bring_to_front()
        box.fill(str(text))
        if IS_FIREFOX:  # where only a real key makes it a change
            self.page.keyboard.type(" "), self.page.keyboard.press("Backspace")
        self.page.keyboard.press("Tab")

    def choose(self, label, option):
        self.labelled(label).select_option(label=option)
        self.settle()

    def tick(self, label):
        self.labelled(label).check()
        self.settle()

    def give(self, label, path):
        self.labelled(label).set_input_files(path)
        self.settle()

    def start(self, address, path, target=None):
        self.page.goto(f"{address}#open")
        self.give("Open a table", path)
        expect(self.page.locator("main.data")).to_be_visible()
        if target:
            self.choose("Column to predict", target)

    def price(self, cost):
        """The example's cost of a missed bad loan."""
        self.step("Costs")
        self.tick("My own costs")
        self.type("Cost of predicting good when the truth is bad", cost)

    def unfold(self, summary):
        self.page.locator("summary").filter(has_text=summary).click()

    def ask(self, action, **fields):
        """As the page would ask the server."""
        return self.page.evaluate(
            """([action, fields]) =>
                fetch(`api/${action}`, { method: "POST", body: JSON.stringify(fields) })
                    .then((answer) => answer.json())""",
            [action, fields],
        )

    @property
    def tree(self):
        self.settle()
        return self.ask("state")["tree"]

    def fit(self):
        self.step("Fit")
        self.page.locator("#fit").click()
        self.settle()
        expect(self.page.locator(".stage, .problem").first).to_be_attached()
        assert not self.page.locator(".problem").all_inner_texts()

    def preview_a_candidate(self):
        """The last that is not the node's own split."""
        self.press("Candidates")
        self.page.locator(".candidate:not(:has(.tag:not(.warning)))").last.click()
        self.sees("Preview:")
        return on_screen(self)

    def node(self, number):
        return self.page.locator(f'.node[data-node="{number}"]')

    def figure(self, name):
        return float(self.page.locator(f"#{name} b").inner_text().replace(",", ""))

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def download(self, name, folder):
        if IS_FIREFOX:  # which saves the file without telling its driver
            self.button(name).click()
            for _ in range(PATIENCE // 50):
                files = list(self._launched.downloads.iterdir())
                with suppress(FileNotFoundError):
                    if len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size:
                        return Path(shutil.move(files[0], folder / files[0].name))
                self.page.wait_for_timeout(50)
            raise AssertionError(f"{name} gave no file")
        with self.page.expect_download() as started:
            self.button(name).click()
        started.value.save_as(path := folder / started.value.suggested_filename)
        return path


def on_screen(screen):
    return [screen.figure(name) for name in ("training-cost", "held_out-cost", "leaves")]


def rebuilt(screen, folder):
    """Runs the downloaded code, and checks it and the downloaded model against the screen."""
    screen.page.locator('nav a[href="#tree"]').click()
    shown = on_screen(screen)
    screen.step("Use")
    saved = skewtree.load(screen.download("Download model.json", folder))
    with chdir(folder), noting([]):
        names = runpy.run_path(screen.download("Download rebuild.py", folder))
    assert names["model"].describe() == saved.describe()
    parts = [names["part"](names[part]) for part in ("training", "held_out")]
    costs = [
        skewtree.evaluate(saved, **{name: part[name] for name in part.keys() - {"times"}})["cost"]
        for part in parts
    ]
    assert costs == pytest.approx(shown[:2], rel=6e-4)
    return saved, names

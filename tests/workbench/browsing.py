"""A workbench process, and a page of Chromium on it."""

import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium")
LAPTOP = {"width": 1366, "height": 768}
expect.set_options(timeout=90_000)  # the first fit compiles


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
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


class Screen:
    """A page, used by its labels as a person would. `errors` has all that the console showed."""

    def __init__(self, chromium):
        self.page, self.errors = chromium.new_page(viewport=LAPTOP), []
        self.page.set_default_timeout(90_000)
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

    def step(self, name):
        self.page.get_by_role("navigation").get_by_role("link", name=name).click()
        expect(self.page.locator("nav [aria-current]")).to_contain_text(name)

    def labelled(self, label):
        return self.page.get_by_label(re.compile(f"^{re.escape(label)}"))

    def type(self, label, text):
        self.labelled(label).fill(str(text))
        self.page.keyboard.press("Tab")
        self.settle()

    def choose(self, label, option):
        self.labelled(label).select_option(label=option)
        self.settle()

    def tick(self, label):
        self.labelled(label).check()
        self.settle()

    def give(self, label, path):
        self.labelled(label).set_input_files(path)
        self.settle()

    def fit(self):
        self.page.locator("#fit").click()
        expect(self.page.locator("#canvas")).to_be_visible()

    def node(self, number):
        return self.page.locator(f'.node[data-node="{number}"]')

    def figure(self, name):
        return float(self.page.locator(f"#{name} b").inner_text().replace(",", ""))

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def download(self, name, folder):
        with self.page.expect_download() as started:
            self.button(name).click()
        started.value.save_as(path := folder / started.value.suggested_filename)
        return path

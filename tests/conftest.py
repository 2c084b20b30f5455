import gc
import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from emlib.report import skip_slow_import

skip_slow_import()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
# A shell makes its background jobs ignore Ctrl-C, and the tests of interrupts would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def folder_from(variable, holding):
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to the folder that holds {holding}")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def published():
    """Tests on the thesis's data ask for this, so that they never download anything."""
    return folder_from("EMLIB_DATA", "the three published .mat files")


@pytest.fixture(scope="session")
def user_data():
    """Third-party files of the kind that users bring."""
    return folder_from("EMLIB_USER_DATA", "ishii/, gerosa/, human/ and pema/")


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("google-chrome")
    if not path:
        pytest.skip("Chromium is not on PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture(scope="session")
def tab(browser):
    """One offline tab, since opening another takes longer than most pages; and its problems."""
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: problems.append(f"{page.url}: {error}"))
    page.on("requestfailed", lambda request: problems.append(request.url))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    return page, problems


@pytest.fixture
def visit(tab):
    """Open a page from file://. The test fails on a script error or a request to a server."""
    page, problems = tab
    problems.clear()

    def open_page(path, width=1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return page

    yield open_page
    assert not problems
    page.goto("about:blank")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("EMLIB_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def ijo():
    from emlib import datasets, read_network

    return read_network(datasets.bundled_model("iJO1366"))


@pytest.fixture(scope="session")
def iaf(user_data):
    """The model of Ishii's study."""
    from emlib import read_network

    return read_network(user_data / "ishii" / "iAF1260.xml")


@pytest.fixture(scope="session")
def coli():
    """Five pathways of iJO1366, and cultures that mix them."""
    from emlib.datasets import simulate_pathways

    return simulate_pathways()


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no worker is left with one at the end.

    Of the first two, only one compiles the solvers, which all later files then find on disk.
    """
    longest = ["test_shown_code", "test_build", "test_book", "test_release_one", "test_pathways"]
    ranks = {name: rank for rank, name in enumerate(longest)}
    items.sort(key=lambda item: ranks.get(item.path.stem, len(longest)))
    gc.freeze()  # or each full collection would scan all the libraries again
    gc.set_threshold(50_000)

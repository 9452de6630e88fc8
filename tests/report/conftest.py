import shutil

import pytest
from report.staged import staged_run

from manyseek.report import write_report


@pytest.fixture(scope="session")
def staged_folder(tmp_path_factory):
    return write_report(staged_run(), tmp_path_factory.mktemp("staged")).parent


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        # Root cannot use the sandbox.
        yield playwright.chromium.launch(executable_path=chromium, args=["--no-sandbox"])


@pytest.fixture
def open_page(browser):
    """Opens an address and waits for the map. A script's error, or a request to anywhere else, fails the test."""
    faults, contexts = [], []

    def open_page(url, width=1366):
        context = browser.new_context(viewport={"width": width, "height": 800}, offline=url.startswith("file:"))
        contexts.append(context)
        context.set_default_timeout(60_000)
        context.route(lambda other: not other.startswith(url), lambda route: (faults.append(route), route.abort()))
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(url)
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def drawn():
    """A column of one of the map's sources, as the page holds it now."""
    script = """([name, column]) => {
        const values = Bokeh.documents[0].get_model_by_name(name).data[column];
        return Array.from(name === "levels" ? values[0] : values);
    }"""
    return lambda page, name, column: page.evaluate(script, [name, column])

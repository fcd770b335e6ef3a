import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=program,
            args=["--host-resolver-rules=MAP * ~NOTFOUND"],
        )


@pytest.fixture
def opened(browser):
    """Open a file with no network. A script's error, a dialog or a request fails the test."""
    context, faults = browser.new_context(offline=True), []

    def open_page(path):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith(("data:", path.as_uri())) or faults.append(r))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert not faults

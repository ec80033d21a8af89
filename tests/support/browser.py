"""The machine's own Chromium, driven by Playwright."""

from contextlib import contextmanager

from tests.support.servers import program

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def browser_page(width=1400, height=900, scale=1):
    """A page that reaches only files and 127.0.0.1.

    What it did besides is noted in lists: `page.dialogs` (the text of each alert), `page.errors`
    (uncaught exceptions) and `page.outside` (addresses elsewhere that it asked for, and was refused).
    """
    from playwright.sync_api import sync_playwright

    chromium = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        page = browser.new_page(viewport={"width": width, "height": height}, device_scale_factor=scale)
        page.dialogs, page.errors, page.outside = [], [], []
        page.on("dialog", lambda dialog: (page.dialogs.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.route(
            lambda url: url.startswith("http") and not url.startswith("http://127.0.0.1:"),
            lambda route: (page.outside.append(route.request.url), route.abort()),
        )
        try:
            yield page
        finally:
            browser.close()

"""A real headless Chromium. Import both fixtures: `from tests.browser import chromium, tab`."""

import io
import shutil
import time
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import binary_erosion

PATIENCE = 240  # seconds: software WebGL on a busy machine is slow
SIZE = (900, 600)
_RESOLUTION = 0.5
_SMALLEST_BODY = 12  # pixels: more than a legend's square or a letter
_FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


class Tab:
    """A Playwright `page`, with ways to look at its pixels."""

    def __init__(self, page):
        self.page = page
        self.errors, self.foreign_requests = [], []
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", self._note)

    def open(self, url):
        # Left alone, viser changes its resolution with the frame rate, and so with the machine's load.
        self.page.goto(f"{url}?fixedDpr={_RESOLUTION}")
        self.page.wait_for_selector("canvas")
        # viser warns of software WebGL with an orange note, which would pass for a body.
        self.page.add_style_tag(content=".mantine-Notification-root { display: none !important }")

    def until(self, condition):
        """Returns the first true value of `condition()`."""
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline, "the page never got there"
            self.page.wait_for_timeout(100)
        return value

    def steady(self, look):
        """Returns the first true value that `look()` gives twice in a row."""
        seen = [None]
        return self.until(lambda: seen.append(look()) or (seen[-1] == seen[-2] and seen[-1]))

    def pixels(self):
        return np.asarray(Image.open(io.BytesIO(self.page.screenshot())).convert("RGB")).astype(int)

    def dynamic_spot(self):
        """The (x, y) middle of the orange pixels, which is the colour of dynamic bodies, or None."""
        red, green, blue = self.pixels().transpose(2, 0, 1)
        is_orange = (red > green + 25) & (green > blue + 45)
        rows, columns = np.nonzero(binary_erosion(is_orange, np.ones((_SMALLEST_BODY, _SMALLEST_BODY))))
        return (float(np.median(columns)), float(np.median(rows))) if len(rows) else None

    def click(self, spot):
        self.page.mouse.click(*spot)

    def click_body_until(self, condition):
        """Clicks the dynamic body again if need be: the view may still be settling."""

        def attempt():
            if not condition() and (spot := self.dynamic_spot()) and not condition():
                self.click(spot)
                self.pixels()
            return condition()

        self.until(attempt)

    def _note(self, request):
        parts = urlsplit(request.url)
        if parts.scheme not in ("data", "blob", "file") and parts.hostname != "127.0.0.1":
            self.foreign_requests.append(request.url)


@pytest.fixture(scope="module")
def chromium():
    pytest.importorskip("viser", reason="the view extra is not installed")
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("there is no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path, args=_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def tab(chromium):
    """Fails the test if its page raised an error or asked for anything beyond this machine."""
    page = chromium.new_page(viewport={"width": SIZE[0], "height": SIZE[1]})
    tab = Tab(page)
    yield tab
    page.close()
    assert tab.errors == []
    assert tab.foreign_requests == []

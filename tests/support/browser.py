"""ComfyUI's real frontend, in headless Chromium."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = os.environ.get("INBETWEEN_CHROMIUM") or next(
    filter(None, map(shutil.which, NAMES)), None
)
READY = "window.app?.extensionManager && !!window.LiteGraph?.registered_node_types.InbetweenPins"


@contextmanager
def frontend(server):
    with sync_playwright() as playwright:
        # Only the test server can be reached.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", offline]
        )
        page = browser.new_page(viewport={"width": 1800, "height": 1100})
        page.set_default_timeout(180_000)
        page.goto(server.url)
        page.wait_for_function(READY)
        page.wait_for_function("!!app.extensionManager.workflow.activeWorkflow")
        yield page
        browser.close()

"""Runs a file of tests from browser/, which drive the pages in Chromium."""
import os
from pathlib import Path

from scene import MARKUP


def start_browser(monitor, name, **variables):
    variables |= {"MARKUP": MARKUP, "HOME": monitor.host.folder}
    return monitor.host.start(
        "node", "--test-reporter=spec", Path(__file__).parent / "browser" / f"{name}.test.js",
        env={**os.environ, **{key: str(value) for key, value in variables.items()}})


def assert_passes(browser):
    assert browser.wait(280) == 0 and "fail 0" in browser.log, browser.log

"""Headless Chromium, found on the PATH."""

import asyncio
import contextlib
import shutil

import pytest

WAIT_S = 60
_FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
)


@contextlib.asynccontextmanager
async def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip("Chromium is not on the PATH")
    playwright = pytest.importorskip("playwright.async_api")
    async with playwright.async_playwright() as driver:
        browser = await driver.chromium.launch(executable_path=path, args=_FLAGS)
        try:
            yield browser
        finally:
            await browser.close()


@contextlib.asynccontextmanager
async def open_page(browser, url, size=(1000, 600), **options):
    """A page with no history. A script's error, or a request to elsewhere, fails the test."""
    page = await browser.new_page(viewport={"width": size[0], "height": size[1]}, **options)
    faults = []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda sent: sent.url.startswith(url[:17]) or faults.append(sent.url))
    page.set_default_timeout(WAIT_S * 1000)
    try:
        await page.goto(url)
        yield page
    finally:
        await page.close()
    assert faults == []


async def ask(page, expression):
    """The value of an expression over the page's `stage`, `feed` and `playMode`."""
    parts = "{ stage, feed, playMode }"
    return await page.evaluate(
        f"import(new URL('main.js', location)).then(({parts}) => {expression})"
    )


async def until(page, condition):
    """Wait for an expression for `ask`, or a Python function, to give something true."""
    async with asyncio.timeout(WAIT_S):
        while not (value := condition() if callable(condition) else await ask(page, condition)):
            await asyncio.sleep(0.03)
    return value


async def shows(page, selector, text):
    await page.locator(selector, has_text=text).first.wait_for()

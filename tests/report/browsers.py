"""One tab of Chromium or Firefox, behind the same few methods."""

import shutil
from contextlib import contextmanager

import pytest


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]}")


@contextmanager
def chromium():
    """A page may raise no error and load no other file."""
    path = program("chromium", "chromium-browser", "google-chrome")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=path).new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda each: each.is_navigation_request() or faults.append(each))
        yield page
    assert not faults


@contextmanager
def firefox():
    """Playwright drives only its own build of Firefox, so Selenium drives the system's."""
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("--headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        yield SeleniumPage(driver)


class SeleniumPage:
    """The methods of Playwright's page that the tests use."""

    def __init__(self, driver):
        self.driver, self.goto, self.go_back = driver, driver.get, driver.back

    def evaluate(self, script):
        return self.driver.execute_script(f"return {script}")

    def click(self, selector):
        element = self.driver.find_element("css selector", selector)
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def fill(self, selector, text):
        element = self.driver.find_element("css selector", selector)
        element.clear()
        element.send_keys(text)

    def wait_for_load_state(self):
        """Selenium's click has waited already."""

import shutil

import pytest

from autograder.write.output import write_results

MARKUP = '</td></script><img src=x onerror="document.title=1"><b id="injected">'


@pytest.fixture(scope="module")
def browser():
    found = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    if not (chromium := next(filter(None, found), None)):
        pytest.skip("needs Chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def report(browser, tmp_path):
    """Opens the report of some results. A page may raise no error and load no other file."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request))

    def visit(results):
        write_results(results, tmp_path)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield visit
    page.close()
    assert not faults


def shown(page, column):
    return page.locator(f"#students td:nth-child({column}):visible").all_inner_texts()


def test_sorting_and_searching_3000_students(report, results_for):
    results = results_for([f"s{n:04}" for n in range(3000)])
    results.students[0].score = None
    results.students[2998].name = "Sample Zoë"
    page = report(results)
    assert len(shown(page, 1)) == 200
    page.click("#students th >> text=Score")
    assert set(shown(page, 4)) == {"0"}
    page.click("#students th >> text=Score")
    assert set(shown(page, 4)) == {"10"}  # as numbers, or 9 would come first
    page.fill("#search", "ZOE")
    assert shown(page, 1) == ["s2998"]
    page.fill("#search", "")
    page.click("#more")
    scores = shown(page, 4)
    assert len(scores) == 3000 and scores[-1] == ""


def test_markup_stays_text_and_links_lead_to_feedback(report, results_for):
    ids = ["a #1%20", "javascript:alert(1)"]
    page = report(results_for(ids, MARKUP, name=MARKUP, flags=[MARKUP], comment=MARKUP))
    assert page.locator("h2").first.inner_text() == "Needs attention (2)"
    assert "Which base?" in page.inner_text("#mistakes")
    assert shown(page, 2) == [MARKUP] * 2 and not page.locator("#injected, img").count()
    for index, id_ in enumerate(ids):
        page.locator("#students a").nth(index).click()
        page.wait_for_selector("article")
        assert id_ in page.inner_text("header") and MARKUP in page.inner_text("article")
        assert not page.locator("#injected, img").count()
        page.go_back()


def test_the_pages_fit_a_phone(report, results_for, tmp_path):
    page = report(results_for(["a"], f"f({'9' * 400})\n  returned 1", name="W" * 80))
    page.set_viewport_size({"width": 340, "height": 700})
    for name in ("report.html", "feedback/a.html"):
        page.goto((tmp_path / name).as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 340

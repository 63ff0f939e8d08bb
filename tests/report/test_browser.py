"""The report and the feedback in a real browser."""

import json
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from autograder.model.flags import flag
from autograder.model.results import PartOutline, QuestionResult
from autograder.report.output import write_results

MARKUP = '</td></script><img src=x onerror="document.title=1"><b id="injected">'
NAMES = {295: "Sam O’Brien", 296: "Łukasz Sample", 297: "Ada Byron", 298: "Sample Zoë"}


@pytest.fixture(scope="module")
def large(results_for, tmp_path_factory):
    """The report of 300 students, of whom 60 are missing."""
    results, out = results_for([f"s{n:04}" for n in range(300)]), tmp_path_factory.mktemp("large")
    results.parts.append(PartOutline("More", ["gain", "binary_entropy"]))
    for n, student in enumerate(results.students):
        student.name, student.raw_score = NAMES.get(n, ""), student.raw_score + 1
        student.questions["entropy"].mistakes = ["nats"] * (n < 8) + ["sign"] * (100 <= n < 113)
        for id_, wrong in [("gain", range(5, 15)), ("binary_entropy", range(100, 111))]:
            right = QuestionResult(1, 1, "right")
            lost = QuestionResult(0, 1, "wrong", mistakes=["nats"])
            student.questions[id_] = lost if n in wrong else right
    results.students[0].score = None
    for student in results.students[1:41]:
        student.add_flags(flag("other", text="This template is unrelated."))
    for n, student in enumerate(results.students[120:180]):
        student.status, student.reason = "missing", f"Reason {n}."
    for n, loss in [(3, 0.5), (4, 2e-7), (5, -1.0), (6, 10.0)]:
        results.students[n].metrics = {"loss": loss}
    results.students[40].id += "x" * 120
    results.students[200].days_late = results.students[201].days_late = 2
    results.students[202].extension = True
    results.students[202].due = datetime(2027, 3, 4, tzinfo=UTC)
    results.students[203].override = 9.5
    write_results(results, out)
    return (out / "report.html").as_uri()


@pytest.fixture
def report(page, large):
    page.goto(large)
    return page


def shown(page, selector):
    elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
    return page.evaluate(f"{elements}.filter(e => e.checkVisibility()).map(e => e.textContent)")


def column(page, number, table="students"):
    return shown(page, f"#{table} td:nth-child({number})")


def box(page, selector):
    element = f"document.querySelector({json.dumps(selector)})"
    return page.evaluate(f"{element}.getBoundingClientRect().toJSON()")


def test_sorting_and_showing_all(report):
    assert len(column(report, 1)) == 200
    report.click("#students th:nth-child(4) button")
    assert column(report, 4)[0] == "0"
    report.click("#students th:nth-child(4) button")
    assert column(report, 4)[0] == "10"  # as numbers, or 9 would come first
    report.click(".more[value=students]")
    scores = column(report, 4)
    assert len(scores) == 300 and scores[-1] == ""


def test_names_are_found_as_people_type_them(report):
    for query, number in [("O'Brien", 295), ("lukasz", 296), ("byron, ada", 297), ("ZOE", 298)]:
        report.fill("#search", query)
        assert column(report, 2) == [NAMES[number]]


def test_back_keeps_the_search_and_the_order(report):
    report.fill("#search", "sample")
    for _ in range(2):
        report.click("#students th:nth-child(1) button")
    report.click("#students tr:not([hidden]) a")
    report.wait_for_load_state()
    assert shown(report, "h1") == ["Sample Zoë"]
    report.go_back()
    assert column(report, 1) == ["s0298", "s0296"]
    assert report.evaluate("document.getElementById('search').value") == "sample"


def test_mistakes_are_ranked_across_questions_and_list_their_students(report):
    assert column(report, 1, "mistakes") == ["26", "13"]
    report.click("[data-only='nats in gain']")
    assert column(report, 1) == [f"s{n:04}" for n in range(5, 15)]
    assert 0 <= box(report, "#count")["top"] < report.evaluate("innerHeight")
    report.click("[data-only='mistake nats']")
    assert len(column(report, 1)) == 26
    report.click("#clear")
    report.fill("#search", "nats entropy")
    assert len(column(report, 1)) == 8


def test_questions_sort_by_their_exact_share(report):
    report.click("#questions th:nth-child(3) button")
    assert column(report, 1, "questions") == ["entropy", "binary_entropy", "gain"]
    assert column(report, 3, "questions")[1:] == ["96.3%", "96.7%"]


def test_lateness_extensions_and_overrides_are_counted_and_listed(report):
    assert shown(report, ".kinds a")[2:] == ["2 late", "1 with an extension", "1 overridden"]
    report.click("[data-only='with an extension']")
    assert column(report, 8) == ["Extension until 2027-03-04 00:00."]
    assert shown(report, "#overrides td") == ["s0203", "", "9.5", "6"]


def test_searching_for_late_finds_the_late(report):
    report.keyboard.type("/Late")
    assert column(report, 1) == ["s0200", "s0201"]


def test_a_metric_sorts_as_a_number(report):
    report.click("#students th:nth-child(7) button")
    assert column(report, 7)[:5] == ["-1", "2e-07", "0.5", "10", ""]


def test_all_that_blocks_the_upload_is_in_sight_and_the_rest_is_folded(report):
    assert {f"Reason {n}." for n in range(60)} <= set(shown(report, "#before .entry p"))
    assert shown(report, "details summary") == ["Other (40)"] and not shown(report, "details a")
    report.click("details summary")
    assert len(shown(report, "details a")) == 40


def test_a_link_moves_the_focus_and_back_returns_to_it(report):
    report.keyboard.press("Tab")
    report.keyboard.press("Enter")
    assert report.evaluate("document.activeElement.id") == "search"
    link = "[data-only='nats in gain']"
    report.focus(link)
    top = box(report, link)["top"]
    report.keyboard.press("Enter")
    report.keyboard.press("Tab")
    assert report.evaluate("document.activeElement.id") == "search"
    report.go_back()
    expect(report.locator(link)).to_be_focused()
    expect(report.locator(link)).to_be_in_viewport()
    assert box(report, link)["top"] == top and shown(report, "#count") == ["All 300"]


def test_headings_stay_while_the_table_scrolls(report):
    report.evaluate("document.querySelector('#students tr:nth-child(150)').scrollIntoView()")
    assert abs(box(report, "#students th")["top"]) < 1


def test_markup_stays_text_and_links_lead_to_feedback(page, results_for, tmp_path):
    ids = ["a #1%20", "javascript:alert(1)"]
    results = results_for(ids, MARKUP, name=MARKUP, flags=[MARKUP], comment=MARKUP)
    work = {id_: {"trees.py": f"def entropy():\n    {MARKUP}".encode()} for id_ in ids}
    write_results(results, tmp_path, work)
    page.goto((tmp_path / "report.html").as_uri())
    assert shown(page, "details summary")[0] == "Other (2)"
    assert "Which base?" in shown(page, "#mistakes")[0] and column(page, 2) == [MARKUP] * 2
    for index, id_ in enumerate(ids, 1):
        assert page.evaluate("document.querySelector('#injected, img')") is None
        page.click(f"#students tr:nth-child({index}) a")
        page.wait_for_load_state()
        assert id_ in shown(page, "header")[0] and MARKUP in shown(page, ".code")[0]
        assert page.evaluate("document.querySelector('#injected, img')") is None
        page.go_back()


def test_print_has_every_row_under_a_true_count_and_is_never_dark(report):
    def style(selector, name):
        return report.evaluate(f"getComputedStyle(document.querySelector('{selector}')).{name}")

    report.emulate_media(color_scheme="dark")
    dark = style("body", "backgroundColor")
    report.emulate_media(media="print")
    printed = style("body", "backgroundColor"), style("#students th", "position")
    rows, count = len(column(report, 1)), shown(report, "#count")
    report.emulate_media(media="screen", color_scheme="light")
    assert dark == "rgb(20, 24, 30)" and printed == ("rgb(255, 255, 255)", "static")
    assert (rows, count) == (300, ["All 300"])


def test_a_printout_says_what_it_left_out(report):
    report.fill("#search", "late")
    report.emulate_media(media="print")
    folded = "getComputedStyle(document.querySelector('summary'), '::after').content"
    assert "left out of this printout" in report.evaluate(folded)
    assert shown(report, "#left-out") == ["This printout leaves out the 298 who do not match."]


def test_the_pages_fit_a_phone(page, results_for, tmp_path):
    results = results_for(["a"], f"f({'9' * 400})\n  returned 1", name="W" * 80)
    write_results(results, tmp_path, {"a": {"trees.py": b"def entropy(): " + b"x" * 300}})
    size, widths = page.viewport_size, []
    page.set_viewport_size({"width": 340, "height": 700})
    for name in ("report.html", "marking.html", "feedback/a.html"):
        page.goto((tmp_path / name).as_uri())
        widths.append(page.evaluate("document.documentElement.scrollWidth"))
    page.set_viewport_size(size)
    assert max(widths) <= 340

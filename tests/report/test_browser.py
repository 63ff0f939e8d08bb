"""The pages in real browsers."""

import json
from datetime import UTC, datetime

import pytest

from autograder.model.results import PartOutline, QuestionResult
from autograder.report.output import write_results
from tests.report import browsers

MARKUP = '</td></script><img src=x onerror="document.title=1"><b id="injected">'
NAMES = {2995: "Sam O’Brien", 2996: "Łukasz Sample", 2997: "Ada Byron", 2998: "Sample Zoë"}
chromium_only = pytest.mark.parametrize("page", ["chromium"], indirect=True)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def page(request):
    with getattr(browsers, request.param)() as page:
        yield page


@pytest.fixture(scope="module")
def large(results_for, tmp_path_factory):
    """The report of 3,000 students, of whom 40 need attention."""
    results, out = results_for([f"s{n:04}" for n in range(3000)]), tmp_path_factory.mktemp("large")
    results.parts.append(PartOutline("More", ["gain", "binary_entropy"]))
    for n, student in enumerate(results.students):
        student.name, student.raw_score = NAMES.get(n, ""), student.raw_score + 1
        student.questions["entropy"].mistakes = ["nats"] * (n < 8) + ["sign"] * (100 <= n < 113)
        for id_, wrong in [("gain", range(5, 15)), ("binary_entropy", range(100, 111))]:
            right, lost = QuestionResult(1, 1, "right"), QuestionResult(0, 1, "wrong", [], ["nats"])
            student.questions[id_] = lost if n in wrong else right
    results.students[0].score = None
    for student in results.students[1:41]:
        student.flags = ["Look at this one."]
    results.students[40].id += "x" * 120
    results.students[2000].days_late = results.students[2001].days_late = 2
    results.students[2002].extension = True
    results.students[2002].due = datetime(2027, 3, 4, tzinfo=UTC)
    results.students[2003].override = 9.5
    write_results(results, out)
    return (out / "report.html").as_uri()


@pytest.fixture
def report(page, large):
    page.goto("about:blank")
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
    assert set(column(report, 4)) == {"0"}
    report.click("#students th:nth-child(4) button")
    assert set(column(report, 4)) == {"10"}  # as numbers, or 9 would come first
    report.click(".more[value=students]")
    scores = column(report, 4)
    assert len(scores) == 3000 and scores[-1] == ""


def test_names_are_found_as_people_type_them(report):
    for query, number in [("O'Brien", 2995), ("lukasz", 2996), ("byron, ada", 2997), ("ZOE", 2998)]:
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
    assert column(report, 1) == ["s2998", "s2996"]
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
    assert column(report, 3, "questions")[1:] == ["99.6%", "99.7%"]


def test_lateness_extensions_and_overrides_are_counted_and_listed(report):
    assert shown(report, ".kinds a")[1:] == ["2 late", "1 with an extension", "1 overridden"]
    report.click("[data-only='with an extension']")
    assert column(report, 7) == ["Extension until 2027-03-04 00:00."]
    assert shown(report, "#overrides td") == ["s2003", "", "9.5", "2"]


def test_every_case_that_needs_attention_is_in_sight(report):
    assert column(report, 4, "attention") == ["Look at this one."] * 40
    last = box(report, "#attention tbody tr:last-child td:last-child")
    assert last["right"] <= report.evaluate("innerWidth") and last["width"] > 300
    assert last["bottom"] <= box(report, "#overrides")["top"]


def test_headings_stay_while_the_table_scrolls(report):
    report.evaluate("document.querySelector('#students tr:nth-child(150)').scrollIntoView()")
    assert abs(box(report, "#students th")["top"]) < 1


def test_a_group_lists_its_members_and_stays_open_after_a_visit(report):
    report.click("#groups-1 summary")
    assert shown(report, ".group h3 b")[0] == "273 students"
    report.click(".group .members a")
    report.wait_for_load_state()
    report.go_back()
    report.click("[data-only='group entropy-10']")
    assert shown(report, "#count") == ["272 of 3000: group entropy-10"]


def test_markup_stays_text_and_links_lead_to_feedback(page, results_for, tmp_path):
    ids = ["a #1%20", "javascript:alert(1)"]
    results = results_for(ids, MARKUP, name=MARKUP, flags=[MARKUP], comment=MARKUP)
    work = {id_: {"trees.py": f"def entropy():\n    {MARKUP}".encode()} for id_ in ids}
    write_results(results, tmp_path, work)
    page.goto((tmp_path / "report.html").as_uri())
    assert shown(page, "h2")[0] == "Needs attention (2)"
    assert "Which base?" in shown(page, "#mistakes")[0] and column(page, 2) == [MARKUP] * 2
    for index, id_ in enumerate(ids, 1):
        assert page.evaluate("document.querySelector('#injected, img')") is None
        page.click(f"#students tr:nth-child({index}) a")
        page.wait_for_load_state()
        assert id_ in shown(page, "header")[0] and MARKUP in shown(page, ".code")[0]
        assert page.evaluate("document.querySelector('#injected, img')") is None
        page.go_back()


@chromium_only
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
    assert (rows, count) == (3000, ["All 3000"])


@chromium_only
def test_the_pages_fit_a_phone(page, results_for, tmp_path):
    results = results_for(["a"], f"f({'9' * 400})\n  returned 1", name="W" * 80)
    write_results(results, tmp_path, {"a": {"trees.py": b"def entropy(): " + b"x" * 300}})
    size, widths = page.viewport_size, []
    page.set_viewport_size({"width": 340, "height": 700})
    for name in ("report.html", "feedback/a.html"):
        page.goto((tmp_path / name).as_uri() + "#open=groups-1")
        widths.append(page.evaluate("document.documentElement.scrollWidth"))
    page.set_viewport_size(size)
    assert max(widths) <= 340

"""Finding a question's code in a student's files, and showing it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder.model.flags import Place
from autograder.model.results import PartOutline
from autograder.report.code import MAX_LINES, Listings, whole_files
from tests.report.reading import page

PART = PartOutline("Models", ["fit", "loss"], "models", {"fit": "Model.fit", "loss": "loss"})
MODULE = '''\
import math


class Other:
    def fit(self):
        return "other"


class Model:
    def fit(self, x):
        """Fits it.

A line at the margin.
        More.
        """
        total = square(x) + loss(x)

# print(total)
        return total

    def predict(self):
        return "given"


@cache
def loss(x):
    return 1 / x

LIMIT = 3


def square(x):
    return x * x
'''


def shown(source, question, failed_at=None, path="models.py"):
    """Each line that a page shows, by its number, and the numbers of those that are marked."""
    files = {path: source.encode(), "models_old.py": b"def fit(): return 'old'"}
    place = failed_at and Place(path, failed_at)
    html = page(Listings().of_question(question, PART, files, place).html)
    lines = {int(line["data-n"]): line.get_text().strip() for line in html.select("[data-n]")}
    return lines, [int(line["data-n"]) for line in html.select("mark")]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("indent", ["    ", "\t", "  "])
def test_a_method_is_shown_with_its_docstring_folded(ending, indent):
    lines, marked = shown("\ufeff" + MODULE.replace("    ", indent).replace("\n", ending), "fit")
    assert [*lines] == [10, 11, 15, 16, 17, 18, 19, 32, 33] and not marked
    assert lines[16] == "total = square(x) + loss(x)"


def test_helpers_are_shown_but_no_other_question():
    lines, marked = shown(MODULE, "fit", failed_at=33)
    assert lines[33] == "return x * x" and marked == [33] and 26 not in lines


def test_a_constant_and_a_helper_method_are_shown():
    lines, _ = shown(MODULE.replace("square(x) + loss(x)", "self.predict() + LIMIT"), "fit")
    assert {lines[22], lines[29]} == {'return "given"', "LIMIT = 3"} and 33 not in lines


def test_a_failure_elsewhere_is_shown_among_its_neighbours():
    lines, marked = shown(MODULE, "loss", failed_at=1)
    assert [*lines] == [25, 26, 27, 1, 2, 3, 4] and marked == [1]


@pytest.mark.parametrize(
    ("source", "question", "last"),
    [
        ("def loss(x:\n    return (x +\n\ndef other(): pass", "loss", "return (x +"),
        ("def loss(x):\n    y = x\nreturn y\n\nprint(1)", "loss", "return y"),
        ("def Loss(x):\n    return “x”", "loss", "return “x”"),
        ("class Model:\n    pass\n\ndef fit(self):\n    return 2\n", "fit", "return 2"),
        ("def loss(x): return 1\ndef loss(x): return 2\n", "loss", "def loss(x): return 2"),
        ('def loss(x):\n    """Never closed.\n    return 3\n', "loss", "return 3"),
    ],
)
def test_broken_code_is_still_found(source, question, last):
    lines, _ = shown(source, question)
    assert [*lines.values()][-1] == last


def test_a_package_is_searched():
    lines, _ = shown(MODULE, "loss", path="models/losses.py")
    assert lines[25] == "@cache"


def test_a_notebooks_lines_are_counted_within_their_cell():
    source = "# %% cell 2\nimport a\n# %% cell 7\ndef loss(x):\n  return 1 / x\n# %% cell 9\nx\n"
    assert shown(source, "loss", 5) == ({1: "def loss(x):", 2: "return 1 / x"}, [2])
    assert shown(source, "fit", 2) == ({1: "import a"}, [1])
    copies = dict.fromkeys(["models.py", "more.py"], source.encode())
    (whole,) = whole_files(copies, [Place("more.py", 5)])
    cells = [(cell.figcaption.text, cell.pre.text) for cell in page(whole.html).select("figure")]
    assert cells[::2] == [("Cell 2", "import a\n"), ("Cell 9", "x\n")]
    assert page(whole.html).mark.text == "  return 1 / x\n"


def test_only_text_of_a_fair_size_is_listed():
    files = {"a.csv": b"1," * 20_000, "b.npy": b"\x93\0", "c.txt": b"x", "z.py": b"x" * 40_000}
    listed = [(file.path, bool(file.html)) for file in whole_files(files, [])]
    assert listed == [("z.py", True), ("a.csv", False), ("b.npy", False), ("c.txt", True)]


def test_a_stored_listing_is_used_only_for_the_same_code():
    first, files = Listings(), {"models.py": MODULE.encode()}
    first.of_question("loss", PART, files)
    second = Listings(first.to_store().replace(b"@cache", b"@stored"))
    assert "@stored" in second.of_question("loss", PART, files).html
    assert "@stored" not in second.of_question("loss", PART, files, Place("models.py", 27)).html
    files["models.py"] += b"\n"
    assert "@stored" not in second.of_question("loss", PART, files).html


def test_a_long_function_is_cut_around_the_failing_line():
    lines, marked = shown("def loss(x):\n" + f"    x = {'9' * 500}\n" * 5000, "loss", 3000)
    assert len(lines) == MAX_LINES and marked == [3000] and len(lines[3000]) < 500


def test_tokens_are_coloured():
    text = 'if x1 < 2.5: # or "a"\n  y = "# if" + """a\nfor\nb""" + information'
    html = page(Listings().of_snippet(text))
    strings = "".join(token.text for token in html.select(".s"))
    others = [(token["class"][0], token.text) for token in html.select("i:not(.s)")]
    assert others == [("k", "if"), ("n", "2.5"), ("c", '# or "a"')]
    assert strings == '"# if"' + '"""aforb"""'


PIECES = [*"\"'\\#\n <>&:(1é", '"""', "'''", "if", "def loss", "</pre>", "&amp;", "<script>"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_code_is_shown_exactly_and_as_text(text):
    (whole,) = whole_files({"a.py": f"{text}\n".encode()}, [])
    for html in map(page, (Listings().of_snippet(text), whole.html)):
        assert html.pre.get_text() == text + "\n"
        assert {tag.name for tag in html.find_all()} <= {"figure", "pre", "span", "i"}


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.integers(0, 30))
def test_a_marked_line_is_the_one_that_failed(text, line):
    lines, marked = shown(text, "loss", line)
    assert all(n == line and lines[n] == text.split("\n")[n - 1].strip() for n in marked)

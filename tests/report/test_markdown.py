from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from autograder.report.markdown import feedback

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"\\`*_[]()<>&~|$#!-+=. \n\t\rx1\0\x1b",
    *("```", "    ", "1. ", "---", "<img src=x>", "[a](b)", "&amp;", "<!--", "__init__"),
]


def parsed(results):
    tokens = PARSER.parse(feedback(results.students, results))
    return [*tokens, *(child for token in tokens for child in token.children or [])]


def contents(results, kind):
    return [token.content for token in parsed(results) if token.type == kind]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join))
def test_no_text_becomes_markup(results_for, text):
    def markup(text):
        results = results_for(["a"], text, comment=text, notes=[text])
        results.title = text
        plain = {"paragraph_open", "paragraph_close", "inline", "text", "fence", "code_inline"}
        return [token.type for token in parsed(results) if token.type not in plain]

    assert markup(text) == markup("plain")


def test_text_reads_as_it_was_written(results_for):
    line, lines = "1. a*b*c [x](y) <b> __init__ a_b &lt; http://x", "f(```)\n  gave\n````\nNone"
    assert line in contents(results_for(["a"], line), "text")
    assert f"{lines}\n" in contents(results_for(["a"], lines), "fence")


def test_backticks_become_code_but_in_a_value(results_for):
    results = results_for(["a"], "Use `a*b` or `<i>`, not '`c`'.", notes=["See `d`."])
    assert contents(results, "code_inline") == ["d", "a*b", "<i>"]
    assert ", not '`c`'." in contents(results, "text")
    assert contents(results_for(["a"], "f()\n  has no `x`"), "fence") == ["f()\n  has no x\n"]


def test_a_marked_answer_with_no_comment_gets_no_empty_heading(results_for):
    results = results_for(["a"])
    result = results.students[0].questions["entropy"]
    result.state, result.score, result.raw_score, result.messages = "marked", 3, 0, []
    assert "###" not in feedback(results.students, results)

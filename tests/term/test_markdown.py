from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from autograder.report.markdown import feedback
from tests.term.graded import results_of, student

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"\\`*_[]()<>&~|$#!-+=. \n\t\rx1\0\x1b",
    *("```", "    ", "1. ", "---", "<img src=x>", "[a](b)", "&amp;", "<!--", "__init__"),
]


def parsed(text):
    each = student("a", 10, text, comment=text, notes=[text])
    tokens = PARSER.parse(feedback([each], results_of(each, title=text)))
    return [*tokens, *(child for token in tokens for child in token.children or [])]


def markup(text):
    plain = {"paragraph_open", "paragraph_close", "inline", "text", "fence"}
    return [token.type for token in parsed(text) if token.type not in plain]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join))
def test_no_text_becomes_markup(text):
    assert markup(text) == markup("plain")


def test_text_reads_as_it_was_written():
    line, lines = "1. a*b*c [x](y) <b> __init__ a_b &lt; http://x", "f(```)\n  gave\n````\nNone"
    assert line in [token.content for token in parsed(line) if token.type == "text"]
    assert f"{lines}\n" in [token.content for token in parsed(lines) if token.type == "fence"]


def test_a_marked_answer_with_no_comment_gets_no_empty_heading():
    each = student("a", 10, "wrong")
    for question in each.questions.values():
        question.state, question.raw_score, question.messages = "marked", 0, []
    assert "###" not in feedback([each], results_of(each))

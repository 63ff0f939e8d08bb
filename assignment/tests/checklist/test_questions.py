"""Tries each question on its docstring's examples, and on any in examples.py."""


def test_examples(each_question, try_examples):
    try_examples(each_question)

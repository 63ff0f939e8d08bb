"""Lets a check that passes tell the student something, such as the figure that it measured."""

from contextvars import ContextVar

remarks: ContextVar[list[str]] = ContextVar("remarks")


def remark(text: str) -> None:
    remarks.get([]).append(text)

"""The three ways that things go wrong, by whose problem it is."""


class UsageError(Exception):
    """Input or options that the command cannot use. Exit status 2."""


class GraderError(Exception):
    """The grader's own failure, which must never become a student's mark. Exit status 1."""


class ReferenceFails(UsageError):
    """A test of this question cannot be used: the reference fails it, or it cannot cross."""

    def __init__(self, question: str, detail: str) -> None:
        super().__init__(detail)
        self.question = question


class Refused(Exception):
    """One submission cannot be read. The message is the reason, and the run goes on."""

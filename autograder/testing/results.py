"""What a test can report besides its verdict: a share of its points, a number or a remark."""

import math
from dataclasses import dataclass, field
from typing import SupportsFloat


@dataclass
class Measured:
    share: float = 1.0
    metrics: dict[str, float] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


_current = [Measured()]  # under plain pytest nobody reads it


def start_test() -> Measured:
    """Return the record that the next test will fill in."""
    _current[0] = Measured()
    return _current[0]


def score(share: SupportsFloat) -> None:
    """Give the test this share of its points, from 0 to 1, if it passes. NaN counts as 0."""
    number = float(share)
    _current[0].share = 0.0 if math.isnan(number) else min(max(number, 0.0), 1.0)


def metric(name: str, value: SupportsFloat) -> None:
    """Record a number for this student: the column `name` in grades.csv and the report."""
    if math.isfinite(number := float(value)):
        _current[0].metrics[str(name)] = number


def remark(text: str) -> None:
    """Tell a student who passes something, such as the figure that the test measured."""
    _current[0].remarks.append(str(text))

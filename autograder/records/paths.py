"""Where the assignment's files are, in a checkout or in an installed package."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent

SOLUTIONS = ROOT / "solutions"
ASSIGNMENT = ROOT / "assignment"
DATA = ROOT / "data"
SUITE = ROOT / "grading"

"""The share of wrong answers that get a hint: python -m benchmarks.hint_rate tuning|held_back

It prints each answer's fault beside its hints, for a reader to check that none is false.
"""

import argparse
import tomllib
from pathlib import Path

from benchmarks.grade_bodies import grade_bodies

ANSWERS = Path(__file__).with_name("wrong_answers")
VAGUE = {"too-large", "too-small", "impossible-sign"}  # true, but too little help to count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=["tuning", "held_back"])
    text = (ANSWERS / f"{parser.parse_args().set}.toml").read_text(encoding="utf-8")
    answers = tomllib.loads(text)["answer"]
    marks = grade_bodies([(answer["question"], answer["code"]) for answer in answers])
    hinted: dict[str, list[bool]] = {}
    for answer, mark in zip(answers, marks, strict=True):
        print(f"{answer['question']}, {mark['score']:g}/{mark['max_score']:g}: {answer['fault']}")
        print("   ", mark["mistakes"], *(m for m in mark["messages"] if m.startswith("Hint")))
        if mark["score"] < mark["max_score"]:
            hinted.setdefault(answer["origin"], []).append(bool(set(mark["mistakes"]) - VAGUE))
    for origin, each in hinted.items():
        print(f"{origin}: {sum(each)} of {len(each)} get a hint, {sum(each) / len(each):.0%}")


if __name__ == "__main__":
    main()

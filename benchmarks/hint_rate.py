"""Measures how many wrong answers get a hint: python -m benchmarks.hint_rate tuning|held_back

It prints each answer's fault above its feedback, for a reader to check that no hint is false.
"""

import argparse
import textwrap
import tomllib
from pathlib import Path

from benchmarks.grade_bodies import grade_bodies

ANSWERS = Path(__file__).with_name("wrong_answers")
VAGUE = {"impossible-sign", "impossible-size"}  # true, but too little help to count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=["tuning", "held_back"])
    text = (ANSWERS / f"{parser.parse_args().set}.toml").read_text(encoding="utf-8")
    answers = tomllib.loads(text)["answer"]
    marks = grade_bodies([(answer["question"], answer["code"]) for answer in answers])
    wrong = hinted = 0
    for answer, mark in zip(answers, marks, strict=True):
        score = f"{mark['score']:g}/{mark['max_score']:g}"
        print(f"{answer['question']}, {score}: {answer['fault']} {mark['mistakes']}")
        print(textwrap.indent("\n".join(mark["messages"]), "    "))
        if mark["score"] < mark["max_score"]:
            wrong += 1
            has_hint = "hint" in mark["message_kinds"] and set(mark["mistakes"]) - VAGUE
            hinted += bool(has_hint or "fault" in mark["message_kinds"])
    print(f"{hinted} of {wrong} wrong answers get a hint: {hinted / wrong:.0%}")


if __name__ == "__main__":
    main()

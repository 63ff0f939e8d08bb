"""The words for each relation between wrong answers and right ones."""

from typing import NamedTuple


class Finding(NamedTuple):
    name: str
    hint: str


# What each relation says. The words in braces are filled in for a student.
TEXTS = {
    "caret-for-power": "The error comes from ^, which in Python is exclusive or, not a power.",
    "always-raises": "Every call raises {an error}, whatever the arguments. Make the call above "
    "yourself, and print each value on the line that the error names.",
    "returns-nothing": "Every answer is None. Does every path end in a return with a value?",
    "constant": "Every answer is the same, whatever the arguments. Print each step for two "
    "different calls, and find the first at which they stop differing.",
    "argument-unchanged": "Every answer equals {an argument}, as it was passed in. Is the result "
    "of your work what you hand back?",
    "summary-of-argument": "Every answer is just {a simple summary of one argument}. Print each "
    "step, and find where the rest of the work gets lost.",
    "opposite": "Every answer is the opposite of the right one. Which case should give True?",
    "position-for-name": "Your answer is the position of the right one, not the thing itself.",
    "name-for-position": "Your answer is the right item, where its position is asked for.",
    "text-for-value": "Your answer is the right one as text. Return the value itself.",
    "answer-inside": "The right answer is inside a list, tuple or array that you return. "
    "Return it alone.",
    "not-added-up": "You return the terms whose sum is the right answer. Add them up.",
    "reversed": "Your answers are the right ones in reverse order.",
    "other-order": "Your answers hold the right items in another order.",
    "end-missing": "Your answers lack the first or the last item. Check where you start and stop.",
    "end-extra": "Your answers have one item too many, at an end. Check where you start and stop.",
    "case-or-spaces": "Your answers differ from the right ones only in capitals or white space.",
    "negated": "The size is right and the sign is not. Look for a minus sign, or for the order "
    "of a subtraction.",
    "complement": "Your answer is 1 minus the right one. Is it the other case that you measure?",
    "reciprocal": "Your answer is 1 divided by the right one. Is a ratio upside down?",
    "squared": "Your answer is the square of the right one. Is a square root missing?",
    "square-root": "Your answer is the square root of the right one. Is a square missing?",
    "sign-lost": "Your answer is the size of the right one, which can also be negative.",
    "rounded": "Your answers are rounded. Return the full value, and round only when you print.",
    "whole-numbers": "Your answers are the right ones made whole. Does a step drop the fraction, "
    "as //, int and an array of integers do?",
    "scaled": "Your answers are the right ones multiplied by {a constant}. Look for a factor that "
    "is missing, or that does not belong.",
    "offset": "Your answers differ from the right ones by {a constant}. Check the value that you "
    "start from, and the ends of any range.",
    "step-scaled": "You change {an argument} in the right direction, but by {a multiple of} the "
    "right amount.",
    "step-varies": "You change {an argument} in the right direction, but by the wrong amount, and "
    "not by a fixed multiple. Does a factor slip into the step?",
    "times-a-size": "Your answer is the right one multiplied by {a size}. Is a division missing?",
    "over-a-size": "Your answer is the right one divided by {a size}. Does that division belong?",
    "proportional": "The entries of your answer are in the right proportions, but their total is "
    "wrong. What should they be divided by?",
    "nearly-right": "Your answers are close, but not close enough. Is a small number added "
    "somewhere, or a value rounded on the way?",
    "inexact-count": "Your large counts are close but not exact. Does a step give a float, as / "
    "does? A float keeps only about 16 digits.",
    "error-not-raised": "The only calls that go wrong are those that should raise an error.",
    "fails-in-one-case": "Of the calls tried, yours gives an error, NaN, infinity or None only "
    "when {the arguments have a certain property}. Follow your code through such a call.",
    "wrong-in-one-case": "Of the calls tried, yours goes wrong only when {the arguments have a "
    "certain property}. Follow your code through such a call.",
    "one-entry": "Every entry of your answers is right but the {first or last}. Does it get a "
    "treatment of its own?",
    "fallback": "Wherever your answer is wrong, it is {the same value}. Look for an early return, "
    "or for a starting value that is never replaced.",
    "wrong-length": "Wherever your answer is wrong, it has too {few or many} items.",
    "not-shares": "The entries of a right answer add up to 1, and yours do not always.",
    "wrong-kind": "Your answers are {one kind of value}, where {another} is asked for.",
    "impossible-sign": "Some of your answers are negative, and no right one is. Print each term "
    "for the call above, and check its sign.",
    "too-large": "Wherever your answer is wrong, it is too large. Work the call above by hand, "
    "and look for something that is counted too often, or never taken away or divided.",
    "too-small": "Wherever your answer is wrong, it is too small. Work the call above by hand, "
    "and look for something that is left out, or taken away or divided too often.",
}


def general_text(name: str) -> str:
    """A relation's hint without any one student's details. Empty for an unknown name."""
    return TEXTS.get(name, "").replace("{", "").replace("}", "")


def finding(name: str, *details: str) -> Finding:
    text = TEXTS[name]
    for detail in details:
        text = text[: text.index("{")] + detail + text[text.index("}") + 1 :]
    return Finding(name, text)

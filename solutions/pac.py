"""PAC learning: how likely is it that a hypothesis which fits the examples is nearly right?

An input is one choice of value for every attribute. A hypothesis gives each possible input a
label, Good or Bad. Write the five functions; `python pac.py` then works through the slides.
"""

import math


def hypothesis_space_size(domain_sizes: list[int]) -> int:
    """How many different hypotheses there are: one for each way to label all possible inputs.

    `domain_sizes` says how many values each attribute has. There is at least one attribute,
    each has at least one value, and there are at most 5000 possible inputs. Return an exact
    integer, even if it is far beyond 64 bits, or too large for a float.

    The lunch table has 3 prices, 4 food types and 2 kinds of rush, so 24 possible inputs:

    >>> hypothesis_space_size([3, 4, 2])
    16777216
    """
    ### BEGIN SOLUTION
    return 1 << math.prod(int(size) for size in domain_sizes)
    ### END SOLUTION


def epsilon(max_wrong: int, domain_sizes: list[int]) -> float:
    """The error rate ε of a hypothesis that is wrong on `max_wrong` of the possible inputs.

    All inputs are equally likely. `domain_sizes` is as in `hypothesis_space_size`, and
    `max_wrong` is anything from 0 to the number of possible inputs.

    >>> epsilon(3, [3, 4, 2])
    0.125
    """
    ### BEGIN SOLUTION
    return float(max_wrong / math.prod(int(size) for size in domain_sizes))
    ### END SOLUTION


def consistent_hypotheses(domain_sizes: list[int], n_seen: int) -> int:
    """How many hypotheses agree with the labels of `n_seen` distinct inputs.

    `domain_sizes` is as in `hypothesis_space_size`, and `n_seen` is anything from 0 to the
    number of possible inputs. Return an exact integer, even if it is far beyond 64 bits, or too
    large for a float.

    >>> consistent_hypotheses([3, 4, 2], 12)
    4096
    """
    ### BEGIN SOLUTION
    return hypothesis_space_size(domain_sizes) >> int(n_seen)
    ### END SOLUTION


def approximately_correct(n_unseen: int, max_wrong: int) -> int:
    """How many consistent hypotheses are wrong on at most `max_wrong` inputs.

    There is one consistent hypothesis for each way to label the `n_unseen` inputs that have not
    been seen, and exactly one of them is the truth. 0 ≤ max_wrong ≤ n_unseen ≤ 1000, so there
    can be far too many to list. Return an exact integer, even if it is far beyond 64 bits.

    With 12 unseen inputs, 1 hypothesis is wrong on none, 12 on one, and 66 on two:

    >>> approximately_correct(12, 2)
    79
    """
    ### BEGIN SOLUTION
    return sum(math.comb(n_unseen, wrong) for wrong in range(max_wrong + 1))
    ### END SOLUTION


def probability_approximately_correct(n_unseen: int, max_wrong: int) -> float:
    """The probability that a consistent hypothesis is wrong on at most `max_wrong` inputs.

    The hypothesis is picked at random, and all the consistent ones are equally likely. The
    arguments are those of `approximately_correct`. The answer can be tiny: do not round it.

    >>> round(probability_approximately_correct(12, 2), 6)
    0.019287
    """
    ### BEGIN SOLUTION
    return approximately_correct(n_unseen, max_wrong) / (1 << int(n_unseen))
    ### END SOLUTION


def main() -> None:
    from unfinished import naming_unfinished_stubs

    with naming_unfinished_stubs():
        print(f"Hypotheses about lunch: {hypothesis_space_size([3, 4, 2])}")
        print(f"Allowing 3 wrong inputs: epsilon = {epsilon(3, [3, 4, 2])}")
        print(f"Consistent with 12 distinct examples: {consistent_hypotheses([3, 4, 2], 12)}")
        for max_wrong in (2, 3):
            print(f"Wrong on at most {max_wrong} inputs: {approximately_correct(12, max_wrong)}")
            print(f"    probability = {probability_approximately_correct(12, max_wrong):.6f}")


if __name__ == "__main__":
    main()

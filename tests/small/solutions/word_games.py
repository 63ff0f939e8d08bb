"""Things to do with a word."""


def shout(word):
    """The word in capitals, with an exclamation mark.

    >>> shout("stop")
    'STOP!'
    """
    ### BEGIN SOLUTION
    return word.upper() + "!"
    ### END SOLUTION


def vowels(word):
    """How many of the word's letters are a, e, i, o or u.

    >>> vowels("banana")
    3
    """
    ### BEGIN SOLUTION
    return sum(letter in "aeiou" for letter in word)
    ### END SOLUTION

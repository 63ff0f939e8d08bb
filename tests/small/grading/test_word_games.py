import pytest


@pytest.mark.shout
@pytest.mark.parametrize("word", ["go", "Help", "now", "a", "listen"])
def test_shout(student, reference, word):
    assert student.shout(word) == reference.shout(word)


@pytest.mark.vowels
@pytest.mark.parametrize("word", ["tree", "sky", "queue", "cat", "education"])
def test_vowels(student, reference, word):
    assert student.vowels(word) == reference.vowels(word)

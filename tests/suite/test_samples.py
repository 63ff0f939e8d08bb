import ast

import pytest

from autograder import samples
from tests.helpers import contents
from tests.marks import BUNDLED, FULL, POINTS, full_less, part_points, points_before


def test_modules_replace_only_the_named_bodies():
    texts = samples.modules({"entropy": "x = 1\nreturn x", "update": None})
    assert '"""\n    x = 1\n    return x\n\n\ndef boolean_entropy' in texts["decision_tree.py"]
    assert texts["perceptron.py"].count("raise NotImplementedError()") == 1
    assert texts["pac.py"] == samples.modules()["pac.py"]
    with pytest.raises(ValueError, match="entropi"):
        samples.modules({"entropi": "return 1"})


def test_a_mixed_class_is_seeded_distinct_and_free_of_markers():
    students = dict(samples.mixed_class(60, seed=3))
    assert students == dict(samples.mixed_class(60, seed=3)) != dict(samples.mixed_class(60, 4))
    texts = {"".join(modules.values()) for modules in students.values()}
    assert len(texts) == 60
    given = len(samples.LIBRARY.findall("".join(samples.modules().values())))
    assert sum(len(samples.LIBRARY.findall(text)) > given for text in texts) == 6
    for text in texts:
        assert "SOLUTION" not in text
        ast.parse(text)


def test_exactly_a_third_of_a_mixed_class_loses_marks(tmp_path, grade):
    samples.write_class(tmp_path / "class", 60, seed=1)
    results = grade(tmp_path / "class")
    lost = [name for name, student in results.items() if student["score"] < FULL]
    assert lost == [f"sample-{number:03}" for number in range(3, 61, 3)]


def test_the_demo_class(tmp_path, autograder, grade):
    folder = tmp_path / "class"
    assert autograder("samples", folder).returncode == 0
    for name in contents(folder / "sample-untouched"):
        assert (folder / "sample-untouched" / name).read_bytes() == (
            BUNDLED.released / name
        ).read_bytes()
    scores = {name: student["score"] for name, student in grade(folder).items()}
    expected = {
        "reference": FULL,
        "untouched": 0,
        "one-part-done": part_points("perceptron"),
        "half-done": points_before("information_gain"),
        "nearly-done": points_before("approximately_correct"),
        "skipped-entropy": full_less("entropy"),
        "natural-log": FULL - 0.4 * POINTS["entropy"],
        "textbook-half": FULL - 0.4 * POINTS["hypothesis_weight"],
        "slide-figure": FULL - POINTS["information_gain"] / 5,
        "syntax-error": full_less("weighted_error"),
        "exception": full_less("reweight"),
        "endless-loop": full_less("epsilon"),
        "top-level-code": FULL,
    }
    assert {name: scores[f"sample-{name}"] for name in expected} == expected


def test_a_rerun_deletes_only_what_it_wrote(tmp_path):
    samples.write_class(tmp_path, 3)
    for name in ("notes.txt", "sample-003/notes.txt"):
        (tmp_path / name).write_text("mine", encoding="utf-8")
    samples.write_class(tmp_path, 1)
    others = {name for name in contents(tmp_path) if not name.startswith("sample-001/")}
    assert others == {".samples", "notes.txt", "sample-003/notes.txt"}
    assert not (tmp_path / "sample-002").exists()


def test_it_never_overwrites_a_file_of_someone_else(tmp_path):
    theirs = tmp_path / "sample-001" / "pac.py"
    theirs.parent.mkdir()
    theirs.write_text("mine", encoding="utf-8")
    for _ in range(2):
        with pytest.raises(FileExistsError):
            samples.write_class(tmp_path, 1)
    assert theirs.read_text(encoding="utf-8") == "mine"

"""The zip that Gradescope builds its autograder from: this package, and two scripts to run it."""

import stat
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from autograder.records.paths import ASSIGNMENT, DATA, PACKAGE, ROOT, SOLUTIONS, SUITE
from autograder.release.folders import BACKUPS, read_folder


def write_bundle(settings: Path, folder: Path) -> Path:
    files = read_folder(Path(__file__).with_name("gradescope_scripts"))
    scripts = set(files)
    places = {"autograder": PACKAGE}
    places |= {
        f"autograder/bundled/{each.name}": each for each in (SOLUTIONS, ASSIGNMENT, DATA, SUITE)
    }
    for prefix, source in places.items():
        found = read_folder(source, passing_over=["bundled", *BACKUPS])
        files |= {f"{prefix}/{name}": content for name, content in found.items()}
    files["autograder/bundled/requirements.txt"] = (ROOT / "requirements.txt").read_bytes()
    files["course.toml"] = settings.read_bytes()

    folder.mkdir(parents=True, exist_ok=True)
    with ZipFile(folder / "autograder.zip", "w") as bundle:
        for name, content in files.items():
            entry = ZipInfo(name)  # with a fixed date, so that the bytes never vary
            entry.create_system = 3  # Unix, or the modes are ignored
            entry.external_attr = (stat.S_IFREG | (0o755 if name in scripts else 0o600)) << 16
            bundle.writestr(entry, content, ZIP_DEFLATED)
    return folder / "autograder.zip"

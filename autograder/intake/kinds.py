"""What kind of file something is, by its name or by its first bytes, which are called its head."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE

CODE = {".py", ".ipynb"}
DATA = {".csv", ".dat", ".json", ".npy", ".npz", ".pkl", ".toml", ".tsv", ".txt", ".yaml", ".yml"}
DOCUMENTS = {".doc", ".docx", ".odt", ".pages", ".pdf", ".pptx"}
ARCHIVES = {".zip", ".tar", ".tgz", ".tbz2", ".txz", ".gz", ".bz2", ".xz"}
# These are never opened to see whether they hold work. Several of them are zips inside.
NOT_WORK = (DATA - {".json", ".txt"}) | {
    *(".gif", ".ini", ".jar", ".jpeg", ".jpg", ".keras", ".ods", ".png", ".pt", ".pth"),
    *(".pyc", ".svg", ".whl", ".xlsx"),
}

COMPRESSED = re.compile(rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh.1AY&SY)|(?P<lzma>\xfd7zXZ\0)")
UNSUPPORTED = {b"7z\xbc\xaf": "7z", b"Rar!": "RAR", b"\x28\xb5\x2f\xfd": "Zstandard"}
DOCUMENT = re.compile(rb"(?i)\s*+(?:%PDF-|\{\\rtf|<(?:!doctype|html|\?xml|head|body|div|p\b))")
JSON_OBJECT = re.compile(rb'\s*+\{\s*+"')
NOTEBOOK_KEY = re.compile(rb'"(?:cells|nbformat|kernelspec|colab)"\s*+:')


def is_test(name: str) -> bool:
    return name.lower().startswith(("test_", "conftest")) or name.lower().endswith("_test.py")


def is_archive(head: bytes) -> bool:
    return head.startswith(b"PK\3\4") or is_tar(head) or bool(compressor(head))


def is_tar(head: bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]


def compressor(head: bytes) -> str | None:
    """The name of the standard module that unpacks it."""
    found = COMPRESSED.match(head)
    return found.lastgroup if found else None


def why_unsupported(head: bytes) -> str:
    """What to tell a student whose file is a pointer or an archive of an unknown kind, or ""."""
    if head.startswith(b"version https://git-lfs.github.com/spec/"):
        return "is a Git LFS pointer, not the file itself. Commit the file without LFS."
    kind = UNSUPPORTED.get(head[:4])
    return f"is a {kind} archive, which cannot be opened. Hand in a zip instead." if kind else ""


def is_document(head: bytes) -> bool:
    return bool(DOCUMENT.match(head.removeprefix(BOM_UTF8)))


def is_notebook(head: bytes) -> bool:
    head = head.replace(b"\0", b"").lstrip(BOM_UTF8 + BOM_UTF16_LE)  # UTF-16 then reads as ASCII
    return bool(JSON_OBJECT.match(head) and NOTEBOOK_KEY.search(head))


def is_binary(head: bytes) -> bool:
    """Whether over a twentieth of it is nulls. A stray one can get into a module."""
    return head.count(0) * 20 > len(head) and not head.startswith((BOM_UTF16_LE, BOM_UTF16_BE))

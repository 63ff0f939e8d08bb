"""Bytes as text, for the staff's tables and the students' files alike."""


def decode(data: bytes, declared: str = "") -> tuple[str, str]:
    """Return the text without its byte-order mark, and the encoding in which it was read."""
    try:
        return data.decode().lstrip("\ufeff"), "utf-8"
    except UnicodeError:
        from bs4.dammit import UnicodeDammit  # 50 ms, which a run with only UTF-8 is spared

    found = UnicodeDammit(data, [declared] if declared else [], user_encodings=["windows-1252"])
    return (found.unicode_markup or "").lstrip("\ufeff"), found.original_encoding or "utf-8"

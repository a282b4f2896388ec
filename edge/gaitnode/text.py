"""File names as text."""


def as_utf8(name: str) -> str:
    """A file's name may hold any bytes, but JSON and MessagePack take only UTF-8. The others are escaped."""
    return name.encode(errors="backslashreplace").decode()

"""Reading users' files and writing results, with errors that name the file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pta.errors import InputError, Place

MOST_INPUT_BYTES = 20_000_000


def read_text(
    path: str | Path, place: Place | None = None, most_bytes: int = MOST_INPUT_BYTES, errors: str = "strict"
) -> str:
    """The UTF-8 text of a file, with plain line ends. `place` is where the file was named."""
    try:
        with open(path, encoding="utf-8-sig", errors=errors) as file:
            text = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", place) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: the encoding is not UTF-8", place, "save the file as UTF-8") from None
    except ValueError:
        raise InputError(f"{str(path)!r} cannot be the name of a file", place) from None
    if len(text) > most_bytes:
        raise InputError(f"{path} is larger than the limit of {most_bytes // 1_000_000} MB", place)
    return text


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    """Report a failure to write `path` as bad input."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def check_writable(path: str | Path) -> None:
    """Fail before a long job, rather than after it."""
    folder = Path(path).parent
    if not folder.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {folder}")
    if Path(path).is_dir():
        raise InputError(f"cannot write {path}: it is a folder")


def write_atomically(path: str | Path, content: str | bytes) -> None:
    """Replace a file with all of `content`, or leave it as it was."""
    data = content.encode() if isinstance(content, str) else content
    with writing(path):
        if Path(path).exists() and not Path(path).is_file():  # a device or a pipe must not be replaced
            Path(path).write_bytes(data)
            return
        target = Path(path).resolve()
        draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            with open(draft, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

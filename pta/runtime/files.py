"""Reading users' files and writing results, with errors that name the file.

A job reserves its outputs before it reads anything. From then on no other job can write them, and a file that the
job reads, however deeply it was included, cannot be one that it writes.
"""

import fcntl
import os
import stat
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO, NamedTuple

from pta.errors import InputError, Place

FilePath = str | os.PathLike[str]

MOST_INPUT_BYTES = 20_000_000
_MOST_NAME_BYTES = 200  # leaves room for a suffix, within the 255 that file systems allow


class _Reservation(NamedTuple):
    outputs: tuple[str, ...]  # real paths
    inputs: list[FilePath]  # the files that have been read so far


_reservation: ContextVar[_Reservation | None] = ContextVar("reservation", default=None)
_locks: set[IO[bytes]] = set()


def _drop_locks() -> None:
    """A forked worker must not keep the locks of a job that was killed."""
    while _locks:
        _locks.pop().close()


os.register_at_fork(after_in_child=_drop_locks)


def read_text(
    path: str | Path,
    place: Place | None = None,
    most_bytes: int = MOST_INPUT_BYTES,
    errors: str = "strict",
    replaceable: bool = False,
) -> str:
    """The UTF-8 text of a file, with plain line ends. `place` is where the file was named.

    Only a `replaceable` file, such as a result to resume, may also be an output of the job.
    """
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
    if job := _reservation.get():
        if not replaceable:
            _refuse_input(path, job.outputs)
        job.inputs.append(path)
    return text


def was_read(path: FilePath) -> bool:
    """Whether the running job has read this file."""
    job = _reservation.get()
    return job is not None and _is_among(path, job.inputs)


def _is_among(path: FilePath, others: Iterable[FilePath]) -> bool:
    return os.path.isfile(path) and any(os.path.isfile(other) and os.path.samefile(path, other) for other in others)


def _refuse_input(path: FilePath, others: Iterable[FilePath]) -> None:
    if _is_among(path, others):
        raise InputError(f"{os.fspath(path)} is an input, and would be overwritten", hint="name another file to write")


@contextmanager
def reserved(outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None] = ()) -> Iterator[None]:
    """Check the outputs before the work, and hold them for this job. `inputs` adds to what `read_text` will read."""
    job = _reservation.get() or _Reservation((), [])
    sources, targets = list(filter(None, inputs)), []
    with ExitStack() as locks:
        for output in filter(None, outputs):
            _refuse_input(output, sources)
            check_writable(output)
            if is_stream(output):
                continue
            if (target := os.path.realpath(output)) in targets:
                raise InputError(f"{output} would be written twice", hint="give each output a file of its own")
            targets.append(target)
            if target not in job.outputs:
                locks.enter_context(_locked(output))
        token = _reservation.set(job._replace(outputs=(*job.outputs, *targets)))
        try:
            yield
        finally:
            _reservation.reset(token)


@contextmanager
def _locked(path: FilePath) -> Iterator[None]:
    """Hold an exclusive lock for an output. The operating system releases it if the process dies.

    The lock is on a hidden file beside `path`, because `path` itself is replaced at each write.
    """
    lock = _hidden_beside(path, "lock")
    with writing(path):
        file = lock.open("ab")
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # true if its last holder has just removed the file
            taken = not os.path.samestat(os.fstat(file.fileno()), lock.stat())
        except (BlockingIOError, FileNotFoundError):
            taken = True
        except OSError:  # this file system has no locks
            taken = False
        if taken:
            raise InputError(f"another job is writing {path}", hint="wait until it ends, or name another file")
        _locks.add(file)
        try:
            yield
        finally:
            _locks.discard(file)
            with suppress(OSError):
                lock.unlink()


def _hidden_beside(path: FilePath, suffix: str) -> Path:
    target = Path(os.path.realpath(path))
    return target.with_name(f".{os.fsdecode(os.fsencode(target.name)[-_MOST_NAME_BYTES:])}.{suffix}")


def is_stream(path: FilePath) -> bool:
    """A device or a pipe is written to, and never replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def writing(path: FilePath) -> Iterator[None]:
    """Report a failure to write `path` as bad input."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def check_writable(path: FilePath) -> None:
    """Fail before a long job, rather than after it."""
    with writing(path):
        if not Path(path).parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {Path(path).parent}")
        if Path(path).is_dir():
            raise InputError(f"cannot write {path}: it is a folder")
        # The administrator has access to every file, but has meant a read-only one to stay too.
        if Path(path).exists() and not (os.access(path, os.W_OK) and os.stat(path).st_mode & 0o222):
            raise InputError(f"cannot write {path}: it is read-only")


def write_atomically(path: FilePath, content: str | bytes, like: FilePath | None = None) -> None:
    """Replace a file with all of `content`, or leave it as it was. It keeps its permissions, or takes `like`'s."""
    data = content.encode() if isinstance(content, str) else content
    check_writable(path)
    if (job := _reservation.get()) and os.path.realpath(path) not in job.outputs:
        _refuse_input(path, job.inputs)
    with writing(path):
        if is_stream(path):
            Path(path).write_bytes(data)
            return
        draft = _hidden_beside(path, f"{threading.get_native_id()}.tmp")
        try:
            with open(draft, "wb") as file:
                if os.path.exists(like or path):
                    _copy_permissions(os.stat(like or path), file.fileno())
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(os.path.realpath(path))
        finally:
            draft.unlink(missing_ok=True)


def _copy_permissions(source: os.stat_result, descriptor: int) -> None:
    """Copy the owner, group and mode, as far as this user may and as the file system supports them."""
    with suppress(OSError):
        os.fchown(descriptor, source.st_uid if os.geteuid() == 0 else -1, source.st_gid)
    with suppress(OSError):
        os.fchmod(descriptor, stat.S_IMODE(source.st_mode))

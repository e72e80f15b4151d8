"""What the commands share: their errors and how they write a file."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path


class InputError(Exception):
    """Bad input. The command prints it and exits with 2."""


def exit_status(name: str, work: Callable[[], None]) -> int:
    try:
        work()
    except MemoryError as error:
        print(f"{name}: error: the input does not fit in memory. {error}".strip(), file=sys.stderr)
        return 2
    except (InputError, OSError) as error:
        text = (
            f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        )
        print(f"{name}: error: {text}", file=sys.stderr)
        return (
            2
            if isinstance(error, InputError | FileNotFoundError | IsADirectoryError | PermissionError)
            else 1
        )
    return 0


def check_memory(what: str, size: int) -> None:
    """The system may grant more than it has, and end the process later."""
    held = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    if size > held:
        raise MemoryError(f"{what} takes {size / 1e9:.3g} GB, and the machine has {held / 1e9:.3g} GB")


def check_output(path: Path, source: Path, is_ours: Callable[[Path], bool]) -> None:
    """Refuses a path that cannot be written, or whose file this command did not write."""
    if not os.access(path.resolve().parent, os.W_OK):
        raise InputError(f"{path}: its folder does not exist or cannot be written")
    if not path.exists():
        return
    if source.exists() and path.samefile(source):
        raise InputError(f"{path} is the input; choose another name")
    if not path.is_file() or (path.stat().st_size > 0 and not is_ours(path)):
        raise InputError(f"{path} exists and this command did not write it; remove it or choose another name")


@contextlib.contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Gives a temporary name to write to, so that `path` appears whole or not at all."""
    target = path.resolve()
    temporary = target.with_name(f"miniclust-{os.urandom(6).hex()}.partial")
    try:
        yield temporary
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)

"""Saving that leaves any earlier file whole, whatever happens half-way."""

import glob
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from tensorwood.base.errors import TensorwoodError

StrPath = str | os.PathLike[str]

_WILDCARD = re.compile(r"[*?[]")


def refuse_overwrite(path: Path, sources: Iterable[Path | None]) -> None:
    """Refuse an output path that is, or links to, one of the files being read."""
    for source in filter(None, sources) if path.exists() else ():
        if any(path.samefile(each) for each in (source, *files_named(source)) if each.exists()):
            raise TensorwoodError(f"{path} is a file that is being read. Save under another name.")


def is_pattern(path: Path) -> bool:
    """A file that is there wins over what its name would match."""
    return bool(_WILDCARD.search(str(path))) and not path.exists()


def pattern_root(path: Path) -> Path:
    """The folder in which all that a path names lies."""
    return next(folder for folder in path.parents if not is_pattern(folder))


def files_named(path: Path) -> list[Path]:
    """A file; or, sorted by path, those in a folder at any depth or those that a pattern matches.

    Names that start with . or _ are a writer's own records, such as _SUCCESS, and are left out.
    """
    if not path.is_dir() and not is_pattern(path):
        return [path]
    root = path if path.is_dir() else pattern_root(path)
    found = glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True) if root != path else ["."]  # noqa: PTH207
    files = {file for name in found for file in _files_below(root / name)}
    return sorted(
        (file for file in files if not any(map(_is_hidden, file.relative_to(root).parts))), key=Path.as_posix
    )


def _files_below(path: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error  # Or a part of the table would be left out in silence.

    if not path.is_dir():
        yield path
        return
    for folder, folders, names in os.walk(path, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if not _is_hidden(name)]
        yield from (Path(folder, name) for name in names)


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_", "~$")) and name != ".." and not re.match(r"_[^=]*=", name)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Fill a hidden folder beside `path`. Unless it is deleted, it gets that name once it is complete."""
    draft = _draft_beside(path.absolute())
    try:
        if path.exists():
            raise TensorwoodError(f"{path} is already there. Give the name of a new folder.")
        draft.mkdir()
        yield draft
        if draft.exists():
            draft.rename(path)
    except OSError as error:
        raise _unsaved(path, error) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write to a hidden file beside `path`, and move it into place only once it is complete."""
    target = path.resolve()
    draft = _draft_beside(target)
    try:
        if target.exists() and not target.is_file():
            raise TensorwoodError(f"Cannot save {path}: it is a folder or a device. Give a file name.")
        with draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise _unsaved(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _draft_beside(path: Path) -> Path:
    return path.parent / f".tensorwood-{uuid.uuid4().hex}.part"


def _unsaved(path: Path, error: OSError) -> TensorwoodError:
    cause = error.strerror or error
    return TensorwoodError(f"Cannot save {path}: {cause}. Nothing was changed; choose another place.")

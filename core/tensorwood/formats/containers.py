"""The one model in an archive or an MLflow folder. Members are read into memory; none is written."""

import functools
import io
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats import bundles, refusals
from tensorwood.formats.compression import unpacked
from tensorwood.formats.pickles.read import UNSOUND, read_saved
from tensorwood.formats.recognise import ARCHIVES, MODELS, Kind, as_utf8, recognise
from tensorwood.model.phrases import listed, quoted

_JSON_MODEL = re.compile(rb'"(?:learner|features_info)"\s*:\s*\{')
_SPARK = re.compile(r"(^|/)metadata/part-00000")
_MOST_LAYERS = 4
"""As in a zip of a tar.gz of a compressed file."""


@dataclass(frozen=True)
class Member:
    name: str
    content: bytes
    notes: tuple[str, ...] = ()
    """Warnings about the members that lie beside it."""


def model_in_archive(content: bytes, front: Path | None) -> Member:
    """`front` is the file of `--preprocess`."""
    return _Search(front).chosen([Member("", content)], _MOST_LAYERS)


def is_model_folder(folder: Path) -> bool:
    """Whether the whole folder is one model: MLflow's or, only to be refused by name, Spark's."""
    return any(folder.glob("MLmodel")) or any(folder.glob("metadata/part-00000*"))


def model_in_folder(folder: Path, front: Path | None) -> Member:
    if not is_model_folder(folder):
        raise ModelError(f"{folder} is a folder. Choose the model file inside it.")
    paths = sorted(islice(folder.rglob("*"), limits.MEMBERS.most + 1))
    limits.MEMBERS.check(len(paths))
    files = {path.relative_to(folder).as_posix(): path for path in paths if path.is_file()}
    search = _Search(front)
    entries = [(name, path.stat().st_size, path.read_bytes) for name, path in files.items()]
    return search.chosen(search.read(entries), layers=0)


class _Search:
    """The limits hold for all layers together."""

    def __init__(self, front: Path | None) -> None:
        self._front = front
        self._size = self._members = self._pickles = 0
        self._names: list[str] = []

    def chosen(self, members: Iterable[Member], layers: int) -> Member:
        models: list[Member] = []
        others: list[Member] = []
        steps = []
        for member, kind in self._files(members, layers):
            if kind in (Kind.PICKLE, Kind.SKOPS):
                values = self._saved_values(member)
                if any(map(bundles.prepares_rows, values)) and not bundles.is_in_front(
                    member.content, self._front
                ):
                    steps.append(quoted(member.name))
                is_model = any(map(bundles.is_model, values))
            elif kind is Kind.JSON:
                is_model = bool(_JSON_MODEL.search(as_utf8(member.content)))
            else:
                is_model = kind in MODELS
            if kind not in ARCHIVES:
                (models if is_model else others).append(member)
        if len(models) > 1:
            names = listed([model.name for model in models], quoted)
            raise ModelError(f"There are {len(models):,} models inside: {names}. Open one of them by itself.")
        if not models:
            # Its own reader says what is wrong with a lone file.
            if len(others) == 1 and len(self._names) <= 1:
                return others[0]
            raise ModelError(
                f"There is no model inside, only {listed(self._names, quoted) or 'archives or folders'}."
            )
        (model,) = models
        steps = [name for name in steps if name != quoted(model.name)]
        notes = [bundles.not_applied(steps, self._front)] if steps else []
        if scripts := [name for name in self._names if name.endswith(".py")]:
            notes.append(
                f"Code lies beside the model and is not run: {listed(scripts, quoted)}. If it changes the "
                "rows or the predictions, those steps are missing here."
            )
        return Member(model.name, model.content, tuple(notes))

    def read(self, entries: Sequence[tuple[str, int, Callable[[], bytes]]]) -> Iterator[Member]:
        """`entries` are each file's name, its declared size, and a function that reads it."""
        # macOS adds a file of attributes for each real one.
        entries = [entry for entry in entries if not PurePosixPath(entry[0]).name.startswith("._")]
        names = [name for name, _, _ in entries]
        self._names += names
        self._count(sum(size for _, size, _ in entries), len(entries))
        if any(map(_SPARK.search, names)):
            raise ModelError(refusals.SPARK)
        if "model.ini" in names:
            raise ModelError(refusals.MOJO)
        if any(PurePosixPath(name).name == "python_model.pkl" for name in names):
            raise ModelError(refusals.PYFUNC)
        return (Member(name, read()) for name, _, read in entries)

    def _count(self, size: int, members: int = 0) -> None:
        self._size, self._members = self._size + size, self._members + members
        limits.UNPACKED_BYTES.check(self._size)
        limits.MEMBERS.check(self._members)

    def _files(self, members: Iterable[Member], layers: int) -> Iterator[tuple[Member, Kind]]:
        for member in members:
            kind = recognise(io.BytesIO(member.content))
            if kind not in ARCHIVES or not layers:
                yield member, kind
            else:
                try:
                    yield from self._files(self._opened(member, kind), layers - 1)
                except (*UNSOUND, tarfile.TarError) as error:
                    raise ModelError(
                        "The archive is cut off, damaged or locked by a password. Copy it again, or unpack "
                        "it and open the model file inside."
                    ) from error

    def _opened(self, member: Member, kind: Kind) -> Iterable[Member]:
        stream = io.BytesIO(member.content)
        if kind is Kind.COMPRESSED:
            plain = unpacked(member.content)
            # A tar file's members are counted instead.
            self._count(0 if recognise(io.BytesIO(plain)) is Kind.TAR and not self._members else len(plain))
            return [Member(member.name, plain)]
        if kind is Kind.ZIP:
            archive = zipfile.ZipFile(stream)
            return self.read(
                [
                    (entry.filename, entry.file_size, functools.partial(_unzipped, archive, entry))
                    for entry in archive.infolist()
                    if not entry.is_dir()
                ]
            )
        tar = tarfile.TarFile(fileobj=stream, errors="replace")
        listing = list(islice(tar, limits.MEMBERS.most + 1))
        limits.MEMBERS.check(len(listing))
        # Links are left out: they could only repeat a member, or point outside.
        files = ((entry, tar.extractfile(entry)) for entry in listing if entry.isreg())
        return self.read([(entry.name.removeprefix("./"), entry.size, f.read) for entry, f in files if f])

    def _saved_values(self, member: Member) -> list[object]:
        self._pickles += 1
        limits.SAVED_MEMBERS.check(self._pickles)
        return [part.value for part in bundles.parts_of(read_saved(member.content))]


def _unzipped(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """No more than it declares."""
    with archive.open(entry) as stream:
        return stream.read(entry.file_size)

"""Telling the files that the user gave apart: models, tables, reports, scalers and folders of models."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.files import files_named
from tensorwood.base.progress import Progress
from tensorwood.formats.containers import is_model_folder
from tensorwood.formats.load import is_table
from tensorwood.formats.preprocess import is_preprocessing
from tensorwood.formats.recognise import Kind, recognise
from tensorwood.verification.report.record import FORMAT

TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".parquet",
    ".xlsx",
    ".xlsm",
    ".xlsb",
    ".xls",
    ".ods",
    ".npy",
    ".feather",
    ".arrow",
    ".jsonl",
    ".ndjson",
    ".csv.gz",
    ".tsv.gz",
    ".jsonl.gz",
)


@dataclass
class GivenFiles:
    models: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    reports: list[Path] = field(default_factory=list)
    pages: list[Path] = field(default_factory=list)
    """Reports of ours in HTML."""
    preprocessing: list[Path] = field(default_factory=list)
    from_folders: list[Path] = field(default_factory=list)


def sort_files(paths: list[Path], progress: Progress) -> GivenFiles:
    """What is neither a table nor a report counts as a model, so that `load` says what is wrong with it."""
    found = GivenFiles()
    for path in dict.fromkeys(paths):
        progress(0.0, path.name)
        if path.is_dir() and not is_model_folder(path):
            if _is_table_folder(path):
                found.tables.append(path)
            else:
                found.from_folders += _models_in(path, progress)
        elif _is_report(path):
            found.reports.append(path)
        elif _is_own_page(path):
            found.pages.append(path)
        elif is_preprocessing(path):
            found.preprocessing.append(path)
        else:
            (found.tables if _is_data(path) else found.models).append(path)
    return found


def _models_in(folder: Path, progress: Progress) -> list[Path]:
    try:
        files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    except OSError as error:
        raise TensorwoodError(f"Cannot read {folder}: {error.strerror or error}.") from error
    if not (models := sort_files(files, progress).models):
        raise TensorwoodError(f"There are no models in {folder}. Folders inside it are not searched.")
    return models


def _is_table_folder(folder: Path) -> bool:
    """It holds data files and nothing else, at any depth."""
    try:
        # A folder of models shows at once, without a walk through all that lies below it.
        if any(
            path.is_file() and path.name[0] not in "._" and not _is_data(path) for path in folder.iterdir()
        ):
            return False
        return bool(files := files_named(folder)) and all(map(_is_data, files))
    except OSError:
        return False


def _is_data(path: Path) -> bool:
    return path.name.lower().endswith(TABLE_SUFFIXES) or is_table(path)


def _is_own_page(path: Path) -> bool:
    with suppress(OSError):
        if path.suffix.lower() in (".html", ".htm") and path.is_file():
            with path.open("rb") as stream:
                return recognise(stream) is Kind.OWN_PAGE
    return False


def _is_report(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as stream:
            start = stream.read(200)
    except OSError:
        return False
    return f'"{FORMAT}"'.encode() in start

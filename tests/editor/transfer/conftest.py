import pytest

from flyto_memory.editor.transfer.field_map import FieldMap
from flyto_memory.editor.transfer.importing import import_records
from flyto_memory.editor.transfer.sources import read_path


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    folder.mkdir()
    return folder


@pytest.fixture
def write(source):
    def write(files):
        for path, text in files.items():
            (source / path).parent.mkdir(parents=True, exist_ok=True)
            (source / path).write_bytes(text if isinstance(text, bytes) else text.encode())

    return write


@pytest.fixture
def bring(store, source, write):
    """Writes these files, and imports the file or folder at `path` among them."""

    def bring(path, files=None, split="auto", fields=None, **options):
        write(files or {})
        return import_records(store, read_path(str(source / path), split, fields or FieldMap(), **options))

    return bring

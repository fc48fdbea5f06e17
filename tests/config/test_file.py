import pytest

from flyto_memory import ConfigError
from flyto_memory.config.edit import update_config
from flyto_memory.config.file import load_config


@pytest.fixture
def path(home):
    (home / ".flyto").mkdir()
    return home / ".flyto" / "config.toml"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[secrets]\nalow = []",
            r"secrets\.alow is not a setting \(did you mean allow\?\); choose from enabled, allow",
        ),
        ("[secret]", "did you mean secrets"),
        ("[secrets]\nenabled = 'maybe'", r"secrets\.enabled must be true or false"),
        ("[secrets]\nallow = ['hunter2']", r"secrets\.allow must be a list of finding ids"),
        ("secrets = 1", "must be a table"),
        ("[folders.'/elsewhere'.store]\nreadonly = true", "did you mean read_only"),
        ("[folders.relative.store]", "full path"),
        ("[secrets", "line 1|end of document"),
        ('[folders."C:\\Users\\me".store]', "single quotes"),
    ],
)
def test_a_slip_is_named_with_the_valid_choices(path, text, message):
    path.write_text(text)
    with pytest.raises(ConfigError, match=message):
        load_config()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_by_windows_reads_the_same(path, encoding):
    path.write_bytes("# café\r\n[Store]\r\nRead-Only = true\r\n".encode(encoding))
    assert load_config() == {"store": {"read_only": True}}


def test_a_folders_keys_override_those_for_all(path, tmp_path):
    path.write_text(
        f"[secrets]\nenabled = true\nallow = ['jwt']\n[folders.'{tmp_path}'.secrets]\nallow = ['assignment']\n"
    )
    assert load_config(str(tmp_path))["secrets"] == {"enabled": True, "allow": ["assignment"]}
    assert load_config(str(tmp_path / "other"))["secrets"]["allow"] == ["jwt"]


def test_an_edit_keeps_comments_and_never_leaves_an_invalid_file(path, tmp_path):
    text = "# mine\n[secrets]\nenabled = true # why\n"
    path.write_text(text)
    with pytest.raises(ConfigError):
        update_config("secrets", {"enabled": "maybe"})
    update_config("store", {"read_only": True}, str(tmp_path))
    assert path.read_text().startswith(text)
    assert load_config(str(tmp_path))["store"] == {"read_only": True}
    update_config("store", {"read_only": None}, str(tmp_path))
    assert path.read_text().strip() == text.strip()

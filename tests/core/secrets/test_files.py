"""Save, rename, sync and doctor make one judgement of a secret, and what 0.1.0 allowed stays allowed."""

import json

import pytest

from flyto_memory import Entry, Rename, SecretDetected
from flyto_memory.core.secrets.files import guard_file, secrets_in_file
from flyto_memory.core.secrets.scan import find_secrets
from tests.compatibility import released
from tests.core.secrets.test_scan import SECRETS, TOKEN, noise
from tests.core.secrets.test_shapes import KEY, KEY_SHAPES, PASSWORD, PASSWORD_SHAPES, rows

TEXT = f'Staging login, password: "{PASSWORD}"'
ESCAPED = "".join(f"\\u{ord(char):04x}" for char in TEXT)


@pytest.mark.parametrize(
    "header",
    [
        f"description: {json.dumps(TEXT)}",
        f'description: "{ESCAPED}"',
        f"description: 'Login, password: ''{PASSWORD}'''",
        f'description: "password: \\"{PASSWORD[:5]}\\\n  {PASSWORD[5:]}\\""',
        f"description: >\n  Staging login, password:\n  {PASSWORD}",
        f"tags: [one, {json.dumps(TEXT)}]",
        f"metadata: {{db: {{password: {PASSWORD}}}}}",
        f'unknown: "{ESCAPED}"',
        f"# password: {PASSWORD}",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_header_hides_no_secret_and_the_id_from_save_allows_it(header, encoding):
    data = f"---\nname: db\n{header}\n---\nText\n".encode(encoding)
    [expected] = find_secrets(TEXT)
    assert secrets_in_file("db.md", data)[0] == ("assignment", 3, expected.id)
    assert not secrets_in_file("db.md", data, [expected.id])


def test_exact_bytes_are_refused_only_for_a_secret_that_they_add():
    old = f"---\ndescription: {json.dumps(TEXT)}\n---\n".encode()
    guard_file("file", old + b"More", old, ())
    with pytest.raises(SecretDetected, match=r"line 4 .*github-token"):
        guard_file("file", old + TOKEN.encode(), old, ())


def test_a_rename_to_a_secret_is_refused(store):
    store.save(Entry("A", content="Text"))
    for rename in (Rename("A", TOKEN), Rename("A", "B", path=f"{TOKEN}.md")):
        with pytest.raises(SecretDetected):
            store.apply([rename])
    assert TOKEN not in (store.dir / "MEMORY.md").read_text()


def test_the_ids_and_rules_that_0_1_0_gave_still_allow(folder, tmp_path):
    texts = [frame.format(secret) for _, frame, secret in SECRETS]
    texts += [shape.replace("§", key) for shape in rows(KEY_SHAPES) for key in (KEY, "vcp_" + noise(56))]
    texts += [shape.replace("§", PASSWORD) for shape in rows(PASSWORD_SHAPES)]
    with released.Interpreter(FLYTO_HOME=str(tmp_path / "old")) as old:
        old("from flyto_memory.core.secrets import find_secrets")
        before = old("[find_secrets(text) for text in texts]", texts=texts)
    assert sum(map(bool, before)) > len(SECRETS)
    for text, findings in zip(texts, before, strict=True):
        if findings:
            assert find_secrets(text)
            assert not find_secrets(text, [finding[0] for finding in findings])
            assert not find_secrets(text, [finding[3] for finding in findings])

import random
import string
from dataclasses import replace

import pytest

from flyto_memory import Archive, Entry, FileStore, GuardRejected, Rename, SecretDetected, with_guard, with_secret_guard
from flyto_memory.core.secrets import find_secrets, mask


def noise(length, alphabet=string.ascii_letters + string.digits):
    """Made at run time, so that no scanner takes this file for a leak."""
    return "".join(random.Random(length).choices(alphabet, k=length))


TOKEN = "ghp_" + noise(36)
PEM = f"-----BEGIN OPENSSH PRIVATE KEY-----\n{noise(70)}\n{noise(64)}\nAb==\n-----END OPENSSH PRIVATE KEY-----"
SECRETS = [
    ("anthropic-key", "{}", "sk-ant-api03-" + noise(90)),
    ("anthropic-key", "use `{}`.", "sk-ant-oat01-" + noise(80)),
    ("openai-key", "OPENAI_API_KEY={}", "sk-proj-" + noise(100)),
    ("openrouter-key", "密钥是{}。", "sk-or-v1-" + noise(64, "0123456789abcdef")),
    ("github-token", "({})", TOKEN),
    ("github-token", "{}", f"github_pat_{noise(22)}_{noise(59)}"),
    ("aws-key-id", "id {} here", "AKIA" + noise(16, string.ascii_uppercase + "234567")),
    ("google-key", "?key={}", "AIza" + noise(35)),
    ("slack-token", "{}", f"xoxb-{noise(12, string.digits)}-{noise(24)}"),
    ("stripe-key", "{}", "sk_live_" + noise(24)),
    ("huggingface-token", "{}", "hf_" + noise(34)),
    ("npm-token", "{}", "npm_" + noise(36)),
    ("groq-key", "{}", "gsk_" + noise(52)),
    ("jwt", "{}", f"eyJ{noise(20)}.eyJ{noise(40)}.{noise(43)}"),
    ("private-key", "before\n{}\nafter", PEM),
    ("private-key", '"{}"', PEM.replace("\n", "\\n")),
    ("url-password", "postgres://app:{}@db.internal/shop", "tr0ub4dor"),
    ("url-password", "redis://:{}@cache:6379", "swordfish"),
    ("assignment", "DB_PASSWORD={}", "swordfish"),
    ("assignment", '{{"password": "{}"}}', "correct horse battery"),
    ("assignment", "The staging password is {}", "Winter2026!"),
    ("assignment", "aws_secret_access_key = {}", noise(40)),
    ("authorization-header", "Authorization: Bearer {}", noise(32)),
]
HARMLESS = [
    "Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8, image sha256:" + noise(64, "0123456789abcdef"),
    "session 3f2b8c1e-7a54-4c1d-9b0e-52a6d8f7c310",
    "Set ANTHROPIC_API_KEY=sk-ant-api03-" + "x" * 40,
    "api_key = <your-key-here>; password=${DB_PASSWORD}; token: $GITHUB_TOKEN",
    "postgres://user:password@localhost/db and https://user:${TOKEN}@host/repo",
    "The password is stored in the vault. The token is refreshed hourly. Password: required",
    'password = os.environ["DB_PASSWORD"]; token = settings.auth_token; connect(password=password)',
    "AKIAIOSFODNN7EXAMPLE is the key in the documentation; ours start with ghp_ or sk-ant-",
    "A file that starts with -----BEGIN RSA PRIVATE KEY----- must never be committed.",
    "The task-" + noise(40) + " branch; the password is base64-encoded; PWD=/srv/app2",
    "We review the system prompt monthly. Run cat .env.example to see the settings.",
]


@pytest.mark.parametrize(("rule", "frame", "secret"), SECRETS, ids=[row[0] for row in SECRETS])
def test_a_secret_is_found_and_masked_whole(rule, frame, secret):
    assert mask(frame.format(secret)) == frame.format(f"[secret hidden: {rule}]")
    assert not find_secrets(mask(frame.format(secret)))


@pytest.mark.parametrize("text", HARMLESS)
def test_talk_about_secrets_passes(text):
    assert not find_secrets(text)


@pytest.mark.parametrize(
    "fields",
    [
        {"name": TOKEN},
        {"description": TOKEN},
        {"content": TOKEN},
        {"tags": [TOKEN]},
        {"source": TOKEN},
        {"refs": [TOKEN]},
        {"metadata": {"deep": [{"er": TOKEN}]}},
        {"metadata": {TOKEN: 1}},
        {"metadata": {"password": "hunter2hunter2"}},
    ],
)
def test_every_field_is_read(store, fields):
    with pytest.raises(SecretDetected):
        store.save(Entry(**{"name": "A", **fields}))
    assert store.list() == []


def test_the_error_names_rule_and_line_and_an_id_that_allows_it(store):
    entry = Entry("A", content=f"one\ntwo {TOKEN}")
    with pytest.raises(SecretDetected, match=r"line 2 of the body .*github-token") as caught:
        store.save(entry)
    assert TOKEN[4:12] not in str(caught.value)
    with FileStore(store.dir, with_secret_guard(allow=[caught.value.finding])) as lenient:
        assert lenient.save(entry).entry.content == entry.content
        with pytest.raises(SecretDetected):
            lenient.save(Entry("B", content="ghp_" + noise(37)))


def test_a_secret_typed_by_hand_blocks_nothing_and_reaches_no_model(store, folder):
    (folder / "a.md").write_text(f"---\nname: A\ndescription: deploy with {TOKEN}\n---\nThe deploy token: {TOKEN}\n")
    entry = store.get("A")
    store.save(replace(entry, content=entry.content + "\nMore"))
    for text in (store.index_text(), store.search("deploy")[0].excerpt, (folder / "MEMORY.md").read_text()):
        assert TOKEN not in text
        assert "[secret hidden" in text
    with pytest.raises(GuardRejected, match="mask"):
        store.save(replace(entry, content=mask(entry.content)))
    store.apply([Rename("A", "B"), Archive("B")])
    assert store.delete("B")


def test_the_callers_guard_sees_both_versions_and_stops_the_batch(folder):
    def only_grow(new, old):
        if old and len(new.content) < len(old.content):
            raise GuardRejected("shorter")

    with FileStore(folder, with_guard(only_grow)) as store:
        store.save(Entry("A", content="long text"))
        with pytest.raises(GuardRejected, match="shorter"):
            store.save(Entry("A", content="less"))
        assert store.get("A").content == "long text"

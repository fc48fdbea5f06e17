import random
import string
from dataclasses import replace

import pytest

from flyto_memory import Archive, Entry, FileStore, GuardRejected, Rename, SecretDetected, with_guard, with_secret_guard
from flyto_memory.core.secrets.scan import find_secrets, mask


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
    ("authorization-header", "Authorization: token {}", noise(40, "0123456789abcdef")),
    ("authorization-header", "Authorization: Basic {}", "YWRtaW46aHVudGVyMg=="),
    ("github-token", "TOKEN_{}", TOKEN),
    ("telegram-token", "bot {}", f"{noise(10, string.digits)}:AA{noise(33)}"),
    ("doppler-token", "{}", "dp.st.prd." + noise(42)),
    ("azure-signature", "?sv=2022&sig={}", noise(43) + "%3D"),
    ("private-key", "> {}", PEM.replace("\n", "\n> ")),
    ("private-key", '"{}"', PEM.replace("\n", '\\n" +\n"')),
    ("private-key", "Private-Lines: 2\n{}\nPrivate-MAC: 1", f"{noise(64)}\n{noise(20)}"),
    ("url-password", "postgres://app:{}@db/shop", "p@ssw0rd!x"),
    ("url-password", "postgres://app:{}@db/shop", "ab/cd+Ef12"),
    ("assignment", "AWS_SECRET_ACCESS_KEY={}", "/" + noise(39)),
    ("assignment", "aws_session_token={}", noise(600)),
    ("assignment", "SECRET_KEY_BASE={}", noise(128, "0123456789abcdef")),
    ("assignment", "RAILS_MASTER_KEY={}", noise(32, "0123456789abcdef")),
    ("assignment", "SECRET_KEY = '{}'", "a8(x^2k$#m_9q!z" + noise(30)),
    ("assignment", "DB_PASSWORD_PROD={}", "Xy7kkq2zz"),
    ("assignment", "The password for staging is {}", "Xy7kkq2zz!"),
    ("assignment", "password: {}", "Tr0ub4dor[3]x"),
    ("assignment", "password: {}", "xKqPzLmWaBcd"),
    ("assignment", "Passwort: {}", "Pässe123"),
    ("assignment", "密码：{}，别外传", "Xy7kkq2zz"),
    ("assignment", "<password>{}</password>", "Xy7kkq2zz"),
    ("assignment", "token=none,password={};Encrypt=true", "Xy7kkq2zz"),
    ("command-line", "mysql -u root -p{} shop", "Sup3rS3cret"),
    ("command-line", "curl -s -u admin:{} https://host", "Sup3rS3cret"),
    ("command-line", "deploy --token {}", noise(32)),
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
    "password: argon2id, and the password is 1Password-managed. The password is case-sensitive!",
    "Rotated the password: 2026-03-04. test_pass: 120/120. Reset password: **never** by email",
    "secret: arn:aws:secretsmanager:eu-west-1:123456789012:secret:prod/db-AbC123",
    "secret: projects/123456/secrets/db/versions/1 and password: vault:secret/data/db#password",
    "token = OAuth2PasswordBearer and private_key: Ed25519PrivateKey and private key: id_ed25519_deploy",
    "token: src/auth/token_v2.py:42 and token: --color-gray-100 and password: docs/setup2.md",
    '{"password": "string", "forgot_password": "Forgot your password?"}',
    "POSTGRES_PASSWORD=postgres for postgres://postgres:postgres@localhost/db and amqp://guest:guest@localhost",
    "http://localhost:3000?email=a@b.com and https://host:port/@scope/x and https://x:GITHUB_TOKEN@github.com",
    "the bearer AuthenticationTokenProvider; signing key: 3AA5C34371567BD2; Fixed leaked token: 9fceb02d0ae5",
    "connect(password=None,timeout=30); password: $DB_PASSWORD; pwd: C:\\Users\\me2",
    "mysql -u root -p shop; curl -u admin:$PASSWORD host; pass --password on the command line",
    "password: hashedUserPassword and token: refreshAccessTokenForUser",
    "STRIPE_PUBLISHABLE_KEY=pk_live_" + noise(24),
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


@pytest.mark.parametrize("alphabet", [string.ascii_letters + string.digits + "+/", string.hexdigits[:16]])
def test_a_random_value_under_a_label_is_almost_never_taken_for_a_name(alphabet):
    values = ("".join(random.Random(seed).choices(alphabet, k=40)) for seed in range(1000))
    assert sum(not find_secrets(f"api_key: {value}") for value in values) <= 2


def test_a_secret_split_by_an_invisible_character_is_masked():
    assert mask(f"use {TOKEN[:9]}\u200b{TOKEN[9:]}") == "use [secret hidden: github-token]"
    assert (
        mask(f"no\u200bthing but \u200b{TOKEN[:9]}\x07{TOKEN[9:]}")
        == "no\u200bthing but \u200b[secret hidden: github-token]"
    )

"""Sync against a real Apache with git-http-backend, and a real SeaweedFS."""

import json
import logging
import os
import shutil
import traceback
import zlib
from dataclasses import replace

import pytest
from botocore.exceptions import ClientError

from benchmarks.fleet import adapter_for, open_store, run_fleet
from benchmarks.loopback import HOST, MISSING, Apache, Relay, SeaweedFS
from flyto_memory import ConfigError, Entry, Namespaces, SyncConfig, SyncError, with_observer, with_sync
from flyto_memory.stores.inner import inner
from flyto_memory.sync.purge import replace_history
from flyto_memory.sync.s3.remote import S3Remote
from tests.compatibility import released

pytestmark = pytest.mark.slow

REQUIRED = os.environ.get("FLYTO_REQUIRE_SERVERS") == "1"
QUEUE = Entry("Queue order", description="Refunds drain before invoices", content="Refunds first.\n")


def need(program):
    if program in MISSING:
        (pytest.fail if REQUIRED else pytest.skip)(f"{program} is not installed; run .ci/install-servers")


@pytest.fixture(scope="session")
def apache():
    need("Apache")
    with Apache() as server:
        yield server


@pytest.fixture(scope="session")
def running_seaweed(request):
    need("SeaweedFS")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        server = SeaweedFS().__enter__()
    request.addfinalizer(server.close)
    return server


@pytest.fixture
def seaweed(running_seaweed, home, monkeypatch):
    for name, value in running_seaweed.environment.items():
        monkeypatch.setenv(name, value)
    return running_seaweed


@pytest.fixture(params=["apache", "seaweed"])
def server(request):
    return request.getfixturevalue(request.param)


def names(store):
    return sorted(entry.name for entry in store.list())


def keys(seaweed, remote):
    bucket, _, prefix = remote["url"].removeprefix("s3://").partition("/")
    listing = seaweed.admin.list_objects_v2(Bucket=bucket, Prefix=prefix + "/")
    return [item["Key"] for item in listing.get("Contents", []) if not item["Key"].endswith("/")]


def test_six_servers_lose_no_acknowledged_write_when_one_is_destroyed(server, tmp_path):
    outcome = run_fleet(tmp_path, {**server.new_remote(), "deadline": 300}, writes=4)
    assert outcome.refused == []
    assert len(outcome.acknowledged) >= 5 * 4 + 2 + 2
    assert outcome.converged
    assert outcome.lost == set()
    # Only the second of each three writes is to the memory that they all edit.
    assert {word for word in outcome.acknowledged if int(word.rpartition("-")[2]) % 3 != 1} <= outcome.present


def test_a_write_outlives_the_disk_that_it_was_made_on(server, folder, home):
    remote = server.new_remote()
    with open_store(folder, remote) as store:
        assert store.save(QUEUE).pushed
    shutil.rmtree(folder)
    shutil.rmtree(home / ".flyto")
    with open_store(folder, remote) as store:
        assert store.get(QUEUE.name).content == QUEUE.content


def test_a_read_within_the_ttl_touches_no_network(server, tmp_path):
    remote = server.new_remote()
    with (
        Relay(server.port) as relay,
        open_store(tmp_path / "writer", remote) as writer,
        open_store(tmp_path / "reader", relay.reroute(remote)) as reader,
        open_store(tmp_path / "eager", relay.reroute(remote), ttl=0) as eager,
    ):
        writer.save(QUEUE)
        assert names(reader) == names(eager) == [QUEUE.name]
        writer.save(Entry("Later"))
        before = relay.sent
        assert reader.get(QUEUE.name) and reader.search("refunds") and reader.index_text()
        assert reader.find_relevant("do refunds drain before invoices?")
        assert names(reader) == [QUEUE.name]
        assert relay.sent == before
        assert names(eager) == ["Later", QUEUE.name]
        assert relay.sent > before


def test_between_machines_the_policy_decides_and_not_expect(server, tmp_path):
    remote = server.new_remote()
    with open_store(tmp_path / "a", remote) as first, open_store(tmp_path / "b", remote) as second:
        revision = first.save(QUEUE).entry.revision
        assert second.get(QUEUE.name).revision == revision
        first.save(replace(QUEUE, content="Invoices first.\n"), expect=revision)
        receipt = second.save(replace(QUEUE, content="Reminders first.\n"), expect=revision)
        assert "conflict" in " ".join(receipt.warnings)
        assert second.get(QUEUE.name).content == "Invoices first.\n"


@pytest.mark.parametrize("right", [True, False])
def test_credentials_reach_no_file_log_or_error(server, right, folder, home, caplog, monkeypatch):
    remote, events = server.new_remote(), []
    secret = remote.get("token") or server.secret if right else "wrong" + "5e3c" * 6
    if "token" in remote:
        remote["token"] = secret
    else:
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secret)
    caplog.set_level(logging.DEBUG)
    with open_store(folder, remote, with_observer(events.append)) as store:
        if right:
            said = repr(store.save(QUEUE))
        else:
            with pytest.raises(SyncError, match=r"refused.*(token|credentials)") as caught:
                store.save(QUEUE)
            said = "".join(traceback.format_exception(caught.value))
    files = [path.read_bytes() for top in (folder, home) for path in top.rglob("*") if path.is_file()]
    assert secret not in said + repr(events) + caplog.text + repr(adapter_for(remote))
    assert files and not any(secret.encode() in data for data in files)


def test_a_server_that_may_only_read_acknowledges_no_write(server, tmp_path, monkeypatch):
    remote = server.new_remote()
    with open_store(tmp_path / "writer", remote) as writer:
        writer.save(QUEUE)
    if "token" in remote:
        remote["token"] = server.read_token
    else:
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "reader")
    with open_store(tmp_path / "reader", remote) as reader:
        assert names(reader) == [QUEUE.name]
        with pytest.raises(SyncError, match="refused"):
            reader.save(Entry("Later"))


@pytest.mark.parametrize("header", ["If-Match", "If-None-Match"])
def test_a_server_that_ignores_a_condition_is_refused(seaweed, folder, header):
    need("Apache")
    # The header is signed, so the signature goes too, and the bucket is the one that is open to anyone.
    careless = f"""
        RequestHeader unset {header}
        RequestHeader unset Authorization
        ProxyPass /open/ {seaweed.endpoint}/open/
    """
    with Apache(careless) as front:
        remote = {"url": f"s3://open/{header}", "endpoint_url": f"http://{HOST}:{front.port}"}
        with open_store(folder, remote) as store:
            for _ in range(2):
                with pytest.raises(SyncError, match=f"ignores {header},"):
                    store.save(QUEUE)
    assert keys(seaweed, remote) == []


def test_a_missing_bucket_is_named(seaweed, folder):
    remote = {"url": "s3://absent/team", "client": seaweed.admin}
    with open_store(folder, remote) as store, pytest.raises(SyncError, match="bucket that does not exist"):
        store.pull()


@pytest.mark.parametrize(
    ("manifest", "advice"),
    [("", "damaged"), ('{"name": "web app"}', "another program"), (json.dumps({"version": 3}), "newer")],
)
def test_a_manifest_that_we_cannot_read_is_left_alone(seaweed, folder, manifest, advice):
    remote = seaweed.new_remote()
    where = {"Bucket": "memory", "Key": remote["url"].rpartition("/")[2] + "/manifest.json"}
    seaweed.admin.put_object(**where, Body=manifest.encode())
    with open_store(folder, remote) as store, pytest.raises(SyncError, match=advice):
        store.save(QUEUE)
    assert seaweed.admin.get_object(**where)["Body"].read().decode() == manifest


@pytest.mark.parametrize("damage", ["changed", "removed"])
def test_a_damaged_object_never_reaches_a_folder(seaweed, tmp_path, damage):
    remote = seaweed.new_remote()
    with open_store(tmp_path / "a", remote) as store:
        store.save(QUEUE)
    for key in keys(seaweed, remote):
        data = seaweed.admin.get_object(Bucket="memory", Key=key)["Body"].read()
        if b"Refunds first" in data:
            seaweed.admin.delete_object(Bucket="memory", Key=key)
            if damage == "changed":
                seaweed.admin.put_object(Bucket="memory", Key=key, Body=data.replace(b"first", b"never"))
    with open_store(tmp_path / "b", remote) as store, pytest.raises(SyncError):
        store.pull()
    assert list((tmp_path / "b").glob("*.md")) == []


def test_a_push_whose_reply_was_lost_lands_once(seaweed, tmp_path):
    client, remote, repeated = seaweed.client(), seaweed.new_remote(), []

    def repeat_once(request_dict, attempts, **_):
        if attempts == 1 and request_dict["url"].endswith("manifest.json"):
            repeated.append(True)
            return 0
        return None

    client.meta.events.register_first("needs-retry.s3.PutObject", repeat_once)
    with open_store(tmp_path / "a", {"url": remote["url"], "client": client}) as store:
        receipt = store.save(QUEUE)
    assert (repeated, receipt.pushed, receipt.warnings) == ([True], True, ())
    with open_store(tmp_path / "b", remote) as store:
        assert names(store) == [QUEUE.name]


def test_namespaces_sync_apart_and_a_clear_reaches_the_other_server(seaweed, tmp_path):
    url = seaweed.new_remote()["url"]

    def sync_for(name):
        return [with_sync(adapter_for({"url": f"{url}/{name}", "client": seaweed.admin}), SyncConfig.api(0))]

    with pytest.raises(ConfigError, match="would merge their memories"):
        Namespaces(tmp_path / "a", *sync_for("all"))
    with (
        Namespaces(tmp_path / "a", options_for=sync_for, max_open=1) as first,
        Namespaces(tmp_path / "b", options_for=sync_for) as second,
    ):
        first.store("acme").save(QUEUE)
        for number in range(6):
            first.store("acme/user").save(Entry(f"Zebra {number}"))
        assert second.clear("acme/user") == 6
        assert (names(first.store("acme/user")), names(second.store("acme"))) == ([], [QUEUE.name])
    assert not any(b"Zebra" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_the_command_line_syncs_through_a_server(server, run, tmp_path, monkeypatch):
    remote = server.new_remote()
    if "token" in remote:
        monkeypatch.setenv("MEMORY_TOKEN", remote["token"])
        flags = ["--token-env", "MEMORY_TOKEN"]
    else:
        monkeypatch.setenv("AWS_ENDPOINT_URL", remote["endpoint_url"])
        flags = []
    run("--dir", tmp_path / "a", "save", QUEUE.name, "-d", QUEUE.description, QUEUE.content)
    for machine in "ab":
        run("--dir", tmp_path / machine, "sync", "init", remote["url"], *flags)
    assert QUEUE.name in run("--dir", tmp_path / "b", "list").stdout


def stored_text(seaweed, remote):
    """Every version of every object below the remote's prefix."""
    bucket, _, prefix = remote["url"].removeprefix("s3://").partition("/")
    versions = seaweed.admin.list_object_versions(Bucket=bucket, Prefix=prefix + "/")["Versions"]
    wanted = ({"Key": item["Key"], "VersionId": item["VersionId"]} for item in versions if item["Key"][-1] != "/")
    return b"".join(seaweed.admin.get_object(Bucket=bucket, **item)["Body"].read() for item in wanted)


@pytest.mark.parametrize(("race", "versioned"), [("push first", True), ("purge first", False)])
def test_a_purge_of_a_bucket_loses_no_concurrent_push(seaweed, tmp_path, home, monkeypatch, race, versioned):
    remote = seaweed.new_remote()
    if versioned:
        remote["url"] = remote["url"].replace("memory", bucket := "versioned")
        seaweed.admin.create_bucket(Bucket=bucket)
        seaweed.admin.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
    remote = {"url": remote["url"], "client": seaweed.admin}
    below = {**remote, "url": remote["url"] + "/objects"}
    with open_store(tmp_path / "a", remote) as first, open_store(tmp_path / "b", remote) as second:
        first.save(replace(QUEUE, content="zanzibar"))
        second.pull()
        first.save(QUEUE)
        with open_store(tmp_path / "below", below) as neighbour:
            neighbour.save(Entry("Neighbour"))

        def purge():
            assert replace_history(inner(first).driver.engine()).failure is None

        def push():
            assert second.save(Entry("Later", content="concurrent")).pushed

        name, outer, meanwhile = ("replace", purge, push) if race == "push first" else ("push", push, purge)
        real = getattr(S3Remote, name)

        def overtaken(*arguments):
            monkeypatch.setattr(S3Remote, name, real)
            meanwhile()
            return real(*arguments)

        monkeypatch.setattr(S3Remote, name, overtaken)
        outer()
        first.pull(), second.pull()
    for place, where, expected in (("c", remote, ["Later", QUEUE.name]), ("d", below, ["Neighbour"])):
        with open_store(tmp_path / place, where) as fresh:
            assert names(fresh) == expected
    assert b"concurrent" in (text := stored_text(seaweed, remote)) and b"zanzibar" not in text
    kept = [zlib.decompress(path.read_bytes()) for path in home.glob(".flyto/sync/*/objects/*/*")]
    assert kept and not any(b"zanzibar" in data for data in kept)


def test_a_purge_that_may_not_delete_says_so_and_can_be_run_again(seaweed, folder):
    client, remote = seaweed.client(), seaweed.new_remote()

    def deny(**_):
        raise ClientError({"Error": {"Code": "AccessDenied"}, "ResponseMetadata": {"HTTPStatusCode": 403}}, "Delete")

    client.meta.events.register("before-call.s3.DeleteObject", deny)
    with open_store(folder, {"url": remote["url"], "client": client}) as store:
        store.save(replace(QUEUE, content="zanzibar"))
        store.save(QUEUE)
        assert "rights to list and to delete" in replace_history(inner(store).driver.engine()).failure
        assert store.save(Entry("Later")).pushed and b"zanzibar" in stored_text(seaweed, remote)
        client.meta.events.unregister("before-call.s3.DeleteObject", deny)
        assert replace_history(inner(store).driver.engine()).failure is None
    assert b"zanzibar" not in stored_text(seaweed, remote)
    with released.Interpreter() as old, pytest.raises(released.ReleasedError, match="upgrade"):
        old("FileStore(folder, with_sync(S3SyncAdapter(**remote))).sync()", folder=folder / "old", remote=remote)

"""A real Apache with git-http-backend and a real SeaweedFS, on 127.0.0.1, for the benchmark and the tests."""

import contextlib
import json
import os
import secrets
import select
import shutil
import signal
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from pathlib import Path

HOST = "127.0.0.1"
APACHE = shutil.which("apache2", path="/usr/sbin")
WEED = shutil.which("weed", path=Path(__file__).parent.parent / "build/seaweedfs/bin") or shutil.which("weed")
MISSING = [name for name, program in (("Apache", APACHE), ("SeaweedFS", WEED)) if not program]
_MODULES = "mpm_prefork authz_core alias cgi env headers proxy proxy_http"
_NOBODY = 65534


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


@contextlib.contextmanager
def _running(command, folder, is_ready):
    log = folder / "output.log"
    with log.open("wb") as output:
        environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output, start_new_session=True
        )
    try:
        give_up = time.monotonic() + 180
        while not is_ready():
            if process.poll() is not None or time.monotonic() > give_up:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


class _Server(contextlib.ExitStack):
    def __enter__(self):
        with contextlib.ExitStack() as undo:
            undo.push(self)
            self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="flyto-server-")))
            self.start()
            undo.pop_all()
        return self


class Apache(_Server):
    """Serves bare repositories to the bearers of `token`, and for reading only to those of `read_token`."""

    def __init__(self, directives=""):
        super().__init__()
        self._directives = directives
        self.token, self.read_token = secrets.token_hex(16), secrets.token_hex(16)

    def start(self):
        [self.port] = free_ports(1)
        self.folder.chmod(0o755)
        git = subprocess.run(["git", "--exec-path"], capture_output=True, text=True, check=True).stdout.strip()
        modules = (f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so" for name in _MODULES.split())
        config = self.folder / "apache.conf"
        config.write_text(
            "\n".join(modules)
            + f"""
            ServerRoot {self.folder}
            ServerName {HOST}
            Listen {HOST}:{self.port}
            PidFile apache.pid
            ErrorLog error.log
            User #{_NOBODY}
            Group #{_NOBODY}
            # The server is stopped with SIGKILL, which would leave a System V semaphore behind.
            Mutex file:{self.folder}
            MinSpareServers 8
            MaxSpareServers 16
            StartServers 8
            SetEnv GIT_PROJECT_ROOT {self.folder}
            SetEnv GIT_HTTP_EXPORT_ALL 1
            ScriptAlias /git/ {git}/git-http-backend/
            <Location /git/>
                <If "req('Authorization') == 'Bearer {self.read_token}'">
                    Require expr "%{{THE_REQUEST}} !~ /git-receive-pack/"
                </If>
                <ElseIf "req('Authorization') != 'Bearer {self.token}'">
                    Header always set WWW-Authenticate Bearer
                    Redirect 401
                </ElseIf>
            </Location>
            {self._directives}
            """
        )
        self.enter_context(_running([APACHE, "-DFOREGROUND", "-f", config], self.folder, lambda: _listens(self.port)))

    def new_remote(self):
        repository = self.folder / f"{secrets.token_hex(4)}.git"
        subprocess.run(["git", "init", "-q", "--bare", repository], check=True)
        subprocess.run(["git", "--git-dir", repository, "config", "http.receivepack", "true"], check=True)
        if os.geteuid() == 0:
            for path in (repository, *repository.rglob("*")):
                os.chown(path, _NOBODY, _NOBODY)
        return {"url": f"http://{HOST}:{self.port}/git/{repository.name}", "token": self.token}


class SeaweedFS(_Server):
    """Serves the bucket "memory" to one key, for reading only to the key "reader", and the bucket "open" to anyone."""

    def start(self):
        self.secret = secrets.token_hex(16)
        # boto3 finds its credentials here, and so never looks for an instance's.
        self.environment = {
            "AWS_ACCESS_KEY_ID": "writer",
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        identities = [
            {"name": name, "credentials": [{"accessKey": name, "secretKey": self.secret}], "actions": actions}
            for name, actions in (("writer", ["Admin", "Read", "List", "Write"]), ("reader", ["Read", "List"]))
        ]
        identities.append({"name": "anonymous", "actions": ["Read:open", "List:open", "Write:open"]})
        (self.folder / "s3.json").write_text(json.dumps({"identities": identities}))
        names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        ports = free_ports(len(names))
        self.port, self.endpoint = ports[0], f"http://{HOST}:{ports[0]}"
        command = [
            *(WEED, "server", f"-ip={HOST}", f"-ip.bind={HOST}", f"-s3.ip.bind={HOST}", "-master.telemetry=false"),
            *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-dir=.", "-master.peers=none"),
            *("-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"),
            *("-volume.max=32", "-master.volumeSizeLimitMB=64", "-volume.minFreeSpace=0"),
            *(f"-{name}={port}" for name, port in zip(names, ports, strict=True)),
        ]
        for name, port in zip(names, ports, strict=True):
            # No flag moves these sockets into our folder.
            self.callback(Path(f"/tmp/seaweedfs-{name.partition('.')[0]}-grpc-{port}.sock").unlink, missing_ok=True)
        self.enter_context(_running(command, self.folder, lambda: _listens(self.port)))
        self.admin = self.client()
        for bucket in ("memory", "open"):
            self.admin.create_bucket(Bucket=bucket)
            self.admin.put_object(Bucket=bucket, Key="ready", Body=b"The first write makes the volumes.")

    def client(self, key="writer", secret=None):
        import boto3

        session = boto3.Session(key, secret or self.secret, region_name="us-east-1")
        return session.client("s3", endpoint_url=self.endpoint)

    def new_remote(self):
        return {"url": f"s3://memory/{secrets.token_hex(4)}", "endpoint_url": self.endpoint}


class Relay(contextlib.ExitStack):
    """Passes connections on to a port, and counts the bytes that clients send."""

    def __init__(self, port):
        super().__init__()
        self.sent = 0
        self._target = port
        server = self.enter_context(socketserver.ThreadingTCPServer((HOST, 0), self._pass_on))
        server.daemon_threads = True
        self.port = server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        self.callback(server.shutdown)

    def reroute(self, remote):
        return {key: value.replace(f":{self._target}", f":{self.port}") for key, value in remote.items()}

    def _pass_on(self, client, address, server):
        with contextlib.suppress(OSError), socket.create_connection((HOST, self._target)) as target:
            while True:
                for side in select.select([client, target], [], [])[0]:
                    if not (data := side.recv(1 << 16)):
                        return
                    if side is client:
                        self.sent += len(data)
                    (target if side is client else client).sendall(data)

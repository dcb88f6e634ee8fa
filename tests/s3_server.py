"""Runs SeaweedFS on loopback for the Rust and Python tests, until standard input closes.

It prints one line of JSON: the bucket, and the AWS variables that reach it. Anyone may read and list the bucket.
"""

import contextlib
import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HOST, BUCKET = "127.0.0.1", "tests"
KEY, SECRET = "test-access-key", "test-secret-that-must-stay-unprinted"
SERVICES = ["master", "volume", "filer", "s3"]
START_SECONDS = 120
NO_SERVER = """the S3 tests need SeaweedFS, and `weed` is not on PATH; install it with
  micromamba create --prefix ~/seaweedfs --channel conda-forge seaweedfs
and add ~/seaweedfs/bin to PATH"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def command(weed, folder, ports):
    # Without the right Admin, writing to a missing bucket does not create it.
    user = {"name": "tests", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    identities = [user | {"actions": ["Read", "List", "Write"]}, {"name": "anonymous", "actions": ["Read", "List"]}]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    flags = {
        "dir": folder,
        "ip": HOST,
        "ip.bind": HOST,
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 1024,
        "volume.max": 64,
        "volume.minFreeSpace": "100MiB",
        "filer.localSocket": folder / "filer.sock",
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.iam": "false",
        "s3.localSocket": folder / "s3.sock",
        "s3.port.iceberg": 0,
    }
    return [weed, "-logtostderr", "server", *(f"-{name}={value}" for name, value in (flags | ports).items())]


def succeeds(port, method, path, body=None):
    with contextlib.closing(http.client.HTTPConnection(HOST, port, timeout=10)) as connection:
        try:
            connection.request(method, path, body)
            return connection.getresponse().status < 300
        except OSError:
            return False


def is_ready(ports):
    """Makes the bucket, and stores an object in it once, which the first time has to wait for a volume."""
    probe, filer = f"/{BUCKET}/.ready", ports["filer.port"]
    return (
        succeeds(ports["s3.port"], "GET", "/status")
        and succeeds(filer, "PUT", f"/buckets{probe}", b"ready")
        and succeeds(ports["s3.port"], "GET", probe)
        and succeeds(filer, "DELETE", f"/buckets{probe}")
    )


def serve(weed, folder):
    names = [f"{service}.{port}" for service in SERVICES for port in ("port", "port.grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    with open(folder / "log", "wb") as log:
        # An environment of its own keeps the user's settings, proxies and reporting addresses from it.
        server = subprocess.Popen(
            command(weed, folder, ports),
            cwd=folder,
            env={"HOME": str(folder), "TMPDIR": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_ready(ports):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("SeaweedFS did not start:\n" + (folder / "log").read_text()[-4000:])
            time.sleep(0.1)
        variables = {
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": f"http://{HOST}:{ports['s3.port']}",
            "NO_PROXY": HOST,
        }
        print(json.dumps({"bucket": BUCKET, "env": variables}), flush=True)
        sys.stdin.read()
    finally:
        server.kill()
        server.wait()
        for service in SERVICES:
            Path(f"/tmp/seaweedfs-{service}-grpc-{ports[f'{service}.port.grpc']}.sock").unlink(missing_ok=True)


def main():
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        weed = shutil.which("weed")
        if weed is None:
            raise RuntimeError(NO_SERVER)
        with tempfile.TemporaryDirectory(prefix="weed-") as folder:
            serve(os.path.abspath(weed), Path(folder))
    except RuntimeError as error:
        print(json.dumps({"error": str(error)}), flush=True)


if __name__ == "__main__":
    main()

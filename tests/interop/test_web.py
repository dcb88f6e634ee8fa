"""Reading from mocks of a web server and of the Hugging Face hub on loopback, the latter as its client expects it."""

import hashlib
import io
import json
import subprocess
import sys
import tarfile
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import huggingface_hub
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

TOKEN = "hf_unprinted"


def parquet(first, rows=2, width=1):
    noise = np.random.default_rng(0).bytes(rows * width)
    table = pa.table({"id": range(first, first + rows), "wide": pa.array(np.frombuffer(noise, f"V{width}").tolist())})
    pq.write_table(table, file := io.BytesIO())
    return file.getvalue()


@dataclass
class Web:
    """One server is the hub, and another holds the files."""

    hub: str = ""
    store: str = ""
    # By revision, and then by path.
    files: dict = field(default_factory=dict)
    has_ranges: bool = True
    # The next answers, of whichever server.
    troubles: list = field(default_factory=list)
    # Server, path and token.
    requests: list = field(default_factory=list)
    sent: int = 0
    after_request: object = None

    def url(self, path):
        return f"{self.store}/main/{path}"

    def variables(self, token=TOKEN):
        unset = dict.fromkeys(["HF_HUB_OFFLINE", "HF_TOKEN_PATH", "HF_HUB_DISABLE_IMPLICIT_TOKEN"], "")
        return unset | {"HF_ENDPOINT": self.hub, "HF_HOME": "home", "HF_TOKEN": token}

    def of_store(self, steps, headers):
        data = self.files.get(steps[0], {}).get("/".join(steps[1:]))
        if data is None:
            return 404, {}, b""
        tag = {"ETag": f'"{hashlib.md5(data).hexdigest()}"'}
        if not self.has_ranges:
            return 200, tag, data
        first, last = map(int, headers["Range"].removeprefix("bytes=").split("-"))
        if first >= len(data):
            return 416, {"Content-Range": f"bytes */{len(data)}"}, b""
        last = min(last, len(data) - 1)
        return 206, tag | {"Content-Range": f"bytes {first}-{last}/{len(data)}"}, data[first : last + 1]

    def of_hub(self, url, steps, headers):
        is_listing = steps[0] == "api"
        owner, name, _, revision, *inside = steps[is_listing + (steps[is_listing] in ("datasets", "models")) :]
        if (owner, name, headers["Authorization"]) != ("me", "data", f"Bearer {TOKEN}"):
            return 401, {"X-Error-Code": "RepoNotFound"}, b""
        if revision not in self.files:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        files, path = self.files[revision], "/".join(inside)
        if not is_listing and path in files:
            return 302, {"Location": f"{self.store}/{url.path.partition('/resolve/')[2]}?signature=secret"}, b""
        found = [name for name in files if is_listing and name.startswith(f"{path}/".lstrip("/"))]
        if not found:
            return 404, {"X-Error-Code": "EntryNotFound"}, b""
        entries = [{"type": "directory", "path": "data", "size": 0, "oid": "0"}]
        entries += [{"type": "file", "path": name, "size": len(files[name]), "oid": "1"} for name in found]
        start = int(parse_qs(url.query).get("cursor", [0])[0])
        link = {"Link": f'<{self.hub}{url.path}?cursor={start + 2}>; rel="next"'} if entries[start + 2 :] else {}
        return 200, link, json.dumps(entries[start : start + 2]).encode()


@pytest.fixture
def web():
    web = Web()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url, is_hub = urlsplit(self.path), self.server is servers[0]
            steps = [unquote(step) for step in url.path.split("/")[1:]]
            web.requests.append(("hub" if is_hub else "store", self.path, self.headers["Authorization"]))
            if web.troubles:
                status, headers, body = web.troubles.pop(0)
            else:
                status, headers, body = (
                    web.of_hub(url, steps, self.headers) if is_hub else web.of_store(steps, self.headers)
                )
            if web.after_request:
                web.after_request()
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
            web.sent += len(body)

    servers = [ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
    web.hub, web.store = (f"http://127.0.0.1:{server.server_port}" for server in servers)
    for server in servers:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    parts = {f"data/train-{nth} é#%.parquet": parquet(2 * nth) for nth in range(3)}
    web.files["main"] = {"README.md": b"", "data/test-0.parquet": parquet(90), "n.csv": b"n\n1\n2\n", **parts}
    web.files["refs/convert/parquet"] = web.files["v/1"] = {"data/0.parquet": parquet(50)}
    yield web
    for server in servers:
        server.shutdown()


def ids(cli, path, **variables):
    return [row[0] for row in cli.rows(f"SELECT id FROM '{path}'", **variables)]


def test_the_hubs_own_client_understands_the_mock(web):
    api = huggingface_hub.HfApi(web.hub, TOKEN)
    listed = api.list_repo_tree("me/data", "data", recursive=True, repo_type="dataset")
    assert [entry.path for entry in listed][1:] == [path for path in web.files["main"] if path.startswith("data/")]


def test_a_url_is_read_by_ranges(cli, web):
    web.files["main"]["wide.parquet"] = data = parquet(0, 40, 100_000)
    assert ids(cli, web.url("wide.parquet") + "?signature=a*b//c") == list(range(40))
    assert web.sent < len(data) / 10
    assert cli.rows(f"SELECT path, size FROM read_files('{web.url('README.md')}?s=1')") == [(web.url("README.md"), 0)]
    assert "secret" not in cli.refused("inspect", web.url("none.csv?s=secret"), saying=["none.csv", "404"])
    cli.refused("sql", f"FROM '{web.url('*.csv')}'", saying=["cannot be listed"])


@pytest.mark.parametrize("has_index", [True, False])
def test_shuffled_blocks_fetch_each_page_once(web, has_index, tmp_path):
    local = tmp_path / "x.parquet"
    x = np.random.default_rng(0).standard_normal((8000, 512)).astype("float32")
    table = pa.table({"x": pa.FixedShapeTensorArray.from_numpy_ndarray(x)})
    options = {"compression": "zstd", "use_dictionary": False, "data_page_size": 200_000, "write_page_index": has_index}
    pq.write_table(table, local, **options)
    web.files["main"]["x.parquet"] = data = local.read_bytes()
    # Imported here, the package would teach pyarrow the sparse type, which the other tests must do without.
    script = """import sys, tensorcol
for batch in tensorcol.Dataset(sys.argv[1]).batches(64, order="blocks", prefetch_bytes=4 << 20):
    print(*batch["x"][:, 0].tolist())"""
    far, near = (subprocess.check_output([sys.executable, "-c", script, at]) for at in (web.url("x.parquet"), local))
    assert far == near and sorted(map(float, far.split())) == sorted(x[:, 0].tolist())
    assert 0.99 < web.sent / len(data) < 1.05


def test_a_server_without_ranges_sends_each_file_once(cli, web):
    web.has_ranges = False
    assert ids(cli, web.url("data/test-0.parquet")) == [90, 91]
    assert cli.rows(f"FROM '{web.url('n.csv')}'") == [(1,), (2,)]
    assert len(web.requests) == 2
    assert ids(cli, "hf://datasets/me/data/data/train-*", **web.variables()) == list(range(6))


def test_a_file_that_changes_is_an_error(cli, web):
    web.after_request = lambda: web.files["main"].update({"n.csv": b"n\n3\n4\n"})
    cli.refused("sql", f"FROM '{web.url('n.csv')}'", saying=["has changed"])


def test_globs_folders_and_revisions_on_the_hub(cli, web):
    for path, right in {
        "datasets/me/data/data/train-*.parquet": list(range(6)),
        "datasets/me/data/**/test-?.parquet": [90, 91],
        "datasets/me/data": [90, 91, *range(6)],
        "me/data@main/data/train-1 é#%.parquet": [2, 3],
        "datasets/me/data@refs/convert/parquet/data": [50, 51],
        "datasets/me/data@~parquet/data/0.parquet": [50, 51],
        "datasets/me/data@v%2F1/data/": [50, 51],
    }.items():
        assert ids(cli, f"hf://{path}", **web.variables()) == right
    sizes = cli.rows(
        "SELECT path, length(CAST(bytes AS TEXT)) FROM read_files('hf://datasets/me/data/*.*')", **web.variables()
    )
    assert sizes == [("hf://datasets/me/data/README.md", 0), ("hf://datasets/me/data/n.csv", 6)]
    assert {(server, token) for server, _, token in web.requests} == {("hub", f"Bearer {TOKEN}"), ("store", None)}


def test_shards_on_the_hub(cli, web):
    for nth in range(2):
        with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
            for key in range(3 * nth, 3 * nth + 3):
                info = tarfile.TarInfo(f"{key}.cls")
                info.size = 1
                archive.addfile(info, io.BytesIO(str(key).encode()))
        web.files["main"][f"{nth}.tar"] = file.getvalue()
    rows = cli.rows("SELECT key, CAST(cls AS TEXT) FROM 'hf://datasets/me/data/*.tar'", **web.variables())
    assert rows == [(str(key), str(key)) for key in range(6)]
    for shards in "hf://datasets/me/data/{0..1}.tar", web.url("{0..1}.tar") + "?s={a,b}":
        assert cli.rows(f"SELECT key, CAST(cls AS TEXT) FROM '{shards}'", **web.variables()) == rows


def test_remote_folders_that_braces_choose_give_their_column(cli, web):
    web.files["main"].update({f"k={k}/a.csv": f"id\n{k}0\n".encode() for k in (1, 2)})
    for path in "HF://datasets/me/data/k={2,1}", "hf://datasets/me/data@main/k={2,1}/a.csv", web.url("k={2,1}/a.csv"):
        assert cli.rows(f"FROM '{path}'", **web.variables()) == [(20, 2), (10, 1)]


def test_no_token_follows_a_redirect_or_a_link_elsewhere(cli, web):
    web.troubles = [(307, {"Location": "/datasets/me/data/resolve/main/n.csv"}, b"")]
    cli.refused("inspect", "hf://datasets/me/old/n.csv", saying=["new name"], **web.variables())
    assert [token for *_, token in web.requests[:2]] == [f"Bearer {TOKEN}", None]
    web.troubles = [(200, {"Link": f'<{web.store}/next>; rel="next"'}, b"[]")]
    cli.refused("inspect", "hf://datasets/me/data/", saying=["listing"], **web.variables())
    assert web.requests[-1] == ("store", "/next", None)
    cli.refused("inspect", f"{web.hub}/datasets/me/data/resolve/main/n.csv", saying=["401"], **web.variables())


def test_refusals_name_their_cause(cli, web):
    path = "hf://datasets/me/data/n.csv"
    assert "hf_wrong" not in cli.refused("inspect", path, saying=[path, "401", "HF_TOKEN"], **web.variables("hf_wrong"))
    cli.refused("inspect", "hf://datasets/me/data@none/n.csv", saying=["no such revision"], **web.variables())
    cli.refused("inspect", "hf://datasets/me/data/none.csv", saying=["no such"], **web.variables())
    cli.refused("inspect", "hf://datasets/me", saying=["owner/name"], **web.variables())
    cli.refused("inspect", path, saying=["HF_HUB_OFFLINE"], **web.variables() | {"HF_HUB_OFFLINE": "1"})
    web.requests.clear()
    for output in "hf://datasets/me/data/out/", web.url("out.csv"):
        cli.refused("sql", f"COPY (SELECT 1 AS a) TO '{output}'", saying=["only be read"], **web.variables())
    assert web.requests == []


def test_rate_limits_and_broken_answers_are_waited_out(cli, web):
    cut = {
        "Content-Range": "bytes 0-0/6",
        "Content-Length": 1,
        "ETag": f'"{hashlib.md5(web.files["main"]["n.csv"]).hexdigest()}"',
    }
    web.troubles, times = [(429, {"RateLimit": '"resolvers";r=0;t=1'}, b""), (206, cut, b"")], []
    web.after_request = lambda: times.append(time.monotonic())
    assert cli.rows("FROM 'hf://datasets/me/data/n.csv'", **web.variables()) == [(1,), (2,)]
    assert times[1] - times[0] >= 2

"""Fetching a tokenizer, from a mock of the Hugging Face hub on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

TOKENIZER = b'{"model": {"type": "WordLevel", "vocab": {"?": 0, "cat": 5}, "unk_token": "?"}}'
COMMIT, TOKEN = "ab" * 20, "hf_unprinted"


@pytest.fixture
def hub(cli):
    """The variables that lead to it, and the path and token of each request. A second server holds the files."""
    requests, is_over = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            token = self.headers["Authorization"]
            requests.append((self.path, token))
            if self.path.startswith("/me/silent"):
                is_over.wait()
            elif self.path == "/blob":
                self.answer(200, {}, TOKENIZER)
            elif token != f"Bearer {TOKEN}":
                self.answer(401, {})
            elif self.path.startswith("/me/renamed"):
                self.answer(307, {"Location": self.path.replace("renamed", "model")})
            else:
                self.answer(302, {"Location": f"{addresses[1]}/blob", "X-Repo-Commit": COMMIT})

        def answer(self, status, headers, body=b""):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    servers = [ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
    addresses = [f"http://127.0.0.1:{server.server_port}" for server in servers]
    for server in servers:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    unset = dict.fromkeys(["HF_HUB_OFFLINE", "HF_TOKEN_PATH", "HF_HUB_DISABLE_IMPLICIT_TOKEN"], "")
    yield unset | {"HF_ENDPOINT": addresses[0], "HF_HOME": "home", "HF_HUB_CACHE": "cache", "HF_TOKEN": TOKEN}, requests
    is_over.set()
    for server in servers:
        server.shutdown()


def query(model: str) -> str:
    return f"SELECT tensor_tokenize('cat', '{model}')"


def test_the_token_goes_to_the_hub_alone(cli, hub):
    variables, requests = hub
    assert cli.rows(query("me/renamed"), **variables) == [([5],)]
    assert [token for _, token in requests] == [f"Bearer {TOKEN}"] * 2 + [None]
    refusal = cli.refused("sql", query("me/model"), saying=["401", "HF_TOKEN"], **variables | {"HF_TOKEN": "hf_wrong"})
    assert "hf_wrong" not in refusal
    Path("home").mkdir(), Path("home/token").write_text(f"{TOKEN}\n")
    assert cli.rows(query("me/model"), **variables | {"HF_TOKEN": ""}) == [([5],)]


def test_the_cache_serves_offline(cli, hub):
    variables, requests = hub
    offline = variables | {"HF_HUB_OFFLINE": "1"}
    cli.refused("sql", query("me/model"), saying=["HF_HUB_OFFLINE"], **offline)
    assert not requests
    cli.rows(query("me/model"), **variables)
    assert Path(f"cache/models--me--model/snapshots/{COMMIT}/tokenizer.json").read_bytes() == TOKENIZER
    requests.clear()
    assert cli.rows(query("me/model"), **offline) == [([5],)] and not requests


def test_a_hub_that_falls_silent_is_given_up(cli, hub):
    cli.refused("sql", query("me/silent"), saying=["timed out"], **hub[0] | {"HF_HUB_DOWNLOAD_TIMEOUT": "1"})

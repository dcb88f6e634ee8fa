"""Runs the binary that the environment variable TENSORCOL names."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pytest

BINARY = Path(os.environ["TENSORCOL"]).resolve()


@dataclass
class Tensorcol:
    """Passes a table through tensorcol, by `convert` or by COPY, into a file that has `suffix`."""

    route: str
    folder: Path

    def run(self, table: pa.Table, suffix: str, options: dict) -> tuple[Path, subprocess.CompletedProcess]:
        source, target = self.folder / "in.arrow", self.folder / f"out.{suffix}"
        with pa.ipc.new_file(source, table.schema) as writer:
            writer.write_table(table, max_chunksize=3)
        if self.route == "convert":
            settings = ", ".join(f"{name}={value}" for name, value in options.items())
            arguments = ["convert", source.name, "--output", target.name, "--write-options", settings]
        else:
            settings = ", ".join(f"{name} '{value}'" for name, value in options.items())
            copy = f"COPY (SELECT * FROM '{source.name}') TO '{target.name}'"
            arguments = ["sql", f"{copy} OPTIONS ({settings})" if options else copy]
        return target, subprocess.run(
            [BINARY, *arguments], cwd=self.folder, capture_output=True, text=True, check=False
        )

    def write(self, table: pa.Table, suffix: str, **options) -> Path:
        target, outcome = self.run(table, suffix, options)
        assert (outcome.returncode, outcome.stdout, outcome.stderr) == (0, "", "")
        return target

    def refusal(self, table: pa.Table, suffix: str) -> str:
        target, outcome = self.run(table, suffix, {})
        assert (outcome.returncode, outcome.stdout) == (1, "")
        assert target.name in outcome.stderr
        assert [path.name for path in self.folder.iterdir()] == ["in.arrow"]
        return outcome.stderr


@pytest.fixture(params=["convert", "copy"])
def tensorcol(request, tmp_path) -> Tensorcol:
    return Tensorcol(request.param, tmp_path)


@dataclass
class Command:
    """Runs tensorcol in an empty working folder."""

    binary: Path = BINARY

    def run(self, *arguments, **variables) -> subprocess.CompletedProcess:
        return subprocess.run(
            [BINARY, *arguments], env=os.environ | variables, capture_output=True, text=True, check=False
        )

    def ok(self, *arguments, **variables) -> str:
        outcome = self.run(*arguments, **variables)
        assert outcome.returncode == 0, outcome.stderr
        return outcome.stdout

    def refused(self, *arguments, saying=(), **variables) -> str:
        outcome = self.run(*arguments, **variables)
        assert outcome.returncode == 1 and all(word in outcome.stderr for word in saying), outcome
        assert "panicked" not in outcome.stderr
        return outcome.stderr

    def rows(self, script: str, **variables) -> list[tuple]:
        printed = self.ok("sql", "--format", "jsonl", script, **variables)
        return [tuple(json.loads(line).values()) for line in printed.splitlines()]

    def table(self, source: str, options: str = "") -> pa.Table:
        self.ok("convert", source, "--read-options", options, "--output", "_seen.arrow")
        return pa.ipc.open_file(pa.py_buffer(Path("_seen.arrow").read_bytes())).read_all()

    def tree(self) -> dict[str, bytes]:
        """Every file and folder, hidden ones too."""
        return {str(path): path.read_bytes() if path.is_file() else b"" for path in Path().rglob("*")}


@pytest.fixture
def cli(tmp_path, monkeypatch) -> Command:
    monkeypatch.chdir(tmp_path)
    return Command()

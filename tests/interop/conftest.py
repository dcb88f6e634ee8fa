"""Runs the binary that the environment variable TENSORCOL names."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pytest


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
        binary = Path(os.environ["TENSORCOL"]).resolve()
        return target, subprocess.run(
            [binary, *arguments], cwd=self.folder, capture_output=True, text=True, check=False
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

"""The public names and signatures, against promises.txt."""

import inspect
import os
from pathlib import Path

import tensorcol as tc

SNAPSHOT = Path(__file__).with_name("promises.txt")
CHANGELOG = Path(__file__).resolve().parents[2] / "CHANGELOG.md"
MACHINERY = {"__reduce__", "__getstate__", "__setstate__", "__setattr__", "__delattr__"}
# The other classes are only ever made by the package.
MADE_BY_USERS = tc.Dataset, tc.Engine


def signature(function):
    """Without annotations, which may change freely."""
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters])


def members(cls):
    """Public members and special methods, with those inherited within the package."""
    hidden = MACHINERY if cls in MADE_BY_USERS else MACHINERY | {"__init__"}
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("tensorcol"):
            for name, member in vars(base).items():
                is_special = name.startswith("__") and name.endswith("__") and inspect.isfunction(member)
                if (is_special or not name.startswith("_")) and name not in hidden:
                    yield name, getattr(cls, name)


def promises(name, value):
    if inspect.isclass(value):
        yield name
        for member_name, member in dict(members(value)).items():
            yield from promises(f"{name}.{member_name}", member)
    else:
        yield f"{name}{signature(value)}" if callable(value) else name


def test_names_and_signatures_stay():
    current = {line for name in tc.__all__ for line in promises(name, getattr(tc, name))}
    stored = set(SNAPSHOT.read_text().splitlines())
    newest = CHANGELOG.read_text(encoding="utf-8").split("\n## ")[1]
    unexplained = sorted(line for line in stored - current if f"`{line}`" not in newest)
    assert not unexplained, (
        f"These promises of {SNAPSHOT} are gone: {unexplained}\n"
        "Keep them, or quote each between backticks in the newest section of CHANGELOG.md, with its upgrade step."
    )
    if os.environ.get("TENSORCOL_BLESS") == "1":
        SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(current)))
    assert set(SNAPSHOT.read_text().splitlines()) == current, "the snapshot is stale; run with TENSORCOL_BLESS=1"


def test_every_public_name_is_listed():
    public = {name for name in vars(tc) if not name.startswith("_")}
    assert public == set(tc.__all__)

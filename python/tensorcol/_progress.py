"""A line that says how far a long job has come, in a terminal or a notebook."""

import sys
import time
from typing import Any

_QUIET_SECONDS = 1.0
_TICK_SECONDS = 0.1
_BAR_WIDTH = 20


def _notebook() -> Any:
    """IPython's module of displays, if a kernel runs this process."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return sys.modules.get("IPython.display") if getattr(shell, "kernel", None) else None


class Meter:
    """The engine calls `show` while someone waits for it, and `hide` when the wait is over."""

    def __init__(self) -> None:
        self.is_silent = False
        self._since: float | None = None
        self._shown_at = 0.0
        self._shown = ""
        self._display: Any = None

    def show(self, read: int, expected: int | None) -> None:
        now = time.monotonic()
        self._since = now if self._since is None else self._since
        if self.is_silent or now - self._since < _QUIET_SECONDS or now - self._shown_at < _TICK_SECONDS:
            return
        self._shown_at, text = now, f"{read:,} rows read"
        if expected is not None and expected >= read:
            bar = ("#" * (_BAR_WIDTH * read // expected)).ljust(_BAR_WIDTH, "-")
            text = f"{bar} {100 * read // expected}%, {read:,} of {expected:,} rows read"
        self._draw(f"{now - self._since:.0f}s {text}")

    def hide(self) -> None:
        self._since = None
        if self._shown:
            self._draw("")

    def _draw(self, text: str) -> None:
        if not (displays := _notebook()):
            print(f"\r{text.ljust(len(self._shown))}\r", end="", file=sys.stderr, flush=True)
        elif self._display is None:
            self._display = displays.display({"text/plain": text}, raw=True, display_id=True)
        else:
            self._display.update({"text/plain": text}, raw=True)
        self._shown = text

    def __del__(self) -> None:
        self.hide()


def meter() -> Meter | None:
    """A meter, if anyone could see it."""
    is_terminal = getattr(sys.stderr, "isatty", None)
    return Meter() if _notebook() or (is_terminal and is_terminal()) else None

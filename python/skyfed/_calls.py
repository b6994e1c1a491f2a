"""A command as a function call."""

import logging
import threading
import warnings
from collections.abc import Sequence

from skyfed import _core

_POLL_S = 0.1
_LOG = logging.getLogger("skyfed")


class Heard:
    """What a command says. Apart from the call, since a cycle through Rust is never collected."""

    def __init__(self) -> None:
        self.texts: dict[str, list[str]] = {"folder": [], "output": [], "warning": []}
        self.failures: list[str] = []

    def hear(self, said: tuple[str, str]) -> None:
        kind, text = said
        if kind == "log":
            _LOG.info("%s", text)
            if text.startswith("failed: "):
                self.failures.append(text)
        else:
            self.texts[kind].append(text)


class Call:
    """It works on a thread of its own, since only Python's main thread hears Ctrl-C."""

    def __init__(self, words: Sequence[str], testbed: object | None = None) -> None:
        self._heard = Heard()
        self._native = _core.Call(self._heard)
        self._error: BaseException | None = None
        self.ended = threading.Event()
        arguments = (["skyfed", *words], testbed)
        threading.Thread(target=self._work, args=arguments, daemon=True).start()

    def _work(self, words: list[str], testbed: object | None) -> None:
        try:
            self._native.run(words, testbed)
        except BaseException as error:
            self._error = error
        finally:
            self.ended.set()

    def _join(self) -> None:
        while not self.ended.wait(_POLL_S):
            pass

    def stop(self) -> None:
        self._native.request_stop()
        self._join()

    def wait(self) -> dict[str, list[str]]:
        try:
            self._join()
        except KeyboardInterrupt as interrupt:
            self.stop()
            for note in getattr(self._error, "__notes__", []):
                interrupt.add_note(note)
            raise
        for warning in self._heard.texts["warning"]:
            warnings.warn(warning, stacklevel=4)
        if self._error is not None:
            for failure in self._heard.failures[:1]:
                self._error.add_note(failure)
            raise self._error
        return self._heard.texts

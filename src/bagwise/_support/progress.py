"""How long work tells a command line how far it is."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Listener = Callable[[str, int, int], None]  # the task, the steps done, and all its steps

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def tracked(task: str, items: Sequence[Item]) -> Iterator[Item]:
    """Yield the items, and tell the listener, if there is one, as each is done."""
    tell = _listener.get() or (lambda *_: None)
    for done, item in enumerate(items):
        tell(task, done, len(items))
        yield item
    tell(task, len(items), len(items))

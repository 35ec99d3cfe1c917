"""Warnings, errors and progress, on standard error."""

import io
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

from bagwise._support.progress import reporting

BAD_INPUT = 2


def warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def fail(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(BAD_INPUT)


@contextmanager
def plainly() -> Iterator[list[str]]:
    """Print each warning once, and bad input as one line. Yield the warnings so far."""
    seen: list[str] = []

    def show(message: Warning | str, category: type[Warning], *_: Any) -> None:
        if issubclass(category, UserWarning) and str(message) not in seen:
            seen.append(str(message))
            warn(str(message))

    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack the letters of a name
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(), _unwinding_on_termination():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show  # type: ignore[assignment]
        try:
            yield seen
        except BrokenPipeError:
            raise
        except OSError as error:
            fail(f"{error.filename or 'A file'} cannot be used: {error.strerror or error}.")
        except (ValueError, MemoryError) as error:
            fail(str(error) or "The memory ran out. Use fewer rows or columns.")


@contextmanager
def progress(title: str) -> Iterator[None]:
    """On a terminal, show the time taken, and how far the task at hand is."""
    if not sys.stderr.isatty():
        yield
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.TextColumn("{task.description}"), bars.BarColumn(), bars.TimeElapsedColumn())
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as display:
        display.add_task(title, total=None)
        tasks: dict[str, bars.TaskID] = {}

        def tell(task: str, done: int, steps: int) -> None:
            if task not in tasks:
                tasks[task] = display.add_task(f"  {task}")
            display.update(tasks[task], completed=done, total=steps, visible=done < steps)

        with reporting(tell):
            yield


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """Let `kill` end the command as Ctrl-C does, so that no draft of an output is left behind."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, before)
        yield

"""Warnings, errors and progress, on standard error."""

import io
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NoReturn

from bagwise._support.files import is_standard_output
from bagwise._support.progress import reporting

BAD_INPUT = 2


def say(text: str, *outputs: Path | None) -> None:
    """Print to standard output, or to standard error if one of the `outputs` is standard output."""
    is_taken = any(path and is_standard_output(path) for path in outputs)
    print(text, file=sys.stderr if is_taken else sys.stdout, flush=True)


def warn(message: str, heading: str = "Warning") -> None:
    print(f"{heading}: {message}", file=sys.stderr)


def fail(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(BAD_INPUT)


@contextmanager
def reporting_problems() -> Iterator[list[str]]:
    """Print each warning once, and turn bad input into a one-line error with exit status 2.

    It yields the list of warnings that have been printed so far.
    """
    seen: list[str] = []

    def show(message: Warning | str, category: type[Warning], *_: Any) -> None:
        # The reader reports this itself, with the line number.
        is_told = category.__name__ == "NewCategoryWarning"
        if issubclass(category, UserWarning) and not is_told and str(message) not in seen:
            seen.append(str(message))
            warn(str(message), getattr(category, "heading", "Warning"))

    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may be unable to encode a name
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
        except MemoryError as error:  # only a plain MemoryError has a message of ours
            ours = str(error) if type(error) is MemoryError else ""
            fail(ours or "The memory ran out. Use fewer rows or columns.")
        except (ValueError, ImportError) as error:
            fail(str(error))


@contextmanager
def progress(title: str) -> Iterator[None]:
    """On a terminal, show the elapsed time and a progress bar for the current task."""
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
    """Handle SIGTERM like Ctrl-C, so that no temporary output file is left behind."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, before)
        yield

"""A progress bar on standard error, drawn only on a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Column

from tidings_cli.output import console


@contextmanager
def progress_bar(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances the bar by a given amount."""
    screen = console(stderr=True)
    columns = TextColumn(label, markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(
        *columns, console=screen, transient=True, redirect_stdout=False, disable=not screen.is_terminal
    ) as bar:
        yield partial(bar.advance, bar.add_task(label, total=total))


@contextmanager
def percent_bar() -> Iterator[Callable[[float, str], None]]:
    """Yields a function that sets the percentage and the label, for work whose size is not known here."""
    screen = console(stderr=True)
    words = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=False))
    with Progress(
        BarColumn(20),
        words,
        console=screen,
        transient=True,
        redirect_stdout=False,
        disable=not screen.is_terminal,
    ) as bar:
        task = bar.add_task("", total=100)
        yield lambda percent, text: bar.update(task, completed=percent, description=text)

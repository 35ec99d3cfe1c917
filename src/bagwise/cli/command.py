"""Typer commands that group their options in --help and warn of repeated options."""

import re
import shlex
from collections import Counter
from pathlib import Path
from typing import Any

from typer.core import TyperCommand, TyperGroup

from bagwise._support.by_key import grouped
from bagwise.cli.messages import warn
from bagwise.cli.options import READING


class Commands(TyperGroup):
    def main(self, *args: Any, **options: Any) -> Any:
        """Turn off wildcard expansion, which on Windows would expand `--missing '*'`."""
        return super().main(*args, **{**options, "windows_expand_args": False})


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, order = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(order).items():
            if times > 1 and not option.multiple and isinstance(last := values[option.name], str):
                name = option.opts[0]
                warn(f"{name} takes one value, but is given {times} times. {last!r} is used.")
        self._warn_of_second_values(args)
        return super().parse_args(ctx, args)

    def _warn_of_second_values(self, args: list[str]) -> None:
        """Warn of `--among a b`.

        The help's OUTCOME... suggests it, but b is parsed as a file name.
        """
        repeatable = {option.opts[0] for option in self.params if option.multiple}
        for name, first, second in zip(args, args[1:], args[2:], strict=False):
            is_word = re.fullmatch(r"\w[\w -]{0,80}", second) and not Path(second).exists()
            if name in repeatable and is_word:
                hint = shlex.join([name, first, name, second])
                warn(f"{second!r} is read as a file. If it is a value of {name}, write {hint}.")

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Print the options by group. Those whose values a model file stores are listed by name."""
        options: list[Any] = self.get_params(ctx)
        has_model = any(option.name == "model" for option in options)
        again = [option for option in options if has_model and option.name in READING]
        for title, group in grouped((o for o in options if o not in again), _title).items():
            if records := list(filter(None, (option.get_help_record(ctx) for option in group))):
                with formatter.section(title):
                    formatter.write_dl(records)
        if again:
            with formatter.section(
                "Reading options, most of which the model stores (see fit --help)"
            ):
                formatter.write_text(", ".join(option.opts[0] for option in again))


def _title(option: Any) -> str:
    return getattr(option, "rich_help_panel", None) or f"{option.param_type_name.title()}s"

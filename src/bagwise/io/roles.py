"""The role that the options give to each column of the rows and of the shares file."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from bagwise.io.errors import InputError, flag, quoted

OF_SHARES_FILE = ("shares_bag", "outcome", "where", "sum_over")
VALUES = ("share", "count", "label")


@dataclass(frozen=True)
class Roles:
    """Each field is a command-line option. A single string is accepted for a tuple of one."""

    bag: tuple[str, ...] = ()
    share: tuple[str, ...] = ()
    count: tuple[str, ...] = ()
    total: str | None = None
    label: str | None = None
    shares_bag: tuple[str, ...] = ()
    outcome: str | None = None
    where: tuple[str, ...] = ()
    sum_over: tuple[str, ...] = ()
    suppressed: str | None = None
    weight: str | None = None
    known: str | None = None
    survey_weight: str | None = None
    positive: tuple[str, ...] = ()
    total_is: str | None = None  # "part" or "whole", under `sum_over`

    def __post_init__(self) -> None:
        for role in fields(self):
            value = getattr(self, role.name)
            names = tuple(dict.fromkeys(filter(None, _as_tuple(value))))
            object.__setattr__(self, role.name, names if role.default == () else value or None)

    @property
    def values(self) -> tuple[str, ...]:
        """The columns with each bag's shares, counts or label."""
        return (*self.share, *self.count, *_as_tuple(self.label))

    @property
    def has_several_outcomes(self) -> bool:
        return len(self.values) > 1 or bool(self.outcome)

    @property
    def conditions(self) -> list[tuple[str, bool, str]]:
        """For each --where: its column, whether the value is to be kept, and the value."""
        pairs = (text.partition("=")[::2] for text in self.where)
        return [(name.removesuffix("!"), not name.endswith("!"), value) for name, value in pairs]

    @property
    def names(self) -> list[str]:
        """The columns that the shares file must have."""
        long = [self.outcome, *self.sum_over, *(name for name, *_ in self.conditions)]
        return list(filter(None, [*(self.shares_bag or self.bag), *self.values, self.total, *long]))

    @property
    def row_names(self) -> list[str]:
        """The columns that the file of rows must have."""
        return list(filter(None, [*self.bag, self.weight, self.known, self.survey_weight]))

    @property
    def without_survey(self) -> "Roles":
        """The roles for the population's rows, when the respondents have rows of their own."""
        return replace(self, known=None, survey_weight=None, positive=())

    def of(self, role: str) -> tuple[str, ...]:
        return _as_tuple(getattr(self, role))

    def as_record(self) -> dict[str, Any]:
        given = {role: names for role in vars(self) if (names := self.of(role))}
        return {role: list(names) if names[1:] else names[0] for role, names in given.items()}

    def updated(self, given: Mapping[str, Any]) -> "Roles":
        """Return these roles overridden by the `given` options. An empty string removes a role."""
        kept = vars(self)
        if any(role in given for role in VALUES):
            kept = {role: names for role, names in kept.items() if role not in VALUES}
        roles = Roles(**{**kept, **given})
        if "total_is" not in given and not (roles.total and roles.sum_over):
            roles = replace(roles, total_is=None)
        return roles

    def check(self) -> None:
        if not self.bag:
            raise InputError("Name the column of each row's group with --bag COL.")
        if sum(bool(self.of(role)) for role in VALUES) != 1:
            raise InputError(
                "Say what is known of each bag with one of --share COL, --count COL and "
                "--label COL."
            )
        for role in ("total", "outcome", "sum_over", "suppressed", "weight", "known"):
            if self.label and self.of(role):
                raise InputError(f"{flag(role)} cannot be combined with --label. Leave it out.")
        if self.survey_weight and not self.known:
            raise InputError("--survey-weight needs the column of the answers: add --known COL.")
        if self.shares_bag and len(self.shares_bag) != len(self.bag):
            raise InputError("Give --shares-bag once for each --bag, in the same order.")
        if self.outcome and len(self.values) > 1:
            raise InputError(
                "With --outcome, each outcome has its own lines, so name one column of values "
                "with --count or --share."
            )
        if self.positive and not (self.label or self.known):
            raise InputError("--positive names values of --label or --known. Give one of those.")
        if self.positive and self.has_several_outcomes:
            raise InputError(
                "With several outcomes, the column of --known holds their names. Leave out "
                "--positive."
            )
        self.check_lines()

    def check_lines(self) -> None:
        if self.total_is and not (self.total and self.sum_over):
            raise InputError(
                "--total-is applies only with both --total and --sum-over. Leave it out."
            )
        for text in self.where:
            if "=" not in text:
                raise InputError(f"--where {quoted(text)} has no value. Write --where COL=VALUE.")


def _as_tuple(value: Any) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value or ())

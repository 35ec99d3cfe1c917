"""The estimates of `bagwise table`, and the diagnostics that its report shows with them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bagwise._support.progress import tracked
from bagwise.cli.messages import progress
from bagwise.cli.rate_table import NO_CONTEXT, RateTable, write_frame
from bagwise.ecological import rivals
from bagwise.ecological.summary import Estimands
from bagwise.ecological.table_model import TableModel

CONTEXTS = (0.0, 0.5, 1.0, 2.0, 3.0)
RIVALS = {
    "Goodman's regression": rivals.goodman,
    "Neighbourhood model": rivals.neighbourhood,
    "Homogeneous units": rivals.homogeneous,
}
MAJORITY = 0.5  # of a unit's people
WIDE = 0.3  # an interval wider than this is reported as uninformative
SMALL_REMAINDER = 0.02  # a remainder group with less than this share of all people is not drawn
MOST_GROUPS, MOST_OUTCOMES = 6, 4  # only this many of the largest get charts
MOST_NAMED = 8


def estimate_and_write(
    arguments: Mapping[str, Any],
    *,
    context: float,
    level: float,
    among: Sequence[str] | None,
    versus: str | None,
    source: str,
    input_summary: Sequence[str],
    warned: Sequence[str],
    out: Path,
    by_unit: Path | None,
    report: Path | None,
) -> None:
    """Fit the model to the `arguments` of its `fit`, and print, write and draw the rates."""
    among = among or None
    _check_names(arguments, level, among, versus)
    with progress("Estimating"):
        model = TableModel(context).fit(**arguments)
        rates = model.rates(level, among=among, versus=versus)
        unit_rates = model.rates(level, True, among, versus) if by_unit else None
        diagnostics = _Diagnostics(model, arguments, rates, level, among, versus)
        report_content = diagnostics.report_content() if report else None
    if by_unit:
        write_frame(by_unit, unit_rates)
    people = rates.groupby("group")["count"].transform("sum")
    has_anyone = bool(people.any())  # whether anyone has an outcome of --among
    rate_table = RateTable(
        rates,
        people if has_anyone else rates["group"].map(diagnostics.sizes),
        level,
        source,
        is_ordered=False,
        input_summary=input_summary,
        cautions=diagnostics.cautions(),
        among=among,
        versus=versus,
        undrawn=diagnostics.small_remainder,
        counts_denominator=has_anyone,
    )
    rate_table.write_outputs(out, report, warned, by_unit, diagnostics=report_content)


def _check_names(
    arguments: Mapping[str, Any], level: float, among: Sequence[str] | None, versus: str | None
) -> None:
    """Check the options before the fit, which can be long.

    The library's errors start with the argument's name, so a prefix of -- turns it into the
    option's.
    """
    try:
        Estimands.checked(level, among, versus, arguments["groups"], arguments["outcomes"])
    except ValueError as error:
        raise ValueError(f"--{error}") from None


@dataclass(frozen=True)
class _Diagnostics:
    model: TableModel
    arguments: Mapping[str, Any]
    rates: pd.DataFrame
    level: float
    among: Sequence[str] | None
    versus: str | None

    def cautions(self) -> list[str]:
        """Return warnings about the groups whose rates the totals identify poorly."""
        largest = self._shares(self._groups).max().drop(self.small_remainder)
        widths = (self.rates["high"] - self.rates["low"]).groupby(self.rates["group"]).max()
        minorities = largest[(largest > 0) & (largest <= MAJORITY)]
        others = [n for n in largest.index if n not in minorities and widths[n] > WIDE]
        cautions = []
        if len(minorities):
            named = [
                f"{name!r} (at most {share:.0%} of a unit)" for name, share in minorities.items()
            ]
            cautions.append(
                f"The totals say little about {_listed(named)}. If a group is not the majority in "
                "any unit, its estimated rates depend mostly on the model."
            )
        if others:
            cautions.append(
                f"The totals say little about {_listed(list(map(repr, others)))}, whose intervals "
                f"are over {100 * WIDE:.0f} percentage points wide."
            )
        if self.model.context == 0:
            cautions.append(NO_CONTEXT)
        return cautions

    @cached_property
    def sizes(self) -> pd.Series:
        return self._groups.sum()

    @cached_property
    def small_remainder(self) -> list[str]:
        """The remainder group `other`, if it is too small to draw."""
        sizes = self.sizes
        is_rest = re.fullmatch("(all )*other", last := sizes.index[-1])
        return (
            [last]
            if is_rest and len(sizes) > 2 and sizes[last] < SMALL_REMAINDER * sizes.sum()
            else []
        )

    def report_content(self) -> dict[str, Any]:
        groups = _largest(self._groups.drop(columns=self.small_remainder), MOST_GROUPS)
        reference = self.sizes.idxmax() if self.versus is None else self.versus
        by_context = self._by_context(reference)
        drawn = by_context[by_context.index.isin(groups)]
        return {
            "outcomes": [
                self._charts(outcome, drawn[drawn["outcome"] == outcome], reference)
                for outcome in tracked("Drawing", self._charted_outcomes())
            ],
            "groups": list(self._groups),
            "reference": reference,
            "context": self.model.context,
            "contexts": sorted(set(by_context["context"])),
            "rivals": list(RIVALS),
            "estimates": self._beside_rivals().to_dict("records"),
            "is_partial": len(groups) < len(self._groups.columns) - len(self.small_remainder)
            or self.rates["outcome"].nunique() > MOST_OUTCOMES,
        }

    def _charts(self, outcome: str, by_context: pd.DataFrame, reference: str) -> dict[str, Any]:
        """Draw the charts of one outcome, for the groups in the index of `by_context`."""
        from bagwise.cli import diagnostic_charts as charts

        groups, chosen = by_context.index.unique(), self.model.context
        estimates = self.rates[self.rates["outcome"] == outcome].set_index("group")
        x, y = self._shares(self._groups), self._shares(self._outcomes.loc[:, self._asked])[outcome]
        people, top = self._groups.sum(axis=1), charts.top_of(y, estimates["high"][groups])
        panels = [
            {
                "group": group,
                "units": charts.units(x[group], y, people, estimates.loc[group], top),
                "rate": charts.sensitivity(by_context, group, chosen),
                "difference": group != reference
                and charts.sensitivity(by_context, group, chosen, differences=True),
                "by_context": by_context.loc[[group]].to_dict("records"),
            }
            for group in groups
        ]
        is_pair = len(groups) == len(self._groups.columns) == 2 and self._asked.all()
        tomography = charts.tomography(x.iloc[:, 0], y, estimates) if is_pair else None
        return {"name": outcome, "panels": panels, "tomography": tomography}

    def _by_context(self, reference: str) -> pd.DataFrame:
        tables = []
        for context in tracked("Varying --context", sorted({*CONTEXTS, self.model.context})):
            model = self.model
            if context != model.context:
                model = TableModel(context).fit(**self.arguments)
            rates = model.rates(self.level, among=self.among, versus=reference)
            tables.append(rates.assign(context=context))
        return pd.concat(tables).set_index("group")

    def _beside_rivals(self) -> pd.DataFrame:
        table = self.rates.copy()
        for name, method in RIVALS.items():
            rates = pd.DataFrame(method(self._groups.to_numpy(), self._outcomes.to_numpy()))
            table[name] = self._shares(rates.loc[:, self._asked]).to_numpy().ravel()
        return table

    def _charted_outcomes(self) -> list[str]:
        """Choose the outcomes to draw. Of two, the second is the complement of the first."""
        asked = list(self.rates["outcome"].unique())
        return asked[:1] if len(asked) == 2 else _largest(self._outcomes[asked], MOST_OUTCOMES)

    @cached_property
    def _asked(self) -> np.ndarray:
        """A mask of the outcomes that form the denominator of the rates."""
        return self._outcomes.columns.isin(self.rates["outcome"])

    @cached_property
    def _groups(self) -> pd.DataFrame:
        return pd.DataFrame(self.model.margins_.groups.midpoints(), columns=self.model.groups_)

    @cached_property
    def _outcomes(self) -> pd.DataFrame:
        return pd.DataFrame(self.model.margins_.outcomes.midpoints(), columns=self.model.outcomes_)

    @staticmethod
    def _shares(counts: pd.DataFrame) -> pd.DataFrame:
        return counts.div(counts.sum(axis=1).replace(0, np.nan), axis=0)


def _largest(counts: pd.DataFrame, most: int) -> list[str]:
    """Return the names of the `most` largest non-empty columns, in their original order."""
    sizes = counts.sum()
    return [name for name in counts if name in sizes[sizes > 0].nlargest(most)]


def _listed(names: Sequence[str]) -> str:
    if len(names) > MOST_NAMED:
        names = [*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1} more groups"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))

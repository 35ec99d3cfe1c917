"""Read the population's rows, and the respondents of any survey, for `fit` and `rates`."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bagwise.bags import Observations
from bagwise.features.columns import Column
from bagwise.io.bags import Joined, join
from bagwise.io.errors import InputError, counted, flag, listed, quoted, warn
from bagwise.io.files import Files
from bagwise.io.respondents import Respondents, marked_as_respondents, read_respondents
from bagwise.io.roles import Roles
from bagwise.io.table import Chunk, Table
from bagwise.io.totals.keys import Keys
from bagwise.io.values.reader import Reader


@dataclass(frozen=True)
class Population:
    """The population's rows (`chunk`), followed by any respondents (`added`)."""

    joined: Joined
    chunk: Chunk
    observed: Observations
    input_summary: list[str]
    n_left_out: int  # the number of rows that were left out
    added: Respondents | None = None

    @property
    def bags(self) -> np.ndarray:
        """The bag of each row of `chunk`."""
        return self.joined.keys.codes[self.joined.kept][: len(self.chunk)]

    def arguments(self, classes: Sequence[Any] = ()) -> dict[str, Any]:
        return self.joined.arguments(self.joined.kept, classes)

    def with_respondents(self, frame: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
        """Append the respondents to `frame`, which has the rows of `chunk`."""
        if not self.added:
            return frame
        assert self.joined.lines.rows
        return self.added.below(frame, self.bags, columns, self.joined.lines.rows.title)


def read_population(files: Files, chunk: Chunk) -> Population:
    """Join the rows, all of which are in `chunk`, with their totals and any survey."""
    reader, roles = files.rows, files.roles
    if not files.survey and not roles.survey_weight:
        roles = _with_any_design_weights(files, chunk)
    asked: tuple[Reader, Chunk] | None = None
    own_roles = roles.without_survey if files.survey or roles.survey_weight else roles
    if files.survey:
        asked = Reader(files.survey, reader.given, reader.usual), files.survey.whole()
    elif roles.survey_weight:
        is_respondent = marked_as_respondents(reader, chunk, roles)
        if _is_the_survey(reader.table, roles, is_respondent):
            asked, own_roles = (reader, chunk), replace(own_roles, weight=None)
        else:
            asked, chunk = (reader, chunk.where(is_respondent)), chunk.where(~is_respondent)

    joined = join(replace(files, roles=own_roles), chunk)
    joined.require_most()
    joined.warn_of_gaps("They are left out.", biases=True)
    kept, input_summary = joined.kept, joined.input_summary
    n_left_out = int((~kept).sum())
    if not asked:
        return Population(
            joined, chunk.where(kept), joined.observations(kept), input_summary, n_left_out
        )

    respondents = read_respondents(*asked, roles, joined)
    stands_for_itself = asked[1] is chunk
    joined = _extended(joined, respondents, 0 if stands_for_itself else len(chunk))
    observed = joined.observations(joined.kept)
    input_summary += _on_respondents(respondents, observed, joined)
    if stands_for_itself:
        return Population(joined, respondents.chunk, observed, input_summary, n_left_out)
    return Population(joined, chunk.where(kept), observed, input_summary, n_left_out, respondents)


def _with_any_design_weights(files: Files, chunk: Chunk) -> Roles:
    """Treat --weight as --survey-weight if most rows have an answer and it cannot count people."""
    roles = files.roles
    if not (roles.total and roles.weight and roles.known):
        return roles
    reader = Reader(files.rows.table, files.rows.given, files.rows.usual)
    with warnings.catch_warnings(action="ignore"):  # the final join gives these warnings
        joined = join(Files(reader, files.shares_table, roles, files.scale), chunk)
        assert joined.labels is not None
        answered = joined.kept & (joined.labels >= 0)
        if answered.mean() <= 0.5:
            return roles
        given = joined.arguments(answered)
        given["totals"] = joined.known.totals[given["bags"]]
        observed = Observations.from_rows(**given, classes=joined.known.outcomes or None)
    start = f"{reader.table.title}: most rows have an answer, and column {quoted(roles.weight)}"
    option = f"{flag('survey_weight', roles.weight)} in place of {flag('weight')}"
    if observed.answers is None:
        warn(f"{start} is read as numbers of people. If it holds design weights, give {option}.")
        return roles
    warn(
        f"{start} cannot be numbers of sampled people, so the rows are read as a survey with "
        f"design weights. To confirm that, give {option}."
    )
    return replace(roles, weight=None, survey_weight=roles.weight)


def _is_the_survey(table: Table, roles: Roles, is_respondent: np.ndarray) -> bool:
    """Whether the file has no rows of the population, so that the respondents must represent it."""
    if not is_respondent.any():
        raise InputError(
            f"{table.title} has no respondent: no row has a {flag('survey_weight')} or an answer. "
            "If the survey is a file of its own, name it with --survey FILE."
        )
    if is_respondent.all() and not roles.total:
        raise InputError(
            f"Every row of {table.title} is a respondent, so the population is unknown. Name the "
            "column of each bag's size with --total COL; or give the population's file as ROWS, "
            f"and this one with {flag('survey', table.title)}."
        )
    is_mostly = bool(roles.total) and not roles.weight and is_respondent.mean() > 0.5
    return bool(is_respondent.all() or is_mostly)


def _extended(joined: Joined, respondents: Respondents, n_rows: int) -> Joined:
    """Return `joined` with its first `n_rows` rows, followed by the respondents."""
    weights = joined.weights
    return replace(
        joined,
        keys=Keys(joined.keys.ids, np.append(joined.keys.codes[:n_rows], respondents.bags)),
        weights=None if weights is None else np.append(weights, np.zeros(len(respondents.bags))),
        labels=np.append(np.full(n_rows, -1), respondents.labels),
        survey_weights=np.append(np.full(n_rows, np.nan), respondents.weights),
    )


def _on_respondents(respondents: Respondents, observed: Observations, joined: Joined) -> list[str]:
    """Describe the respondents for the input summary."""
    assert observed.answers is not None
    title, effective = respondents.reader.table.title, observed.answers.sum(axis=0)
    names = joined.known.outcomes or ["", joined.lines.roles.values[0]]
    shares = dict(zip(names, effective / effective.sum(), strict=True))
    for name in [name for name, share in shares.items() if not share]:
        lacking = f"the outcome {quoted(name)}" if name else f"any outcome but {quoted(names[1])}"
        warn(
            f"No respondent of {title} has {lacking}. The survey must be of the same people as "
            "the totals, and its answers must be their outcomes."
        )
    answers = "; ".join(f"{quoted(name)} {share:.1%}" for name, share in shares.items() if name)
    if respondents.negative and not joined.known.outcomes:
        answers += f"; the rest are {listed(respondents.negative)}"
    n_bags = len(np.unique(respondents.bags))
    lines = [
        f"{title} gives {counted(len(respondents.bags), 'respondent')} in "
        f"{counted(n_bags, 'bag')}. Their effective sample size is {effective.sum():,.0f}.",
        f"Their answers, weighted: {answers}.",
    ]
    if respondents.left_out:
        lines.append(f"Left out of the respondents: {'; '.join(respondents.left_out)}.")
    return lines

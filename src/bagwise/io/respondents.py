"""Read each survey respondent's bag, answer, design weight and features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bagwise.features.columns import Column
from bagwise.io.bags import Joined
from bagwise.io.errors import InputError, counted, flag, listed, note, quoted, warn
from bagwise.io.features import ModelInput
from bagwise.io.names import match_ids
from bagwise.io.roles import Roles
from bagwise.io.table import Chunk
from bagwise.io.totals.keys import Keys, name_of
from bagwise.io.values.cells import Cells
from bagwise.io.values.labels import own_outcomes
from bagwise.io.values.numerals import Numerals
from bagwise.io.values.reader import Reader

WEIGHT_HINT = "Every respondent needs a design weight of 0 or more. Correct it, or remove the line."


@dataclass(frozen=True)
class Respondents:
    """The respondents who are kept. Each array has an entry for each of them."""

    reader: Reader
    chunk: Chunk
    bags: np.ndarray  # with the same numbers as in the population's rows
    labels: np.ndarray  # the index of the answer among the outcomes
    weights: np.ndarray
    left_out: list[str]  # for the input summary: how many were left out, and why
    negative: list[str]  # the answers that are coded as outcome 0

    def of_their_bags(self, values: pd.Series, bags: np.ndarray) -> pd.Series | None:
        """Give each respondent their bag's value of a column, or None if it varies within bags."""
        by_bag = values.groupby(bags)
        if by_bag.nunique(dropna=False).max() > 1:
            return None
        return by_bag.first().loc[self.bags].reset_index(drop=True)

    def below(
        self, frame: pd.DataFrame, bags: np.ndarray, columns: Sequence[Column], title: str
    ) -> pd.DataFrame:
        """Append the respondents' values of the model's `columns` to the population's `frame`.

        `title` names the population's file in messages.
        """
        table = self.reader.table
        asked = [column for column in columns if table.find(column.name) is not None]
        hint = f"Code the column as {title} does, or name the text with --missing."
        theirs = dict(ModelInput(self.reader, asked, {}, hint).frame(self.chunk).items())
        for column in asked:
            cells = self.reader.cells(self.chunk, table.require(column.name, ""))
            _compare(cells, column, theirs[column.name], frame, title)
        for name in [column.name for column in columns if column not in asked]:
            theirs[name] = self.of_their_bags(frame[name], bags)
            if theirs[name] is None:
                hint = f"Add it, or leave it out of the fit with {flag('ignore', name)}."
                table.require(name, f"which {title} has and the model uses", hint)
            note(
                f"{table.title} has no column {quoted(name)}. It is the same throughout each bag "
                f"of {title}, so each respondent takes their bag's value."
            )
        names = [column.name for column in columns]
        return pd.concat([frame[names], pd.DataFrame(theirs)], ignore_index=True)


def read_respondents(reader: Reader, chunk: Chunk, roles: Roles, joined: Joined) -> Respondents:
    """Read the respondents in `chunk` who gave an answer and are in a bag that `joined` keeps."""
    table = reader.table
    answers = reader.cells(chunk, table.named_by("known", roles.known or ""))
    labels = own_outcomes(answers, joined.known.outcomes, roles.values[0], roles.positive)
    weights = _design_weights(reader, chunk, roles.survey_weight, labels >= 0)
    keys = Keys.of(table, chunk, [table.named_by("bag", name) for name in roles.bag])
    places = match_ids(keys.ids, joined.keys.ids, may_merge=True)
    bags = np.where(keys.blank, -1, places)[keys.codes]
    kept, left_out = np.ones(len(chunk), dtype=bool), []

    def leave_out(chosen: np.ndarray, why: str, hint: str = "", *, is_fault: bool = False) -> None:
        chosen = chosen & kept
        if not chosen.any():
            return
        row = int(chosen.argmax())
        bag = quoted(name_of(keys.ids[keys.codes[row]]))
        how_many = f"{chosen.sum():,} of {len(chunk):,}"
        found = f"{table.place(chunk.lines[row])} (bag {bag}) is a respondent {why}: {how_many}."
        kept[chosen] = False
        if not kept.any() or (is_fault and chosen.mean() > 0.5):
            raise InputError(f"{found} Too few are left. {hint}".strip())
        (warn if is_fault else note)(f"{found} They are left out. {hint}".strip())
        left_out.append(f"{chosen.sum():,} {why}")

    leave_out(labels < 0, f"with no answer in {quoted(answers.name)}")
    leave_out(weights == 0, "with a weight of 0")
    hint = f"Use the population's ids, such as {listed(joined.keys.names[:3])}."
    leave_out(bags < 0, "in no bag of the population", hint, is_fault=True)
    leave_out(joined.left_out[bags], "in a bag with no total", is_fault=True)
    negative = answers.texts.take(np.unique(answers.codes[kept & (labels == 0)])).to_pylist()
    each = bags[kept], labels[kept], weights[kept]
    return Respondents(reader, chunk.where(kept), *each, left_out, negative)


def marked_as_respondents(reader: Reader, chunk: Chunk, roles: Roles) -> np.ndarray:
    """Return a mask of the rows with a design weight or an answer.

    The others are the population.
    """
    named = ("survey_weight", roles.survey_weight), ("known", roles.known)
    columns = [reader.cells(chunk, reader.table.named_by(role, name or "")) for role, name in named]
    return np.any([~cells.no_value[cells.codes] for cells in columns], axis=0)


def _design_weights(
    reader: Reader, chunk: Chunk, name: str | None, has_answer: np.ndarray
) -> np.ndarray:
    if not name:
        return np.ones(len(chunk))
    cells = reader.cells(chunk, reader.table.named_by("survey_weight", name))
    weights = reader.numbers(cells, Numerals.of(cells), WEIGHT_HINT)[cells.codes]
    for wrong, fault in ((weights < 0, "a negative weight"), (np.isnan(weights), "no weight")):
        if (wrong := wrong & has_answer).any():
            raise InputError(f"{cells.at(int(wrong.argmax()))}, which is {fault}. {WEIGHT_HINT}")
    return weights


def _compare(
    cells: Cells, column: Column, theirs: pd.Series, frame: pd.DataFrame, title: str
) -> None:
    """Check that the survey codes a column in the same way as the population's file."""
    ours, is_blank = frame[column.name].dropna(), theirs.isna().to_numpy()
    if column.kind == "category":
        values = list(map(str, ours.unique()))
        is_new = ~is_blank & ~theirs.isin(values).to_numpy()
        fault, has = f"a category that {title} lacks", listed(values, 8)
    else:
        is_new = ((theirs < ours.min()) | (theirs > ours.max())).to_numpy()
        fault, has = f"outside the values of {title}", f"{ours.min()} to {ours.max()}"
    if is_new.any():
        found = (
            f"{cells.at(int(is_new.argmax()))}, {fault} ({is_new.sum():,} of "
            f"{counted(len(theirs), 'respondent')}). That file has {has}."
        )
        if is_new.mean() > 0.5:
            raise InputError(f"{found} Code the column in the same way in both files.")
        if column.kind == "category":
            warn(
                f"{found} If it is one of those, use the same spelling. Otherwise it is a "
                "category of its own, which gets no rate."
            )
    if is_blank.all() and len(ours):
        raise InputError(
            f"{cells.at(0)}, which is no value, and the column is empty for every respondent. The "
            "model would confound the column's effect with that of the bags. Fill it in, or leave "
            f"it out of the fit with {flag('ignore', column.name)}."
        )
    if is_blank.any() and len(ours) == len(frame):
        warn(
            f"{cells.at(int(is_blank.argmax()))}, which is no value ({is_blank.sum():,} of "
            f"{counted(len(theirs), 'respondent')}). Their answers are used only for the effects "
            "of the other columns."
        )

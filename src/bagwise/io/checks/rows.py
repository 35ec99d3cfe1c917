"""Checks for valid files of rows that may not mean what the options say."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from bagwise.io.errors import InputError, counted, flag, quoted, warn
from bagwise.io.names import column_key, match_ids
from bagwise.io.table import Chunk, Table
from bagwise.io.totals.duplicates import wider_key
from bagwise.io.totals.keys import Keys, combined, n_combined
from bagwise.io.totals.lines import Lines
from bagwise.io.values.cells import Cells, matching
from bagwise.io.values.words import AFFIX, MISSING

COPY = 0.999  # a column with a higher correlation with the share is taken for a copy of it
MOST_REGIONS = 10_000
MANY_IN_A_BAG = 5  # a column with more distinct numbers in a bag is taken for a measurement
MOST_CELL_COLUMNS, BAGS_TO_LOOK_AT = 12, 100
ROWS_TO_LOOK_AT = 100


def check_shared_columns(lines: Lines, rows: Chunk, keys: Keys, features: Collection[str]) -> None:
    """Check that a column in both files, such as the county, agrees.

    If it does not, it probably belongs in the key.
    """
    roles, bags, people = lines.roles, keys.codes, lines.rows
    assert people
    own = (*(roles.shares_bag or roles.bag), *roles.values, *roles.of("outcome"), *roles.sum_over)
    taken = {lines.table.find(name) for name in (*own, *roles.of("total"))}
    n_bags = len(np.unique(lines.units))
    for place, name in enumerate(lines.table.names):
        if not name or place in taken or (column := _similarly_named(people, name)) is None:
            continue
        theirs, ours = lines.cells(place), Cells.of(people, rows, column)
        if len(ours.texts) > MOST_REGIONS:
            continue
        texts = theirs.texts.to_pylist()
        places = match_ids(list(zip(texts)), list(zip(ours.texts.to_pylist())))
        width, filled = len(ours.texts) + 1, ~ours.among(MISSING)[ours.codes]
        filled &= np.isin(bags, lines.units[~theirs.among(MISSING)[theirs.codes]])
        same = np.isin(bags * width + ours.codes, lines.units * width + places[theirs.codes])
        agrees, differs = filled & same, filled & ~same
        in_a_bag = n_combined(bags, ours.codes) / len(keys.ids)
        is_text = any(map(str.isalpha, "".join(texts)))
        if len(texts) > max(1, n_bags / 2):  # small regions, or each bag's own name or figure
            is_region = is_text and in_a_bag > 1 and len(np.unique(bags[agrees])) == n_bags
        elif is_text or len(texts) == 1 or in_a_bag <= MANY_IN_A_BAG:
            is_region = agrees.any() or in_a_bag == 1
        else:
            is_region = False
        is_renamed = people.find(name) is None
        if not (is_region and differs.any()) or (is_renamed and not agrees.any()):
            continue
        row = int(differs.argmax())
        line = int((lines.units == bags[row]).argmax())
        key = replace(roles, shares_bag=roles.shares_bag or (roles.bag if is_renamed else ()))
        message = (
            f"{people.place(ours.lines[row])}: {lines.unit(line)} has {quoted(ours.text(row))} in "
            f"column {quoted(ours.name)}, but {quoted(texts[theirs.codes[line]])} in "
            f"{lines.table.title}. The files disagree on {counted(int(differs.sum()), 'row')}. If "
            "different bags have the same name, use a key of "
            f"{'two' if len(roles.bag) == 1 else 'more'} columns: "
            f"{wider_key(key, [ours.name], [name])}."
        )
        if len(texts) == 1 and is_text and agrees.any() and ours.name in features:
            raise InputError(f"{message} If not, add {flag('ignore', ours.name)}.")
        warn(message)


def _similarly_named(table: Table, name: str) -> int | None:
    """Find the column with this name, ignoring a suffix such as the "name" in county_name."""
    if (place := table.find(name)) is not None:
        return place
    stem, *others = (AFFIX.sub("", column_key(own)) for own in (name, *table.names))
    return others.index(stem) if stem in others else None


def refuse_lists(table: Table, chunk: Chunk, bag: Sequence[str], features: Sequence[int]) -> None:
    """Refuse a file with one row for each bag and a list of its members' values in each cell."""
    for place in features:
        cells = Cells.of(table, chunk[:ROWS_TO_LOOK_AT], place)
        lists = matching(cells.texts, r"(?s)^\[.*[, ].*\]$")
        if cells.count(lists) > len(cells.codes) / 2:
            keys = Keys.of(table, chunk, [table.named_by("bag", name) for name in bag])
            if len(keys.ids) == len(chunk):
                raise InputError(
                    f"{cells.first(lists)}, a list, and each bag has one row. Give each member of "
                    "a bag a row of its own, as DataFrame.explode does in pandas."
                )


def check_rows_are_people(
    frame: pd.DataFrame, bags: np.ndarray, shares: np.ndarray, totals: np.ndarray | None, path: Path
) -> None:
    """Warn if the rows seem to be whole bags, or cells of a table with a column of counts."""
    bags = combined(bags)
    sizes = np.bincount(bags)
    if sizes.max() == 1:
        if totals is not None or (shares % 1 > 0).any():
            warn(
                f"Every bag has one row in {path}, and a row is read as one person, so the model "
                "compares bags and says nothing about the people in them. To estimate the rates "
                "of demographic groups from one row for each bag, use `bagwise table`. Name the "
                "columns of the groups' counts or shares with --group, and those of the outcomes "
                "with --outcome."
            )
        return
    for name, values in frame.select_dtypes("number").items():
        if not (values >= 0).all():
            continue
        sums = np.bincount(bags, values)[bags]
        adds_up = totals is not None and np.isclose(sums, totals, rtol=0.05).mean() > 0.9
        is_cells = not (values % 1).any() and _are_cells(frame, name, bags)
        if adds_up or (is_cells and values.nunique() > sizes.max()):
            sign = "adds up to each bag's total" if adds_up else "may say how many are in each row"
            message = (
                f"{path}: column {quoted(name)} {sign}, but each row is read as one person. If a "
                f"row stands for that many people, add {flag('weight', name)}."
            )
            if adds_up and is_cells:
                raise InputError(f"{message} If not, add {flag('ignore', name)}.")
            warn(message)
            return


def _are_cells(frame: pd.DataFrame, but: str, bags: np.ndarray) -> bool:
    """Whether the other columns give the same few combinations in every bag, once each."""
    if not 1 < frame.shape[1] <= MOST_CELL_COLUMNS or bags.max() < 2:
        return False
    some = bags < BAGS_TO_LOOK_AT
    bags = bags[some]
    columns = [pd.factorize(frame[name][some])[0] + 1 for name in frame if name != but]
    columns = [codes for codes in columns if n_combined(bags, codes) > bags.max() + 1]
    is_once = bool(columns) and n_combined(bags, *columns) == len(bags)
    return is_once and n_combined(*columns) <= 2 * len(bags) / (bags.max() + 1)


def warn_of_copies(frame: pd.DataFrame, shares: np.ndarray) -> None:
    """Warn of a feature that is a copy of the share.

    It would predict every bag perfectly, and say nothing about individuals.
    """
    has_total = ~np.isnan(shares).reshape(len(shares), -1).any(axis=1)
    for name, values in frame.select_dtypes("number").items():
        known = values.notna().to_numpy() & has_total
        if known.sum() < 3:
            continue
        with np.errstate(all="ignore"):
            correlations = np.corrcoef(values[known], shares[known].T)[0, 1:]
        if (np.abs(correlations) > COPY).any():
            warn(f"Column {quoted(name)} repeats the bag's share. Leave it out with --ignore.")

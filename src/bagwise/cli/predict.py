"""`bagwise predict`, a piece of the file at a time."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bagwise.cli.messages import progress, say
from bagwise.cli.options import Reading, check_outputs, check_table_names
from bagwise.cli.people import Applied
from bagwise.io.bags import join
from bagwise.io.errors import InputError, counted, listed, quoted, warn
from bagwise.io.files import Files
from bagwise.io.names import column_key
from bagwise.io.table import Piece, Table
from bagwise.io.totals.keys import Keys
from bagwise.io.values.reader import Reader
from bagwise.io.writer import Columns, write_table
from bagwise.methods.count_likelihood import variance_components_of
from bagwise.methods.multiple_instance import pooled
from bagwise.objectives.counts import Counts, as_contrasts, probabilities

NUMBERS_AT_ONCE = 2**22  # of encoded features


def run(
    model: Path, rows: Path, shares: Path | None, keep: Sequence[str], reading: Reading, out: Path
) -> None:
    check_outputs({"--out": out}, model, rows, shares)
    check_table_names({"--out": out})
    applied = Applied(model, rows, shares, reading, keep)
    table, outcomes, bag = applied.table, applied.outcomes, applied.roles.bag
    listing = applied.listing("--shares") if shares else None
    has_proba = hasattr(applied.model, "predict_proba")
    pools = (
        hasattr(applied.model, "predict_bags") and bool(bag) and None not in map(table.find, bag)
    )
    kept = list(dict.fromkeys(table.named_by("keep", name) for name in keep))
    stems = ["probability" if has_proba else "score"]
    if shares:
        stems.append("probability_given_share")
    ends = [f"_{name}" for name in outcomes] or [""]
    own = [stem + end for stem in stems for end in ends]
    if pools:
        own.append("bag_score")
    names = [table.names[column] for column in kept]
    if clashes := sorted(set(names) & set(own)):
        raise InputError(f"--keep {quoted(clashes[0])} has the name of a result. Rename it.")
    n_rows = 0
    receipt: list[str] = []

    def results(pieces: Iterator[tuple[Piece, list[np.ndarray]]]) -> Iterator[Columns]:
        nonlocal n_rows
        for piece, (scores, *more) in pieces:
            n_rows += len(piece)
            typed = [piece.columns[column].to_pylist() for column in kept]
            values = [probabilities(scores) if has_proba else scores[:, None], *more]
            yield [*typed, *(column for part in values for column in part.T[-len(ends) :])]

    with progress("Predicting"):
        if listing:
            columns, receipt = _given_shares(applied, listing)
            pieces = _along(table, columns)
        elif pools:
            pieces = _along(table, _bag_scores(applied))
        else:
            pieces = ((piece, [scores]) for piece, scores in _scored(applied))
        write_table(out, names + own, results(pieces))
    say("\n".join([*receipt, f"Wrote {counted(n_rows, 'row')} to {out}."]), out)


def _scored(applied: Applied) -> Iterator[tuple[Piece, np.ndarray]]:
    step = max(1, NUMBERS_AT_ONCE // max(1, applied.estimator.encoder_.width))
    for piece, frame in applied.frames():
        parts = (frame.iloc[at : at + step] for at in range(0, len(frame), step))
        yield piece, np.concatenate([applied.model.decision_function(part) for part in parts])


def _all_scored(applied: Applied, names: Collection[str]) -> tuple[np.ndarray, Table]:
    """Every row's score, and a table in memory of only the columns with these names."""
    table, keys = applied.table, set(map(column_key, names))
    places = [at for at, name in enumerate(table.names) if name and column_key(name) in keys]
    scores, pieces = [], []
    for piece, own in _scored(applied):
        scores.append(own)
        pieces.append(Piece([piece.columns[at] for at in places], piece.lines))
    return np.concatenate(scores), replace(
        table,
        names=[table.names[at] for at in places],
        read=lambda: iter(pieces),
        typed={new for new, old in enumerate(places) if old in table.typed},
    )


def _along(table: Table, columns: Sequence[np.ndarray]) -> Iterator[tuple[Piece, list[np.ndarray]]]:
    """Read the file again, beside results that took all of it to find."""
    start = 0
    for piece in table.pieces():
        yield piece, [column[start : start + len(piece)] for column in columns]
        start += len(piece)


def _given_shares(applied: Applied, listing: Table) -> tuple[list[np.ndarray], list[str]]:
    """Each row's score, and its probabilities given what is known of its bag; and the receipt."""
    roles, is_own = applied.roles, listing.title == applied.table.title
    scores, table = _all_scored(applied, [*roles.row_names, *(() if is_own else listing.names)])
    reader = Reader(table, applied.reader.given, applied.reader.usual)
    if roles.survey_weight:
        raise InputError(
            f"{table.title} has respondents, who are no part of a bag's total. With --shares, give "
            "a file of the population alone."
        )
    files = Files(reader, listing, roles, applied.reading.share_scale, outcomes=applied.outcomes)
    joined = join(files, table.whole())
    applied.check_scale(joined)
    joined.warn_of_gaps("They get no probability_given_share.")
    sampled = (joined.known.totals >= joined.people + 1) & ~joined.known.lacking
    if sampled.any():
        names = joined.keys.listed(sampled)
        warn(f"Bag {names}: the rows are fewer than the total, so no probability_given_share.")
    whole = joined.kept & ~sampled[joined.keys.codes]
    given = np.full((len(scores), len(applied.estimator.classes_)), np.nan)
    if whole.any():
        counts = Counts(replace(joined.observations(whole), totals=None))
        given[whole] = counts.posteriors(
            as_contrasts(scores[whole]), variance_components_of(applied.estimator)
        )
    return [scores, given], joined.receipt


def _bag_scores(applied: Applied) -> list[np.ndarray]:
    """Each row's score, and that of its bag."""
    bag = applied.roles.bag
    scores, table = _all_scored(applied, bag)
    keys = Keys.of(table, table.whole(), [table.require(name, "") for name in bag])
    by_bag = pooled(applied.estimator, scores, keys.codes)
    if keys.blank.any():
        by_bag[keys.blank] = np.nan
        warn(f"{table.title}: rows with no {listed(bag)} get no bag_score.")
    return [scores, by_bag[keys.codes, None]]

"""`bagwise predict`, which reads and writes one chunk of rows at a time."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bagwise.cli.messages import progress, say
from bagwise.cli.options import Reading, check_outputs, check_table_names
from bagwise.cli.people import AppliedModel
from bagwise.io.bags import join
from bagwise.io.errors import InputError, counted, listed, quoted, warn
from bagwise.io.files import Files
from bagwise.io.names import column_key
from bagwise.io.table import Chunk, Table
from bagwise.io.totals.keys import Keys
from bagwise.io.values.reader import Reader
from bagwise.io.writer import Columns, write_table
from bagwise.methods.count_likelihood import variance_components_of
from bagwise.methods.multiple_instance import pooled
from bagwise.objectives.counts import Counts, as_contrasts, probabilities

NUMBERS_AT_ONCE = 2**22  # the number of encoded feature values in memory at once


def run(
    model: Path, rows: Path, shares: Path | None, keep: Sequence[str], reading: Reading, out: Path
) -> None:
    check_outputs({"--out": out}, model, rows, shares)
    check_table_names({"--out": out})
    applied = AppliedModel(model, rows, shares, reading, keep)
    table, outcomes, bag = applied.table, applied.outcomes, applied.roles.bag
    shares_table = applied.shares_table("--shares") if shares else None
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
        raise InputError(
            f"--keep {quoted(clashes[0])} has the name of a result column. Rename it in ROWS."
        )
    n_rows = 0
    input_summary: list[str] = []

    def results(chunks: Iterator[tuple[Chunk, list[np.ndarray]]]) -> Iterator[Columns]:
        nonlocal n_rows
        for chunk, (scores, *more) in chunks:
            n_rows += len(chunk)
            typed = [chunk.columns[column].to_pylist() for column in kept]
            values = [probabilities(scores) if has_proba else scores[:, None], *more]
            yield [*typed, *(column for part in values for column in part.T[-len(ends) :])]

    with progress("Predicting"):
        if shares_table:
            columns, input_summary = _given_shares(applied, shares_table)
            chunks = _with_results(table, columns)
        elif pools:
            chunks = _with_results(table, _bag_scores(applied))
        else:
            chunks = ((chunk, [scores]) for chunk, scores in _scored(applied))
        write_table(out, names + own, results(chunks))
    say("\n".join([*input_summary, f"Wrote {counted(n_rows, 'row')} to {out}."]), out)


def _scored(applied: AppliedModel) -> Iterator[tuple[Chunk, np.ndarray]]:
    step = max(1, NUMBERS_AT_ONCE // max(1, applied.estimator.encoder_.width))
    for chunk, frame in applied.frames():
        parts = (frame.iloc[at : at + step] for at in range(0, len(frame), step))
        yield chunk, np.concatenate([applied.model.decision_function(part) for part in parts])


def _all_scored(applied: AppliedModel, names: Collection[str]) -> tuple[np.ndarray, Table]:
    """Return every row's score, and an in-memory table of the columns with these names."""
    table, keys = applied.table, set(map(column_key, names))
    places = [at for at, name in enumerate(table.names) if name and column_key(name) in keys]
    scores, chunks = [], []
    for chunk, own in _scored(applied):
        scores.append(own)
        chunks.append(Chunk([chunk.columns[at] for at in places], chunk.lines))
    return np.concatenate(scores), replace(
        table,
        names=[table.names[at] for at in places],
        read=lambda: iter(chunks),
        typed={new for new, old in enumerate(places) if old in table.typed},
    )


def _with_results(
    table: Table, columns: Sequence[np.ndarray]
) -> Iterator[tuple[Chunk, list[np.ndarray]]]:
    """Read the file again, and pair each chunk with its slice of results for the whole file."""
    start = 0
    for chunk in table.chunks():
        yield chunk, [column[start : start + len(chunk)] for column in columns]
        start += len(chunk)


def _given_shares(applied: AppliedModel, shares_table: Table) -> tuple[list[np.ndarray], list[str]]:
    """Return each row's score and probabilities given its bag's total, and the input summary."""
    roles, is_own = applied.roles, shares_table.title == applied.table.title
    scores, table = _all_scored(
        applied, [*roles.row_names, *(() if is_own else shares_table.names)]
    )
    reader = Reader(table, applied.reader.given, applied.reader.usual)
    if roles.survey_weight:
        raise InputError(
            f"{table.title} has respondents, who are not part of a bag's total. With --shares, "
            "give a file that has only the population."
        )
    files = Files(
        reader, shares_table, roles, applied.reading.share_scale, outcomes=applied.outcomes
    )
    joined = join(files, table.whole())
    applied.check_scale(joined)
    joined.warn_of_gaps("They get no probability_given_share.")
    sampled = (joined.known.totals >= joined.people + 1) & ~joined.known.lacking
    if sampled.any():
        names = joined.keys.listed(sampled)
        warn(f"Bags with fewer rows than their total get no probability_given_share: {names}.")
    whole = joined.kept & ~sampled[joined.keys.codes]
    given = np.full((len(scores), len(applied.estimator.classes_)), np.nan)
    if whole.any():
        counts = Counts(replace(joined.observations(whole), totals=None))
        given[whole] = counts.posteriors(
            as_contrasts(scores[whole]), variance_components_of(applied.estimator)
        )
    return [scores, given], joined.input_summary


def _bag_scores(applied: AppliedModel) -> list[np.ndarray]:
    """Return each row's score and the score of its bag."""
    bag = applied.roles.bag
    scores, table = _all_scored(applied, bag)
    keys = Keys.of(table, table.whole(), [table.require(name, "") for name in bag])
    by_bag = pooled(applied.estimator, scores, keys.codes)
    if keys.blank.any():
        by_bag[keys.blank] = np.nan
        warn(f"{table.title}: rows with no {listed(bag)} get no bag_score.")
    return [scores, by_bag[keys.codes, None]]

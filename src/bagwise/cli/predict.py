"""`bagwise predict`, a piece of the file at a time."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from bagwise.bags import Observations
from bagwise.cli.messages import progress
from bagwise.cli.options import check_outputs
from bagwise.cli.summary import estimator_of
from bagwise.io.cells import Cells
from bagwise.io.errors import InputError, counted, listed, quoted, warn
from bagwise.io.features import ModelInput
from bagwise.io.formats import open_table
from bagwise.io.model_file import read_model
from bagwise.io.reader import Conventions, Reader
from bagwise.io.shares import Roles, look_up, warn_of_gaps
from bagwise.io.table import Piece
from bagwise.io.writer import Columns, write_table
from bagwise.methods.multiple_instance import pooled
from bagwise.objectives.counts import Counts

NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".parquet", ".gz", ".zip", ".json")
NUMBERS_AT_ONCE = 2**22  # of encoded features


def run(
    model_path: Path,
    rows: Path,
    shares: Path | None,
    keep: Sequence[str],
    given: Conventions,
    scale: int | None,
    out: Path,
) -> None:
    check_outputs({"--out": out}, model_path, rows, shares)
    if out.suffix.lower() in NOT_WRITTEN:
        raise ValueError(f"--out {out}: predictions are written as .csv or .tsv. Name it so.")
    model, record = read_model(model_path)
    scorer = _Scorer(model, model_path, record, rows, keep, given)
    table, has_proba = scorer.table, hasattr(model, "predict_proba")
    kept = list(dict.fromkeys(table.require(name, "which --keep names") for name in keep))
    own = ["probability" if has_proba else "score"] + ["probability_given_share"] * bool(shares)
    bag = record.get("roles", {}).get("bag") if hasattr(model, "predict_bags") else None
    pools = bag is not None and table.find(bag) is not None
    own += ["bag_score"] * pools
    names = [table.names[column] for column in kept]
    if clashes := sorted(set(names) & set(own)):
        raise InputError(f"--keep {quoted(clashes[0])} has the name of a result. Rename it.")
    n_rows = 0

    def results(pieces: Iterator[tuple[Piece, list[np.ndarray]]]) -> Iterator[Columns]:
        nonlocal n_rows
        for piece, (scores, *more) in pieces:
            n_rows += len(piece)
            typed = [piece.columns[column].to_pylist() for column in kept]
            yield [*typed, expit(scores) if has_proba else scores, *more]

    with progress("Predicting"):
        if shares:
            if not has_proba or "roles" not in record:
                raise InputError(
                    f"--shares needs a model from `bagwise fit --method count`, and {model_path} "
                    "is not one. Leave the option out."
                )
            pieces = scorer.along(_given_shares(scorer, shares, record, scale))
        elif bag and pools:
            pieces = scorer.along(_bag_scores(scorer, bag))
        else:
            pieces = ((piece, [scores]) for piece, scores in scorer.pieces())
        write_table(out.resolve(), names + own, results(pieces))
    print(f"Wrote {counted(n_rows, 'row')} to {out}.")


class _Scorer:
    """A model, and the file of rows that it scores."""

    def __init__(
        self,
        model: Any,
        model_path: Path,
        record: Mapping[str, Any],
        rows: Path,
        keep: Sequence[str],
        given: Conventions,
    ) -> None:
        encoder = estimator_of(model).encoder_
        if encoder is None:
            raise InputError(
                f"{model_path} was fitted on an array, so it has no column names to match. "
                "Fit it on a DataFrame, or use bagwise.load in Python."
            )
        self.model, self.step = model, max(1, NUMBERS_AT_ONCE // len(encoder.features))
        self.table = open_table(
            rows, [*(column.name for column in encoder.columns), *keep], given.encoding
        )
        self.reader = Reader(self.table, given, Conventions(**record.get("conventions", {})))
        self.input = ModelInput(self.reader, encoder.columns, record.get("ranges", {}))

    def pieces(self) -> Iterator[tuple[Piece, np.ndarray]]:
        for piece in self.table.pieces():
            frame = self.input.frame(piece)
            parts = (frame.iloc[at : at + self.step] for at in range(0, len(frame), self.step))
            yield piece, np.concatenate([self.model.decision_function(part) for part in parts])
        self.input.warn_of_surprises()

    def by_bag(self, bag: str) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """All the rows' scores and bag numbers, and the bags' ids."""
        column = self.table.require(bag, "which names the bags")
        numbers: dict[str, int] = {}
        scores, index = [], []
        for piece, piece_scores in self.pieces():
            cells = Cells.of(self.table, piece, column)
            own = [numbers.setdefault(name, len(numbers)) for name in cells.texts.to_pylist()]
            scores.append(piece_scores)
            index.append(np.array(own)[cells.codes])
        return np.concatenate(scores), np.concatenate(index), list(numbers)

    def along(self, columns: Sequence[np.ndarray]) -> Iterator[tuple[Piece, list[np.ndarray]]]:
        """Read the file again, beside results that took all of it to find."""
        start = 0
        for piece in self.table.pieces():
            yield piece, [column[start : start + len(piece)] for column in columns]
            start += len(piece)


def _given_shares(
    scorer: _Scorer, path: Path, record: Mapping[str, Any], scale: int | None
) -> list[np.ndarray]:
    """Each row's score, and its probability given its bag's share."""
    roles = Roles(**record["roles"])
    listing = open_table(path, roles.names, scorer.reader.given.encoding)
    roles.places(listing, "Use the names that the model was fitted with.")
    scores, index, ids = scorer.by_bag(roles.bag)
    sizes = np.bincount(index)
    reader = Reader(listing, scorer.reader.given, scorer.reader.usual)
    known = look_up(ids, sizes, reader, listing.whole(), roles, scale)
    warn_of_gaps(ids, sizes, known, listing, "They get no probability_given_share.")
    if known.scale == 1 and record["scale"] == 100 and not scale:
        raise InputError(
            f"No share in {path} is above 1, but the model was fitted on shares out of 100. "
            "Say which these are: --scale 100 or --scale 1."
        )
    if known.scale == 100 and not scale:
        warn(f"The shares in {path} are read on a scale of 0 to 100.")
    sampled = known.totals >= sizes + 1
    if sampled.any():
        names = listed([ids[bag] for bag in np.flatnonzero(sampled)])
        warn(f"Bag {names}: the rows are fewer than the total, so no probability_given_share.")
    whole = (~np.isnan(known.shares) & ~sampled)[index]
    given = np.full(len(scores), np.nan)
    if whole.any():
        bags = Observations.from_rows(known.shares[index[whole]], index[whole])
        given[whole] = Counts(bags).posteriors(scores[whole])[:, 1]
    return [scores, given]


def _bag_scores(scorer: _Scorer, bag: str) -> list[np.ndarray]:
    """Each row's score, and that of its bag."""
    scores, index, ids = scorer.by_bag(bag)
    by_bag = pooled(estimator_of(scorer.model), scores, index)
    if "" in ids:
        by_bag[ids.index("")] = np.nan
        warn(f"{scorer.table.title}: rows with no {quoted(bag)} get no bag_score.")
    return [scores, by_bag[index]]

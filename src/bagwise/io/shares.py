"""Joining the rows with what is known of each bag."""

from dataclasses import astuple, dataclass

import numpy as np

from bagwise.bags import SHARE_TOLERANCE
from bagwise.io.cells import MISSING, Cells
from bagwise.io.errors import InputError, counted, listed, quoted, warn
from bagwise.io.names import lookalikes, match
from bagwise.io.numerals import Numerals
from bagwise.io.reader import Reader
from bagwise.io.table import Piece, Table

CURE = "Correct the cell, or empty it to leave the bag out."
POSITIVE = ("yes", "y", "t", "positive", "pos")  # beside 1 and true, which are numbers
NEGATIVE = ("no", "n", "f", "negative", "neg")


@dataclass(frozen=True)
class Roles:
    """The names of the columns that describe bags. Each field is also an option."""

    bag: str
    share: str | None = None
    count: str | None = None
    total: str | None = None
    label: str | None = None

    @property
    def names(self) -> list[str]:
        return [name for name in astuple(self) if name is not None]

    def places(self, table: Table, cure: str = "") -> dict[str, int]:
        places = {
            role: table.require(name, f"which --{role} names", "" if role == "bag" else cure)
            for role, name in vars(self).items()
            if name is not None
        }
        if len(set(places.values())) < len(places):
            options = " and ".join(f"--{role}" for role in places)
            raise InputError(f"{options} must name different columns of {table.title}.")
        return places


@dataclass(frozen=True)
class Known:
    """What is known of each bag that has rows."""

    shares: np.ndarray  # NaN where there is none; for labels, 0 or 1
    totals: np.ndarray  # the size of the whole group, of which the rows may be a sample
    scale: int | None  # 1 or 100, for a column of shares
    unused: list[str]  # the bags that are listed, but have no rows


def look_up(
    ids: list[str],
    sizes: np.ndarray,
    reader: Reader,
    piece: Piece,
    roles: Roles,
    scale: int | None,
) -> Known:
    """Find the bags with these ids and numbers of rows in a table, which may repeat them."""
    table, places = reader.table, roles.places(reader.table)
    theirs = Cells.of(table, piece, places["bag"])
    their_ids = theirs.texts.to_pylist()
    matches = match(their_ids, ids)
    matches[theirs.among(("",))] = -1
    bags = matches[theirs.codes]
    if (bags < 0).all():
        raise InputError(
            f"No bag of the rows is in {table.title}. The rows have {listed(ids, 3)}, and its "
            f"column {quoted(theirs.name)} has {listed(their_ids, 3)}. Use the same ids in both."
        )
    listing = _Listing(reader, piece.where(bags >= 0), bags[bags >= 0], ids)
    totals = listing.amounts(places["total"]) if "total" in places else sizes.astype(float)
    if "share" in places:
        shares, scale = listing.shares(places["share"], scale)
    elif "label" in places:
        shares, scale = listing.labels(places["label"]), None
    else:
        counts, scale = listing.amounts(places["count"]), None
        if (over := counts > totals * (1 + SHARE_TOLERANCE)).any():
            bag = int(over.argmax())
            limit, cure = f"its total of {totals[bag]:.10g}", "Correct one of them."
            if "total" not in places:
                limit = f"its {counted(sizes[bag], 'row')}"
                cure = "If the rows are a sample of the group, give the group's size with --total."
            raise InputError(
                f"{listing.about(bag)} has a count of {counts[bag]:.10g}, above {limit}. {cure}"
            )
        lines = np.bincount(listing.bags, minlength=len(ids))
        if (twice := (lines > 1) & (lines != sizes)).any():
            warn(f"{listing.about(int(twice.argmax()))} is listed again. Its count is taken once.")
        shares = counts / np.where(totals > 0, totals, np.nan)
    shares = np.where(totals > 0, shares.clip(0, 1), np.nan)
    if (small := (totals <= sizes - 1) & ~np.isnan(shares)).any():
        warn(
            f"{table.title}: the total is below the number of rows for bag "
            f"{listed(_chosen(ids, small))}. Its share is taken to hold for all the rows."
        )
    return Known(shares, np.fmax(totals, sizes), scale, _chosen(their_ids, matches < 0))


def warn_of_gaps(
    ids: list[str], sizes: np.ndarray, known: Known, table: Table, consequence: str
) -> None:
    lacking = np.isnan(known.shares)
    if lacking.any():
        warn(f"{_describe_lack(ids, sizes, lacking, table)}. {consequence}")
    if known.unused:
        warn(f"{table.title}: left out, having no rows: bag {listed(known.unused)}.")
    if alike := lookalikes(ids):
        warn(f"The rows have the ids {listed(alike)}, which count as different bags.")


def require_most(ids: list[str], sizes: np.ndarray, known: Known, table: Table) -> None:
    """Refuse a join that loses most of either side, since the ids then mean different things."""
    lacking = np.isnan(known.shares)
    if sizes[lacking].sum() > sizes.sum() / 2:
        unused = f" It has {listed(known.unused, 3)} instead." if known.unused else ""
        raise InputError(
            f"{_describe_lack(ids, sizes, lacking, table)}, which is most of them.{unused} "
            "Give every row its bag, with the same ids in both files, or remove those rows."
        )
    if len(known.unused) > len(ids):
        raise InputError(
            f"Most bags in {table.title} have no rows: {listed(known.unused)}. "
            "Use the same ids in both files, or remove those bags."
        )


def _describe_lack(ids: list[str], sizes: np.ndarray, lacking: np.ndarray, table: Table) -> str:
    names = [name or "(no id)" for name in _chosen(ids, lacking)]
    return (
        f"{table.title} has no value, or a total of 0, for bag {listed(names)}: "
        f"{counted(sizes[lacking].sum(), 'row')} of {sizes.sum():,}"
    )


def _chosen(ids: list[str], mask: np.ndarray) -> list[str]:
    return [ids[at] for at in np.flatnonzero(mask)]


@dataclass(frozen=True)
class _Listing:
    """The lines of a table that speak of bags with rows."""

    reader: Reader
    piece: Piece
    bags: np.ndarray  # of each line
    ids: list[str]

    def about(self, bag: int) -> str:
        line = self.piece.lines[(self.bags == bag).argmax()]
        return f"{self.reader.table.place(line)}: bag {quoted(self.ids[bag])}"

    def amounts(self, column: int) -> np.ndarray:
        cells, values, percent = self._read(column)
        if percent.any():
            raise InputError(f"{cells.first(percent)}, which is no count. Name it with --share.")
        self._refuse(cells, values < 0, f"which is below 0. {CURE}")
        return self._by_bag(cells, values)

    def shares(self, column: int, scale: int | None) -> tuple[np.ndarray, int]:
        cells, values, percent = self._read(column)
        self._refuse(cells, values < 0, f"a share below 0. {CURE}")
        too_large = "a share above 100%. Correct it, or name a column of counts with --count."
        self._refuse(cells, values > 100 * (1 + SHARE_TOLERANCE), too_large)
        scale = scale or self._scale(cells, values, percent)
        shares = values / np.where(percent, 100, scale)
        self._refuse(cells, shares > 1 + SHARE_TOLERANCE, too_large)
        return self._by_bag(cells, shares), scale

    def labels(self, column: int) -> np.ndarray:
        cells = Cells.of(self.reader.table, self.piece, column)
        numerals = Numerals.of(cells)
        values = numerals.values("," if numerals.votes[","].any() else ".")
        positive = (values == 1) | cells.among(POSITIVE)
        negative = (values == 0) | (values == -1) | cells.among(NEGATIVE)
        if (values == 0).any():  # beside 0, −1 is more likely a code for "unknown"
            negative &= values != -1
        self._refuse(
            cells,
            ~(positive | negative | cells.among(MISSING)),
            "which is no label. Write 1 and 0, true and false, or yes and no; or use --share.",
        )
        return self._by_bag(cells, np.select([positive, negative], [1.0, 0.0], np.nan))

    def _scale(self, cells: Cells, values: np.ndarray, percent: np.ndarray) -> int:
        cure = "Correct it, or give the scale of the column: --scale 1 or --scale 100."
        unmarked, above = ~percent & (values > 0), values > 1 + SHARE_TOLERANCE
        if percent.any():
            self._refuse(cells, unmarked, f"but other shares have a % sign. {cure}")
            return 100
        if self._n_bags(cells, above) > self._n_bags(cells, unmarked) / 2:
            return 100
        self._refuse(cells, above, f"a share above 1, while most are not. {cure}")
        if any(word in cells.name.casefold() for word in ("%", "percent", "pct")):
            warn(f"{cells.title} is nowhere above 1, so 0.5 is read as half. Or use --scale 100.")
        return 1

    def _n_bags(self, cells: Cells, chosen: np.ndarray) -> int:
        return len(np.unique(self.bags[chosen[cells.codes]]))

    def _read(self, column: int) -> tuple[Cells, np.ndarray, np.ndarray]:
        cells = Cells.of(self.reader.table, self.piece, column)
        cells.no_value[cells.among(("0/0",))] = True
        numerals = Numerals.of(cells)
        self._refuse(cells, ~numerals.valid & ~cells.no_value, f"which is not a number. {CURE}")
        return cells, self.reader.numbers(cells, numerals, CURE), numerals.percent

    def _refuse(self, cells: Cells, wrong: np.ndarray, why: str) -> None:
        if wrong.any():
            bag = self.ids[self.bags[wrong[cells.codes].argmax()]]
            raise InputError(f"{cells.first(wrong)} for bag {quoted(bag)}, {why}")

    def _by_bag(self, cells: Cells, values: np.ndarray) -> np.ndarray:
        """Each bag's one value. A bag may leave it empty on all of its lines but one."""
        rows = np.flatnonzero(~np.isnan(values)[cells.codes])
        bags, firsts = np.unique(self.bags[rows], return_index=True)
        first_rows = np.zeros(len(self.ids), dtype=int)
        first_rows[bags] = rows[firsts]
        result = np.full(len(self.ids), np.nan)
        result[bags] = values[cells.codes[rows[firsts]]]
        differs = np.abs(values[cells.codes] - result[self.bags]) > SHARE_TOLERANCE
        if differs.any():
            row = int(differs.argmax())
            bag = self.bags[row]
            here, there = (cells.texts[cells.codes[at]].as_py() for at in (row, first_rows[bag]))
            raise InputError(
                f"{self.reader.table.place(cells.lines[row])}: bag {quoted(self.ids[bag])} has two "
                f"different values in column {quoted(cells.name)}: {quoted(here)} here, and "
                f"{quoted(there)} on line {cells.lines[first_rows[bag]]}. Give each bag one."
            )
        return result

"""The rows joined with the shares."""

import warnings

import numpy as np
import pytest

from bagwise.io.errors import InputError, InputWarning
from bagwise.io.names import match
from bagwise.io.roles import Roles
from bagwise.io.training import read_training

SHARE, COUNT = Roles("bag", share="share"), Roles("bag", count="yes")
TOTAL = Roles("bag", count="yes", total="all")
LABEL = Roles("bag", label="any")
SIZES = [4, 2, 1]

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def join(tmp_path):
    def join(listing, roles=SHARE, ids="123", **options):
        rows = "".join(f"{bag},{at}\n" for at, bag in enumerate(np.repeat(list(ids), SIZES)))
        (tmp_path / "rows.csv").write_text("bag,x\n" + rows)
        lines = [";".join(roles.names), *listing.split()]
        (tmp_path / "shares.csv").write_text("\n".join(lines))
        return read_training(tmp_path / "rows.csv", tmp_path / "shares.csv", roles, **options)

    return join


@pytest.mark.parametrize(
    ("listing", "options", "scale"),
    [
        ("1;0.25 2;1 3;0", {}, 1),
        ("3;0 1;0,25 2;1,0", {}, 1),
        ("1;25% 2;100% 3;0", {}, 100),
        ("1;25 2;100 3;0", {}, 100),
        ("1;25% 2;1 3;0", {"scale": 1}, 1),
        ("1;0.25 2;1 3;0 1;0.250", {}, 1),
        ("7;0.25 20.0;1 300;0", {"ids": ["007", "20", "3e2"]}, 1),
        ("north;0.25 NA;1 SÜD;0", {"ids": ["North", "NA", "Süd"]}, 1),
        ("7;1 007;0.25 07;0", {"ids": ["007", "7", "07"], "warning": "different bags"}, 1),
        ("0500000US01001;0.25 860Z200US02136;1 3;0", {"ids": ["1001", "ZCTA5 02136", "3"]}, 1),
        ("1.000;0.25 1.001;1 1;0", {"ids": ["1000", "1001", "1"]}, 1),
        ("1;1 2;2 3;0", {"roles": COUNT}, None),
        ("1;1;4 2;2,5;2,5 3;0;1", {"roles": TOTAL}, None),
    ],
)
def test_shares_in_every_spelling(join, listing, options, scale):
    if warning := options.pop("warning", None):
        with pytest.warns(InputWarning, match=warning):
            data = join(listing, **options)
    else:
        data = join(listing, **options)
    assert data.shares.tolist() == [0.25] * 4 + [1] * 2 + [0]
    assert data.bags.tolist() == [0] * 4 + [1] * 2 + [2]
    assert (data.scale, list(data.frame)) == (scale, ["x"])


@pytest.mark.parametrize("words", ["1 0", "+1 -1", "1.0 0.0", "1,0 0,0", "TRUE false", "Yes no"])
def test_labels_in_every_spelling(join, words):
    yes, no = words.split()
    assert join(f"1;{no} 2;{yes} 3;{no}", LABEL).shares.tolist() == [0, 0, 0, 0, 1, 1, 0]


def test_fractional_counts_and_sampled_bags(join):
    assert join("1;1.5 2;0.5 3;1", COUNT).shares[[0, 4]].tolist() == [0.375, 0.25]
    assert join("1;1;4 2;1;2 3;1;1", TOTAL).totals is None
    data = join("1;10;40 2;1;2 3;3;7.5", TOTAL)
    assert data.shares[[0, 4, 6]].tolist() == [0.25, 0.5, 0.4]
    assert data.totals[[0, 4, 6]].tolist() == [40, 2, 7.5]


@pytest.mark.parametrize(
    ("listing", "roles", "message", "n_rows"),
    [
        ("1;1;4 2;0;0 3;1;1", TOTAL, "total of 0, for bag '2': 2 rows", 5),
        ("1;0.2 2; 3;1", SHARE, "for bag '2'", 5),
        ("1;0.2 2;0/0 3;1", SHARE, "for bag '2'", 5),
        ("1;0.2 2;#DIV/0! 3;1", SHARE, "for bag '2'", 5),
        ("1;0.2 2;0.4", SHARE, "for bag '3': 1 row", 6),
        ("1;0.2 2;0.4 3;1 4;0 5;0 6;0 7;0", SHARE, "no rows.*'4'.*Every row has", 7),
        ("1;1 2;1 3;1 Total;3", COUNT, "Total", 7),
        ("Total;170 1;0.2 2;0.5 3;1", SHARE, "no rows.*'Total'", 7),
        ("1;1 2;1 3;1 1;1", COUNT, "bag '1' is listed again", 7),
        ("1;1;2 2;1;2 3;1;1", TOTAL, "total is below the number of rows for bag '1'", 7),
    ],
)
def test_what_is_left_out_is_named(join, listing, roles, message, n_rows):
    with pytest.warns(InputWarning, match=message):
        data = join(listing, roles)
    assert (len(data.frame), data.rows_left_out) == (n_rows, 7 - n_rows)


@pytest.mark.parametrize(
    ("listing", "roles", "message"),
    [
        ("1;0.2 2;0.4 3;1.3", SHARE, "line 4.*'1.3' for bag '3'.*--scale"),
        ("1;20% 2;0.4 3;1%", SHARE, "'0.4' for bag '2'.*--scale"),
        ("1;0.2 2;-0.1 3;1", SHARE, "for bag '2', a share below 0"),
        ("1;20 2;101 3;10", SHARE, "for bag '2', a share above 100%"),
        ("1;20% 2;101% 3;10%", SHARE, "for bag '2', a share above 100%"),
        ("1;1 2;1x 3;1", COUNT, "line 3.*'1x', which is not a number"),
        ("1;1 2;50% 3;1", COUNT, "not a count.*--share"),
        ("1;1 2;3 3;1", COUNT, "bag '2' has a count of 3, above its 2 rows.*--total"),
        ("1;1;4 2;6;5 3;1;1", TOTAL, "bag '2' has a count of 6, above its total of 5"),
        ("1;1;4 2;1;-5 3;1;1", TOTAL, "for bag '2', which is below 0"),
        ("1;0.2 2;0.4 3;1 2;0.5", SHARE, "line 5: bag '2' has two different.*on line 3"),
        ("2;0.2 3;0.4", SHARE, "bag '1': 4 rows of 7, which is most"),
        ("1;1 2;2 3;1", LABEL, "'2' for bag '2', which is not a label"),
        ("1;1 2;0,1 3;0", LABEL, "'0,1' for bag '2', which is not a label"),
        ("1;1 2;-1 3;0", LABEL, "'-1' for bag '2', which is not a label"),
        ("1;1 2;0 3;1 2;yes", LABEL, "bag '2' has two different"),
        ("1;1 2;1 3;1", LABEL, "every bag is positive"),
        ("a;0.2 b;0.4", SHARE, "No bag of the rows"),
        ("1;0.5 2;0.5 3;0.5", SHARE, "All shares are equal.*nothing can be learnt"),
        ("1;0.5", SHARE, "Nothing can be learnt from one bag"),
    ],
)
def test_a_wrong_listing_is_refused(join, listing, roles, message):
    with warnings.catch_warnings(action="ignore"), pytest.raises(InputError, match=message):
        join(listing, roles)


@pytest.mark.parametrize(
    ("roles", "texts", "ends"),
    [
        (TOTAL, ["<5", "<=4", "≤4", "0-4", "[0-4]", "<5*", "LT5"], (0, 0.04)),
        (TOTAL, [">94", "95+", "95–100"], (0.95, 1)),
        (SHARE, ["<5", "<5%", "LE5", "(0-5%)"], (0, 0.05)),
        (SHARE, [">95%", "GE95", "95to100"], (0.95, 1)),
    ],
)
def test_bounds_in_every_spelling(join, roles, texts, ends):
    for text in texts:
        data = join(
            f"1;{text};100 2;50;100 3;20;100".replace(";100", ";100" * (roles == TOTAL)), roles
        )
        assert (data.shares[0], data.arguments["y_upper"][0]) == ends


@pytest.mark.parametrize("separator", [",", "\t"])
def test_the_comma_in_a_count_parts_thousands(tmp_path, separator):
    (tmp_path / "rows.csv").write_text("bag,x\n1,1\n1,2\n2,3\n2,4\n")
    text = 'bag;yes;all\n1;1111;"4,444"\n2;1234;"2,468"\n'.replace(";", separator)
    (tmp_path / "shares.csv").write_text(text)
    with pytest.warns(InputWarning, match="'4,444', read as in a file with a decimal point"):
        data = read_training(tmp_path / "rows.csv", tmp_path / "shares.csv", TOTAL)
    assert data.shares.tolist() == [0.25, 0.25, 0.5, 0.5]


def test_the_scale_option_settles_small_percentages(join):
    shares = join("1;0.2 2;0.4 3;1.3", scale=100).shares
    np.testing.assert_allclose(shares[[0, 4, 6]], [0.002, 0.004, 0.013])
    with pytest.raises(InputError, match="bag '3', a share above 100%"):
        join("1;0.2 2;0.4 3;1.3", scale=1)


def test_shares_in_the_rows_are_no_features(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("Bag,x,note,Yes,All\na,1,u,1,2\nb,2,v,3,9\na,3,w,,\n")
    data = read_training(path, None, TOTAL, ["NOTE"])
    assert data.shares.tolist() == [1 / 2, 1 / 3, 1 / 2]
    assert list(data.frame) == ["x"]


def test_a_copy_of_the_share_gets_a_warning(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("bag,x,share,no\na,1,0.2,80%\na,5,0.2,80%\nb,2,0.5,50%\nc,3,0.9,10%\n")
    with pytest.warns(InputWarning, match="'no' repeats the bag's share"):
        read_training(path, None, SHARE)


def test_distinct_ids_are_never_merged():
    assert match(["7"], ["007", "07"]).tolist() == [-1]
    assert match(["7", "7.0"], ["007"]).tolist() == [-1, -1]
    assert match(["1.1", "1.10"], ["1.10"]).tolist() == [-1, 0]
    assert match(["9007199254740993"], ["9007199254740992"]).tolist() == [-1]

"""Each demographic source's reader, on small made-up files in that source's layout."""

import gzip
import io
import re

import pandas as pd
import pytest
import rdata

from studies.datasets import demographic
from studies.datasets.catalogue import CATALOGUE
from studies.datasets.fetch import fetch
from studies.errors import StudyError

ECO = {
    "census.txt.gz": gzip.compress(b"Y X N W1 W2\n0.8 0.25 1000 0.5 0.9\n0.7 0.6 10 0.6667 0.75\n"),
    "reg.txt.gz": gzip.compress(b"X Y N W1 W2\n0.2 0.85 400 0.25 1\n"),
}


def read(source, *contents):
    return demographic.long_cells(source, contents).set_index("table")


def cells(tables, name, unit=0):
    own = tables.loc[name].query(f"unit == {unit}")
    return dict(zip(own["group"] + "|" + own["outcome"], own["people"], strict=True))


def regions(tables, name):
    return tables.loc[name].groupby("unit")["region"].first().tolist()


def csv(rows):
    return pd.DataFrame(rows).to_csv(index=False).encode()


def test_children_are_the_people_less_the_adults_and_empty_districts_are_left_out():
    file = b"""county,vtd,pop,pop_white,pop_black,pop_hisp,vap,vap_white,vap_black,vap_hisp
001,1,0,0,0,0,0,0,0,0
003,2,100,50,30,15,70,40,18,9
"""
    tables = read("census2010", file, file, file)
    assert list(cells(tables, "us10_az_race_child").values()) == [10, 40, 12, 18, 6, 9, 2, 3]
    assert regions(tables, "us10_az_race_child") == ["003"]


def test_chiles_blank_and_null_votes_are_one_outcome():
    lines = [
        "Mujer,Piñera,5",
        "Mujer,Piñera,6",
        "Mujer,,1",
        "Mujer,,2",
        "Hombre,Piñera,7",
        "Hombre,,4",
    ]
    header = "\ufeffregión,comuna,sexo_mesa,apellido1,válidos\n"
    file = (header + "".join(f"Norte,Alto,{line}\n" for line in lines)).encode()
    assert cells(read("chile", file, file, file), "cl89_sex_vote") == {
        "female|blank_null": 3,
        "female|pinera": 11,
        "male|blank_null": 4,
        "male|pinera": 7,
    }


def test_ecos_shares_become_whole_people():
    tables = read("eco", *ECO.values())
    assert list(cells(tables, "literacy1910").values()) == [125, 125, 675, 75]
    assert list(cells(tables, "literacy1910", 1).values()) == [4, 2, 3, 1]
    assert cells(tables, "reg_south")["black|registered"] == 20


def test_georgia_sums_the_sexes_and_drops_small_and_impossible_precincts():
    counts = {"total": (100, 50), "white_male": (20, 10), "white_female": (30, 20)}
    counts |= {"black_male": (25, 10), "hisp_male": (10, 4), "asiapi_male": (5, None)}
    good = {
        f"{k}_{c}": n for k, v in counts.items() for c, n in zip(("reg", "voted"), v, strict=True)
    }
    small = {name: (count or 0) // 5 for name, count in good.items()}
    no_votes = {name: 0 if "voted" in name else count for name, count in good.items()}
    precincts = [good, small, no_votes, {**good, "asiapi_male_voted": 6}, good]
    rows = [
        {"year": year, "countyName": county, **precinct}
        for year, county in [(2016, "DEKALB"), (2018, "GWINNETT"), (2018, "HALL"), (2014, "HALL")]
        for precinct in precincts
    ]
    tables = read("georgia", csv(rows))
    assert list(cells(tables, "ga18_gwinnett").values()) == [30, 20, 10, 15, 4, 6, 0, 5, 6, 4]
    assert list(cells(tables, "ga16_dekalb").values()) == [10, 15, 40, 35]
    assert list(cells(tables, "ga16_counties").values()) == [60, 40, 20, 30, 20, 30]
    assert regions(tables, "ga18_precincts") == ["GWINNETT", "GWINNETT", "HALL", "HALL"]


def test_indias_literacy_is_of_those_aged_seven_and_over():
    rural = {"TOT_P": 100, "P_06": 10, "P_LIT": 60, "P_SC": 20, "P_ST": 5, "TOT_WORK_P": 40}
    rural |= {"MAIN_CL_P": 1, "MAIN_AL_P": 2, "MARG_CL_P": 4, "MARG_AL_P": 8}
    rural |= {"MAINWORK_M": 25, "MARGWORK_M": 3, "NON_WORK_M": 22}
    rural |= {"MAINWORK_F": 5, "MARGWORK_F": 7, "NON_WORK_F": 38}
    rows = [
        {"State": 1, "District": 1, "Level": level, "TRU": part, **(times * pd.Series(rural))}
        for level in ("STATE", "DISTRICT")
        for part, times in [("Total", 3), ("Rural", 1), ("Urban", 2)]
    ]
    tables = read("india", csv(rows))
    assert list(cells(tables, "in11_urban_literacy").values()) == [60, 30, 120, 60]
    assert list(cells(tables, "in11_urban_farmwork").values()) == [15, 25, 30, 50]
    assert list(cells(tables, "in11_caste_urban").values()) == [20, 40, 5, 10, 75, 150]
    assert list(cells(tables, "in11_sex_work").values()) == [75, 9, 66, 15, 21, 114]


def test_pennsylvanias_cases_are_among_its_residents(tmp_path):
    rows = {"county": "adams", "race": [*"wwoo"], "age": ["Under.40", "70+"] * 2}
    data = pd.DataFrame({**rows, "cases": [1, 5, 0, 2], "population": [100, 50, 30, 10]})
    data = data.astype(dict.fromkeys(rows, "category"))
    rdata.write_rda(tmp_path / "file", {"pennLC": {"data": data}})
    tables = read("pennsylvania", (tmp_path / "file").read_bytes())
    expected = {"70|case": 7, "70|not": 53, "under_40|case": 1, "under_40|not": 129}
    assert cells(tables, "pa_age_lungcancer") == expected
    assert list(cells(tables, "pa_race_age").values()) == [10, 30, 50, 100]


def test_portlands_renters_are_the_households_less_the_owners(tmp_path):
    counts = {"": (100, 60), "_white": (70, 50), "_black": (10, 2), "_api": (8, 5), "_hisp": (9, 3)}
    data = pd.DataFrame({"DATAYEAR": [2010, 2011, 2017], "tract_fips": "41005020100"})
    for group, (households, owners) in counts.items():
        data[f"total_hh{group}"], data[f"total_own{group}"] = households, owners
    rdata.write_rds(tmp_path / "file", data.astype({"tract_fips": "string[python]"}))
    tables = read("portland", (tmp_path / "file").read_bytes())
    assert list(cells(tables, "pdx17_race_tenure").values()) == [50, 20, 2, 8, 5, 3, 3, 9]
    assert list(cells(tables, "pdx10_hispanic_tenure").values()) == [3, 6, 57, 34]
    assert regions(tables, "pdx10_race_tenure") == ["41005"]


def test_a_single_county_of_senc_pools_two_races():
    names = [race + party for race in ("wh", "bl", "natam") for party in ("dem", "rep", "non")]
    lines = [
        " ".join(["county", *names]),
        '"1" "Bladen"' + " 1" * 9,
        '"2" "New Hanover" 1 2 3 4 5 6 7 8 9',
    ]
    tables = read("senc", gzip.compress("\n".join(lines).encode()))
    assert list(cells(tables, "senc_NewHanover").values()) == [1, 2, 3, 11, 13, 15]
    assert cells(tables, "senc_party", 1)["natam|dem"] == 7
    assert regions(tables, "senc_party") == ["Bladen", "New Hanover"]


def test_the_surveys_leave_out_an_unknown_vote_or_race():
    voters = {"state": "A", "votetrump": [1, 0, None], "collegeed": [0, 1, 1]}
    voters["racef"] = ["Asian", "White", "White"]
    pupils = {"school": 1, "minrty": ["No", "No", "Yes"], "mAch": [3, 2, 1]}
    stops = {"neighborhood": "A", "personSearch": ["YES", "YES", "NO", "NO", "NO"]}
    stops["race"] = ["East African", "Black", "Unknown", None, "Latino"]
    files = [io.BytesIO() for _ in range(3)]
    for file, columns in zip(files, (voters, pupils, stops), strict=True):
        pd.DataFrame(columns).to_pickle(file, compression="xz")
    tables = read("surveys", *(file.getvalue() for file in files))
    assert cells(tables, "cces16_race_vote") == {"other|trump": 1, "white|not": 1}
    assert cells(tables, "hsb_minority_math") == {"No|high": 1, "No|low": 1, "Yes|low": 1}
    assert cells(tables, "mpls_race_search") == {"black|YES": 2, "other|NO": 1}


@pytest.mark.parametrize("source", demographic.READERS)
def test_every_source_has_its_credit_and_every_file_its_hash(source):
    dataset = CATALOGUE[f"demographic_{source}"]
    assert dataset["reader"] == source
    assert dataset["credit"]
    assert dataset["licence"]
    folder, remote = sorted(dataset["copies"].items())
    assert list(folder[1]["files"].values()) == list(remote[1]["files"].values())
    for digest in [dataset["fingerprint"], *folder[1]["files"].values()]:
        assert re.fullmatch(r"[0-9a-f]{64}", digest)


def test_other_files_in_the_folder_are_refused(tmp_path):
    (tmp_path / "demographic/eco").mkdir(parents=True)
    for name, content in ECO.items():
        (tmp_path / "demographic/eco" / name).write_bytes(content)
    with pytest.raises(StudyError, match=r"(?s)census.txt.gz has the wrong hash.*demographic/eco/"):
        fetch(CATALOGUE["demographic_eco"], ["folder"], tmp_path)

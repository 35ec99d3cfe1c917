"""The true tables of the study `demographic`, from each source's raw files.

A reader yields, for each of its tables, the name, the cells and each unit's region. The cells are
a frame with a row a unit, and a column for each group and outcome.
"""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

Tables = Iterator[tuple[str, pd.DataFrame, pd.Series | None]]

CENSUS_STATES = ("al", "az", "ms")  # in the order of the catalogue's files
CHILEAN_ELECTIONS = ("cl00_2v", "cl09_1v", "cl89")
SENC_COUNTIES = ("Brunswick", "Columbus", "New Hanover", "Robeson", "Sampson")
GEORGIA_2018 = (
    *("bibb", "carroll", "cherokee", "clayton", "cobb", "columbia", "coweta", "dougherty"),
    *("douglas", "fayette", "floyd", "fulton", "hall", "henry", "muscogee", "richmond"),
)
GEORGIA_RACES = ("white", "black", "hisp", "asiapi")
FEWEST_REGISTERED = 50  # of a precinct in Georgia


def long_cells(source: str, contents: Sequence[bytes]) -> pd.DataFrame:
    """A row for each table, unit, group and outcome. Units with no people are left out."""
    parts = []
    for name, cells, regions in READERS[source](*contents):
        cells = cells[cells.sum(axis=1) > 0]
        region = "" if regions is None else regions[cells.index].astype(str).to_numpy()
        units = pd.DataFrame({"table": name, "unit": range(len(cells)), "region": region})
        parts += [
            units.assign(group=group, outcome=outcome, people=people.to_numpy(dtype=float))
            for (group, outcome), people in cells.items()
        ]
    return pd.concat(parts, ignore_index=True)


def census2010(*contents: bytes) -> Tables:
    for state, content in zip(CENSUS_STATES, contents, strict=True):
        districts = _csv(content, dtype={"county": str})
        people, adults = (
            _with_rest(
                {race: districts[f"{count}_{race}"] for race in ("white", "black", "hisp")},
                other=districts[count],
            )
            for count in ("pop", "vap")
        )
        cells = _cells(under18=people - adults, adult=adults)
        yield f"us10_{state}_race_child", cells, districts["county"]


def chile(*contents: bytes) -> Tables:
    """Men and women voted at separate tables. Blank and null votes have no candidate's name."""
    for election, content in zip(CHILEAN_ELECTIONS, contents, strict=True):
        votes = _csv(content)
        sex = votes["sexo_mesa"].map({"Mujer": "female", "Hombre": "male"})
        surname = votes["apellido1"].str.lower().replace({"-": "_", "ñ": "n"}, regex=True)
        cells = _crossed(votes["comuna"], sex, surname.fillna("blank_null"), votes["válidos"])
        yield f"{election}_sex_vote", cells, votes.groupby("comuna")["región"].first()


def eco(census: bytes, registration: bytes) -> Tables:
    """X is the Black share of a county's N people, and W1 and W2 are the two true rates."""
    for name, outcome, content in [
        ("literacy1910", "literate", census),
        ("reg_south", "registered", registration),
    ]:
        counties = _csv(content, sep=r"\s+", compression="gzip")
        shares = pd.DataFrame({"black": counties["X"], "white": 1 - counties["X"]})
        people, rates = shares.mul(counties["N"], axis=0), counties[["W1", "W2"]].to_numpy()
        cells = _cells(**{outcome: people * rates, "not": people * (1 - rates)})
        yield name, cells.round(), None


def georgia(content: bytes) -> Tables:
    """A precinct is left out if it is small, has no votes, or more voters than are registered."""
    precincts = _csv(content)
    possible = (_turnout(precincts, GEORGIA_RACES) >= 0).all(axis=1)
    large = precincts["total_reg"] >= FEWEST_REGISTERED
    precincts = precincts[possible & large & (precincts["total_voted"] > 0)]
    in_2016, in_2018 = (precincts[precincts["year"] == year] for year in (2016, 2018))

    def county(rows: pd.DataFrame, name: str) -> pd.DataFrame:
        return rows[rows["countyName"] == name.upper()]

    yield "ga16_chatham", _turnout(county(in_2016, "chatham")), None
    yield "ga16_counties", _turnout(in_2016.groupby("countyName").sum(numeric_only=True)), None
    yield "ga16_dekalb", _turnout(county(in_2016, "dekalb"), ["black"], "nonblack"), None
    for name in GEORGIA_2018:
        yield f"ga18_{name}", _turnout(county(in_2018, name)), None
    yield "ga18_gwinnett", _turnout(county(in_2018, "gwinnett"), GEORGIA_RACES, "rest"), None
    yield "ga18_precincts", _turnout(in_2018), in_2018["countyName"]


def _turnout(
    units: pd.DataFrame, races: Sequence[str] = ("white", "black"), rest: str = "other"
) -> pd.DataFrame:
    registered, voted = (
        _with_rest(
            {race: units.filter(regex=rf"^{race}_\w+_{count}$").sum(axis=1) for race in races},
            **{rest: units[f"total_{count}"]},
        )
        for count in ("reg", "voted")
    )
    return _cells(**{"voted": voted, "not": registered - voted})


def india(content: bytes) -> Tables:
    rows = _csv(content).query("Level == 'DISTRICT'").set_index(["TRU", "District"])
    total, rural, urban = (rows.loc[part] for part in ("Total", "Rural", "Urban"))
    states = total["State"]

    def castes(part: pd.DataFrame) -> pd.DataFrame:
        return _with_rest({"sc": part["P_SC"], "st": part["P_ST"]}, other=part["TOT_P"])

    def by_sex(prefix: str) -> pd.DataFrame:
        return pd.DataFrame({"male": total[f"{prefix}_M"], "female": total[f"{prefix}_F"]})

    def by_place(*columns: str) -> pd.DataFrame:
        parts = {"rural": rural, "urban": urban}
        return pd.DataFrame({name: own[list(columns)].sum(axis=1) for name, own in parts.items()})

    yield "in11_caste_urban", _cells(rural=castes(rural), urban=castes(urban)), states
    work = _cells(main=by_sex("MAINWORK"), marginal=by_sex("MARGWORK"), none=by_sex("NON_WORK"))
    yield "in11_sex_work", work, states
    # Cultivators and agricultural labourers, whether main or marginal workers.
    farm = by_place("MAIN_CL_P", "MAIN_AL_P", "MARG_CL_P", "MARG_AL_P")
    yield "in11_urban_farmwork", _cells(farm=farm, nonfarm=by_place("TOT_WORK_P") - farm), states
    literate, over_six = by_place("P_LIT"), by_place("TOT_P") - by_place("P_06")
    literacy = _cells(**{"literate": literate, "not": over_six - literate})
    yield "in11_urban_literacy", literacy, states


def pennsylvania(content: bytes) -> Tables:
    rows = _from_r("read_rda", content)["pennLC"]["data"]
    county, people = rows["county"].astype(str), rows["population"]
    age = rows["age"].astype(str).str.lower().str.replace(".", "_").str.rstrip("+")
    cases, residents = (
        own.groupby([county, age]).sum().unstack() for own in (rows["cases"], people)
    )
    yield "pa_age_lungcancer", _cells(**{"case": cases, "not": residents - cases}), None
    race = rows["race"].astype(str).map({"w": "white", "o": "nonwhite"})
    yield "pa_race_age", _crossed(county, race, age, people), None


def portland(content: bytes) -> Tables:
    rows = _from_r("read_rds", content)
    kinds = {"hispanic": (["hisp"], "nonhisp"), "race": (["white", "black", "api"], "rest")}
    for year in (2010, 2017):
        tracts = rows[rows["DATAYEAR"] == year]
        counties = tracts["tract_fips"].astype(str).str[:5]
        for kind, (groups, rest) in kinds.items():
            households, owners = (
                _with_rest(
                    {group: tracts[f"{count}_{group}"] for group in groups}, **{rest: tracts[count]}
                )
                for count in ("total_hh", "total_own")
            )
            cells = _cells(own=owners, rent=households - owners)
            yield f"pdx{year % 100}_{kind}_tenure", cells, counties


def senc(content: bytes) -> Tables:
    precincts = _csv(content, sep=r"\s+", compression="gzip")
    races, parties = {"wh": "white", "bl": "black", "natam": "natam"}, ("dem", "rep", "non")
    by_party = {
        party: pd.DataFrame({race: precincts[prefix + party] for prefix, race in races.items()})
        for party in parties
    }
    pooled = {
        party: _with_rest({"white": own["white"]}, nonwhite=own.sum(axis=1))
        for party, own in by_party.items()
    }
    for county in SENC_COUNTIES:
        cells = _cells(**pooled)[precincts["county"] == county]
        yield f"senc_{county.replace(' ', '')}", cells, None
    yield "senc_party", _cells(**by_party), precincts["county"]


def surveys(*contents: bytes) -> Tables:
    """Each table has every row with the values that it needs. The pickles' hashes were checked."""
    voters, pupils, stops = (pd.read_pickle(io.BytesIO(own), compression="xz") for own in contents)
    vote = voters["votetrump"].map({1: "trump", 0: "not"})
    college = voters["collegeed"].map({1: "college", 0: "no_college"})
    yield "cces16_college_vote", _crossed(voters["state"], college, vote), None
    race = voters["racef"].map({"White": "white", "Black": "black", "Hispanic": "hisp"})
    yield "cces16_race_vote", _crossed(voters["state"], race.fillna("other"), vote), None

    score = (pupils["mAch"] > pupils["mAch"].median()).map({True: "high", False: "low"})
    yield "hsb_minority_math", _crossed(pupils["school"], pupils["minrty"], score), None

    stops = stops[stops["race"].notna() & (stops["race"] != "Unknown")]
    race = stops["race"].map({"White": "white", "Black": "black", "East African": "black"})
    cells = _crossed(stops["neighborhood"], race.fillna("other"), stops["personSearch"])
    yield "mpls_race_search", cells, None


def _csv(content: bytes, **options: Any) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(content), **options)


def _from_r(reader: str, content: bytes) -> Any:
    import rdata  # slow to import, and only two sources need it

    with warnings.catch_warnings(action="ignore"):  # that it does not know R's spatial classes
        return getattr(rdata, reader)(io.BytesIO(content))


def _with_rest(named: Mapping[str, pd.Series], **total: pd.Series) -> pd.DataFrame:
    """Units × groups. The keyword names a last group, which is the total less the others."""
    groups = pd.DataFrame(named)
    return groups.assign(**{name: own - groups.sum(axis=1) for name, own in total.items()})


def _cells(**outcomes: pd.DataFrame) -> pd.DataFrame:
    """From each outcome's counts, as units × groups."""
    groups = next(iter(outcomes.values()))
    return pd.DataFrame(
        {(group, name): own[group] for group in groups for name, own in outcomes.items()}
    )


def _crossed(
    unit: pd.Series, group: pd.Series, outcome: pd.Series, people: pd.Series | int = 1
) -> pd.DataFrame:
    """From rows of people. A row that lacks a value is left out."""
    rows = pd.DataFrame({"unit": unit, "group": group, "outcome": outcome, "people": people})
    return rows.pivot_table("people", "unit", ["group", "outcome"], "sum", fill_value=0)


READERS: dict[str, Callable[..., Tables]] = {
    reader.__name__: reader
    for reader in (census2010, chile, eco, georgia, india, pennsylvania, portland, senc, surveys)
}

"""The words and patterns that the reader recognises in cells and in names."""

import re

# In cells, in any letter case
MISSING = ("", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n")
# These may be categories, so they mean "missing" only among numbers and dates.
NO_VALUE = (
    *MISSING,
    *("-", "--", "–", "—", ".", "..", "...", "n.a.", "#na", "nat", "none", "nil", "missing"),
    *("unknown", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", ":"),
)
TRUE, FALSE = ("true", "wahr", "vrai"), ("false", "falsch", "faux")  # numbers: 1 and 0
YES, NO = ("yes", "y", "t", "positive", "pos"), ("no", "n", "f", "negative", "neg")
YEAR = re.compile(r"(19|20)\d\d")
HAS_YEAR = re.compile(rf"(?<!\d){YEAR.pattern}(?!\d)")
# Eurostat's letters, but for "bn", which is an amount; a letter or digit in brackets; a footnote.
FLAG = (
    r" (?:[cdefnprsuz]|b[cdefprsuz]?)[cdefprsuz]{0,2}"
    r"| ?(?:\((?:[a-z]|Unreliable)\)|\[[a-z1-9]\]|[*†‡]+)"
)
MARK = re.compile(  # what publishers write for a hidden or doubtful number
    r"(?i:suppr\w*\.?|unreliable|masked|redacted|withheld|not \w+|\(x\)|(n ?<|[lg][te]) ?\d+"
    rf"|[cdsx])|\([DSZ]\)|\[[cuxz]\]|[DP]S|[*†‡~]+|(:|[\d.,]+)({FLAG})"
)

# In the names of lines
_TOTAL = r"(sub-?|grand )?(totals?|totaal|totale|(ins)?gesamt|summe|^sum)"
TOTAL_ALONE = re.compile(rf"(?i){_TOTAL}:?")
TOTAL = re.compile(rf"(?i)(.*\W)?{_TOTAL}( votes?)?( cast)?\W*|all|overall")  # North total
HAS_TOTAL = re.compile(rf"(?i)(.*[\W\d_])?{_TOTAL}([\W\d_].*)?|all|overall")  # Total Life Church
AVERAGE = re.compile(r"(?i)average|mean|median")
PERCENTAGES = re.compile(r"(?i)percent|percentage|%")
NOTE = re.compile(r"(?i)(sources?|notes?|generated|exported|printed)\b|[*#©`]|\(?\d+ rows")

# In the names of columns, as `column_key` writes them
PERCENT = re.compile(r"%|pct|per ?cent")  # these always mean percentages
SHARE = re.compile(r"(?<![a-z])(perc|share|prop)(?![a-z])")  # but prop_crime is a count
# A column of counts with such a name gets a warning.
RATE = re.compile(r"\b(share|rate|proportion|fraction)\b")
COUNT = re.compile(r"\b(n|num|number|count|votes|cases|deaths|positives)\b")
CODE = re.compile(r"\b((zip|post|postal)?code|zip5?|zcta5?|fips|geoid|plz|naics)\b")
ID = re.compile(rf"{CODE.pattern}|\b(id|nr|unit|precinct|ward|district|tract|county)$")
CONTEST = re.compile(
    r"\b(election|contest|race|office|round|referendum|question|year)( ?(name|id|type|date))?$"
)
AFFIX = re.compile(r"(?<=\w) ?(name|desc|description|code|id|fips)$")  # as in county_name

# Names for the remainder. The first that no column already has is used.
REST_OF_A_BAG = ("other", "rest", "rest of the bag")
REST_OF_A_UNIT = ("other", "all other", "all all other")

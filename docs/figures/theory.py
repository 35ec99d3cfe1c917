"""The figures of the study `theory`."""

from docs.figures._reference import read

claims = read("theory/claims").set_index("claim")
n_claims, n_holding = len(claims), claims["holds"].sum()
measured = claims["measured"]
# Each bound as a multiple of the deviation that it bounds, where it comes closest.
slack = {
    theorem: 1 / measured[[f"theorem_{theorem}_rows", f"theorem_{theorem}_bags"]].max()
    for theorem in (5, 10)
}
auc = read("theory/table").set_index("method")
excess_error = read("theory/consistency").groupby("pairs")["excess_error"].max()

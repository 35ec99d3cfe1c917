from workspace import ROOT

from bagwise.cli.layout import lay_out


def test_laying_out_again_loses_nothing_of_the_users(tmp_path):
    assert lay_out(tmp_path) == lay_out(tmp_path) == []
    theirs = ["config.yaml", "workflow/profiles/slurm/config.yaml"]
    for name in [*theirs, "Snakefile"]:
        assert (tmp_path / name).read_bytes() == (ROOT / name).read_bytes()
        (tmp_path / name).write_text("mine")
    (kept,) = lay_out(tmp_path)
    assert [(tmp_path / name).read_text() for name in [*theirs, kept]] == ["mine"] * 3
    assert (tmp_path / "Snakefile").read_bytes() == (ROOT / "Snakefile").read_bytes()

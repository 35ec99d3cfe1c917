import pytest

from bagwise._support.files import written_whole


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")

    def write(fail):
        with written_whole(path) as draft:
            draft.write_text("new")
            if fail:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write(fail=True)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
    write(fail=False)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("new", [path])

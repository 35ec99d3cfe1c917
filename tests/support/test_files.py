import errno
from pathlib import Path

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


def write(path, text):
    with written_whole(path) as draft:
        draft.write_text(text)


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o400])
def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path, mode):
    (path := tmp_path / "model").touch()
    path.chmod(mode)
    (link := tmp_path / "link").symlink_to(path)
    write(link, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == ("new", mode, True)


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/fd/1"])
def test_standard_output_is_added_to(capfd, name):
    print("old")
    write(Path(name), "new")
    assert capfd.readouterr().out == "old\nnew"


def test_an_open_file_is_added_to(tmp_path):
    (path := tmp_path / "all.csv").write_text("old ")
    with path.open("a") as file:
        write(Path(f"/dev/fd/{file.fileno()}"), "new")
    assert path.read_text() == "old new"


def test_a_failed_write_names_the_file(tmp_path):
    path = tmp_path / "out.csv"
    with pytest.raises(OSError, match=r"No space.*out\.csv"), written_whole(path):
        raise OSError(errno.ENOSPC, "No space left on device")
    with pytest.raises(FileNotFoundError, match=r"absent/out\.csv'$"):
        write(tmp_path / "absent" / "out.csv", "new")
    with pytest.raises(FileNotFoundError, match=r"input\.csv"), written_whole(path):
        (tmp_path / "input.csv").read_text()

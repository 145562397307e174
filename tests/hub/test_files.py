import pytest

from tsfoundry.hub.files import staged


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_text() for path in folder.rglob("*")}


def test_a_file_appears_only_when_it_is_whole(tmp_path):
    with staged(tmp_path / "new" / "x.txt") as draft:
        draft.write_text("whole")
        assert not (tmp_path / "new").exists()
    assert contents(tmp_path) == {"new": False, "new/x.txt": "whole"}


@pytest.mark.parametrize("name", ["old.txt", "new/x.txt"])
def test_an_interruption_leaves_things_as_they_were(tmp_path, name):
    (tmp_path / "old.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), staged(tmp_path / name) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"old.txt": "old"}


def test_a_folder_is_merged_into_an_existing_one(tmp_path):
    for files in ({"kept": "1", "both": "1"}, {"both": "2"}):
        with staged(tmp_path) as draft:
            (draft / "inner").mkdir(parents=True)
            for name, text in files.items():
                (draft / "inner" / name).write_text(text)
    assert contents(tmp_path) == {"inner": False, "inner/kept": "1", "inner/both": "2"}

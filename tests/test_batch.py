import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vision.batch import check_readable, distinct_stems, find_files, output_folder, run_batch
from vision.errors import InputError, KvisionError


def test_folders_give_their_matching_files_and_named_files_stay(tmp_path):
    for name in ("b.JPG", "a.jpg", "._a.jpg", "a.txt", "in/c.jpg", ".hidden/d.jpg", "out/e.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_files([tmp_path, tmp_path / "a.txt"], {".jpg"}, leave_out=tmp_path / "out")
    assert found == [tmp_path / name for name in ("a.jpg", "b.JPG", "in/c.jpg", "a.txt")]


def test_linked_folders_are_searched_once(tmp_path):
    for folder in ("all", "disk"):
        (tmp_path / folder).mkdir()
    (tmp_path / "disk/a.jpg").touch()
    for link, target in (("all/one", "../disk"), ("all/two", "../disk"), ("disk/up", "../all")):
        (tmp_path / link).symlink_to(target)
    assert find_files([tmp_path / "all"], {".jpg"}) == [tmp_path / "all/one/a.jpg"]


def test_a_pipe_is_named_as_one(tmp_path):
    os.mkfifo(tmp_path / "a.jpg")
    with pytest.raises(InputError, match="is a pipe"):
        check_readable(tmp_path / "a.jpg")


def test_a_subfolder_that_cannot_be_listed_is_reported(tmp_path, monkeypatch):
    # Permissions would not stop root, but a path that is too long does.
    (tmp_path / "a.jpg").touch()
    monkeypatch.chdir(tmp_path)
    for _ in range(22):
        Path("x" * 200).mkdir()
        os.chdir("x" * 200)
    picture, folder = find_files([tmp_path], {".jpg"})
    assert picture.name == "a.jpg"
    with pytest.raises(InputError, match="too long"):
        check_readable(folder)


@given(st.lists(st.from_regex(r"[xy]/[aA](-[23])?\.(jpg|png)", fullmatch=True).map(Path)))
def test_no_two_inputs_share_an_output_name(sources):
    stems = distinct_stems(sources)
    assert len({stem.casefold() for stem in stems.values()}) == len(set(sources))


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_keep_their_order(jobs):
    assert list(run_batch(abs, range(-50, 0), jobs=jobs)) == [(n, -n) for n in range(-50, 0)]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_refused_item_comes_back_as_its_error(tmp_path, jobs):
    (_, refused), (_, fine) = run_batch(check_readable, [tmp_path / "x", Path(__file__)], jobs=jobs)
    assert isinstance(refused, InputError)
    assert (refused.cause, fine) == ("no such file or directory", None)


def test_a_dead_worker_is_reported():
    with pytest.raises(KvisionError, match="worker process died"):
        list(run_batch(os._exit, [1, 1], jobs=2))


def test_an_output_folder_that_cannot_be_made_is_named():
    with pytest.raises(KvisionError, match=r"cannot create the folder .*not a directory"):
        output_folder(Path(__file__) / "out")

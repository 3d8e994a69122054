"""The lock between jobs, in both the ways that it is taken."""

import os

import pytest

from terradelta.engine.runs import lock

posix = pytest.mark.skipif(os.name == "nt", reason="Windows has no flock")


@pytest.mark.parametrize("attempt", [pytest.param(lock._attempt_by_flock, marks=posix), lock._attempt_by_sqlite])
@pytest.mark.parametrize("first_shares", [False, True])
@pytest.mark.parametrize("second_shares", [False, True])
def test_only_readers_share_it(tmp_path, attempt, first_shares, second_shares):
    file = tmp_path / "lock"
    with attempt(file, first_shares) as first, attempt(file, second_shares) as second:
        assert (first, second) == (True, first_shares and second_shares)
    with attempt(file, False) as afterwards:
        assert afterwards


@posix
@pytest.mark.parametrize("made_anew", [False, True])
def test_a_file_that_its_last_holder_has_just_removed_guards_nothing(tmp_path, monkeypatch, made_anew):
    file, flock = tmp_path / "lock", lock.fcntl.flock

    def too_late(*arguments):
        file.unlink(missing_ok=True)
        if made_anew:
            file.touch()
        flock(*arguments)

    monkeypatch.setattr(lock.fcntl, "flock", too_late)
    with lock._attempt_by_flock(file, False) as is_held:
        assert not is_held


def test_the_last_holder_removes_the_file(tmp_path):
    file = tmp_path / "lock"
    with lock.locked(file, tmp_path, 0, shared=True):
        with lock.locked(file, tmp_path, 0, shared=True):
            pass
        with pytest.raises(lock.BusyError), lock.locked(file, tmp_path, 0):
            pass
        assert file.exists()
    assert not file.exists()

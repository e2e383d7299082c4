import stat

import pytest

from medsift.files import whole_file


@pytest.mark.parametrize(("before", "private", "after"), [(0o600, False, 0o600), (0o644, True, 0o600)])
def test_replacing_a_file_never_opens_it_to_more_readers(tmp_path, before, private, after):
    path = tmp_path / "out"
    path.touch()
    path.chmod(before)
    with whole_file(path, private=private) as file:
        file.write(b"new")
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", after)

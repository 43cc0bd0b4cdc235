import pytest

from capcast.core.errors import CapcastError
from capcast.runtime.atomic import refuse_overwriting, replacing


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "out.csv").write_text("old")
    return path


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(old):
    with pytest.raises(KeyboardInterrupt), replacing(old) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in old.parent.iterdir()] == ["old"]


def test_a_replaced_file_keeps_its_permissions_and_its_links(old):
    old.chmod(0o600)
    (link := old.with_name("link.csv")).symlink_to(old)
    with replacing(link) as scratch:
        scratch.write_text("new")
    assert (old.read_text(), old.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)


@pytest.mark.parametrize("name", ["missing/out.csv", "out.csv/inside.csv", "x" * 300])
def test_a_place_that_cannot_be_written_is_named(old, name):
    with pytest.raises(CapcastError, match="cannot be written"), replacing(old.parent / name):
        pass


def test_an_input_is_never_the_output(old):
    refuse_overwriting(old, [None, "-", "http://localhost/" + "x" * 5000])
    with pytest.raises(CapcastError, match="also an input"):
        refuse_overwriting(old, [old.parent / "." / old.name])

import pytest

import capcast


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Write text or bytes in a scratch folder. In text, ` / ` ends a line."""
    monkeypatch.chdir(tmp_path)

    def write(content, name="usage.csv"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        is_text = isinstance(content, str)
        path.write_bytes((content.replace(" / ", "\n") + "\n").encode() if is_text else content)
        return name

    return write


@pytest.fixture
def read(save):
    return lambda content, **options: capcast.read(save(content), **options)

import pytest
from kube_cluster import backfill
from servers import prometheus

import capcast
from capcast.sources.store.writing import append


@pytest.fixture(scope="session")
def url(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    backfill().load(program("promtool"), folder)
    with prometheus(program, folder) as address:
        yield f"http://{address}"


@pytest.fixture(scope="session")
def store(url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    append(capcast.read(url, preset="kubernetes", span="22d"), folder)
    return folder


@pytest.fixture(scope="session")
def plan(store):
    return capcast.plan(store, horizon="30d")

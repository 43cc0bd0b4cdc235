from datetime import datetime

import pytest

from capcast import CapcastError
from capcast.planning.scenarios.changes import (
    AddHosts,
    AddWorkloads,
    RetireHosts,
    RetireWorkloads,
    parse_change,
)

NOW = datetime(2027, 1, 5)


@pytest.mark.parametrize(
    ("typed", "understood"),
    [
        ("u=+40% from March", "u +40% from 1 Mar 2027"),
        ("u=+40%  FROM 1 june", "u +40% from 1 Jun 2027"),
        ("u=2x from Jul 4, 2028", "u 2x from 4 Jul 2028"),
        ("u=3x on 2027-11-26", "u 3x on 26 Nov 2027"),
        ("u=3x on 26 Dec", "u 3x on 26 Dec 2027"),
        ("u=2x in November", "u 2x from 1 Nov 2027 to 30 Nov 2027"),
        ("u=2x from 20 Nov to 10 Jan", "u 2x from 20 Nov 2027 to 10 Jan 2028"),
        ("u=2x from 2027-03-01 for 2 weeks", "u 2x from 1 Mar 2027 to 14 Mar 2027"),
        ("u=2x from 2027-03-01 18:00 for 3h", "u 2x from 1 Mar 2027 18:00 to 1 Mar 2027 21:00"),
        ("u=2x by June until 2027-09", "u 2x by 1 Jun 2027 to 30 Sep 2027"),
        ("u=+30%/year", "u +30% a year"),
        ("u=+30%/yr", "u +30% a year"),
        ("disk=+20GiB/mo", "disk +20GiB a month"),
        ("net=+10MB/s per month from May", "net +10MB/s a month from 1 May 2027"),
        ("add 40 VMs like web-1 in May", "add 40 VMs like web-1 from 1 May 2027"),
    ],
)
def test_changes_as_people_type_them(typed, understood):
    assert parse_change(typed).describe(NOW) == understood


@pytest.mark.parametrize(
    ("typed", "kind", "facts"),
    [
        ("add 40 workloads like web-1 in May", AddWorkloads, {"like": "web-1", "count": 40}),
        ("retire web-[12] in June", RetireWorkloads, {"host": "web-[12]"}),
        ("retire hosts esx-0* in June", RetireHosts, {"host": "esx-0*", "count": None}),
        ("retire 4 hosts of prod in June", RetireHosts, {"cluster": "prod", "count": 4}),
        ("add hosts with memory=2TiB from May", AddHosts, {"count": None, "speed": 1}),
        (
            "add 4 hosts to prod with cpu_cores=64, memory=1TiB, speed=1.3 and cost=9000 in May",
            AddHosts,
            {"sizes": {"cpu_cores": "64", "memory": "1TiB"}, "speed": 1.3, "cost": 9000},
        ),
    ],
)
def test_projects_and_hardware(typed, kind, facts):
    change = parse_change(typed)
    assert type(change) is kind
    assert {name: getattr(change, name) for name in facts} == facts
    assert change.period.on(NOW).end is None


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("users=40%", "start the change with"),
        ("users=-140%", "more than 100%"),
        ("users=+5% from 03/04/27", "read two ways"),
        ("users=2x on 2027-02-30", "not a date"),
        ("users=2x from", "not a date"),
        ("users=2x from 2027-06-10 by 2027-06-08", "before its start"),
        ("users=2x from 2027-06-10 to 2027-06-08", "before its start"),
        ("users=2x on 1 June to 3 June", "two starts or two ends"),
        ("add web-1", "write it as"),
        ("add 0 like web-1", "write it as"),
        ("add hosts in May", "how many"),
        ("add 2 hosts with memory=0", "above 0"),
        ("retire hosts in June", "say which"),
    ],
)
def test_a_faulty_change_is_refused(typed, words):
    with pytest.raises(CapcastError, match=words):
        parse_change(typed).describe(NOW)

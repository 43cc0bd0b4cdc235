"""A year of daily `sar -A` text: capcast against a loop that only splits lines and converts.

The reports are made up, in the layout of sysstat 12 on a server with 4 CPUs, every 10 minutes.
Both sides start from the files on disk. Pass a number of days to read fewer.
"""

import sys
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import best_seconds, show_ratio

import capcast

CPUS = ["all", "0", "1", "2", "3"]
DISKS = ["sda", "sdb", "dm-0"]
LINKS = ["lo", "eth0"]
TABLES = {
    "CPU %usr %nice %sys %iowait %steal %irq %soft %guest %gnice %idle": CPUS,
    "proc/s cswch/s": [],
    "pswpin/s pswpout/s": [],
    "pgpgin/s pgpgout/s fault/s majflt/s pgfree/s pgscank/s pgscand/s pgsteal/s %vmeff": [],
    "tps rtps wtps dtps bread/s bwrtn/s bdscd/s": [],
    "kbmemfree kbavail kbmemused %memused kbbuffers kbcached kbcommit %commit kbactive kbinact": [],
    "kbswpfree kbswpused %swpused kbswpcad %swpcad": [],
    "kbhugfree kbhugused %hugused kbhugrsvd kbhugsurp": [],
    "dentunusd file-nr inode-nr pty-nr": [],
    "runq-sz plist-sz ldavg-1 ldavg-5 ldavg-15 blocked": [],
    "DEV tps rkB/s wkB/s dkB/s areq-sz aqu-sz await %util": DISKS,
    "IFACE rxpck/s txpck/s rxkB/s txkB/s rxcmp/s txcmp/s rxmcst/s %ifutil": LINKS,
    "IFACE rxerr/s txerr/s coll/s rxdrop/s txdrop/s txcarr/s rxfram/s rxfifo/s txfifo/s": LINKS,
    "call/s retrans/s read/s write/s access/s getatt/s": [],
    "scall/s badcall/s packet/s udp/s tcp/s hit/s miss/s sread/s swrite/s saccess/s": [],
    "totsck tcpsck udpsck rawsck ip-frag tcp-tw": [],
    "CPU total/s dropd/s squeezd/s rx_rps/s flw_lim/s": CPUS,
}


def line(start: str, cells: list[str]) -> str:
    return f"{start:<11}" + "".join(f"{cell:>10}" for cell in cells) + "\n"


def numbers(names: list[str], random: np.random.Generator) -> list[str]:
    if "%idle" in names:
        return [f"{share:.2f}" for share in 100 * random.dirichlet([1] * 9 + [30])]
    values = dict(zip(names, random.lognormal(1, 2, len(names)), strict=True))
    if "kbavail" in names:
        used = random.integers(4e6, 8e6)
        values |= {"kbmemused": used, "kbavail": 16e6 - used, "%memused": used / 16e4}
    return [f"{v:.2f}" if "/" in name or "%" in name else f"{v:.0f}" for name, v in values.items()]


def day_of_tables(random: np.random.Generator) -> str:
    clocks = [f"{minute // 60 % 24:02}:{minute % 60:02}:01" for minute in range(10, 1450, 10)]
    lines = []
    for header, instances in TABLES.items():
        names = header.split()[bool(instances) :]
        lines += ["\n", line("00:00:01", header.split())]
        for start in [*clocks, "Average:"]:
            for label in [[instance] for instance in instances] or [[]]:
                lines.append(line(start, label + numbers(names, random)))
    return "".join(lines)


def write_reports(folder: Path, days: int) -> None:
    week = [day_of_tables(np.random.default_rng(seed)) for seed in range(7)]
    for number in range(days):
        day = date(2026, 1, 1) + timedelta(number)
        banner = f"Linux 6.1.0 (web-1) \t{day} \t_x86_64_\t(4 CPU)\n"
        (folder / f"sar{day:%Y%m%d}").write_text(banner + week[number % 7])


def split_and_convert(folder: Path) -> int:
    """The least that any reader must do. It keeps nothing, and fails only on headers."""
    count = 0
    for path in sorted(folder.iterdir()):
        with path.open() as lines:
            for text in lines:
                if words := text.split()[1:]:
                    try:
                        count += len(list(map(float, words[words[0][0] > "9" :])))
                    except ValueError:
                        continue
    return count


def main(days: int) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_reports(folder, days)
        size = sum(path.stat().st_size for path in folder.iterdir())
        print(f"{days} files, {size / 1e6:.0f} MB: {capcast.read(folder)}")
        ours = best_seconds(lambda: capcast.read(folder))
        theirs = best_seconds(lambda: split_and_convert(folder))
        show_ratio("Read sar -A text", ours, "a plain loop", theirs)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 365)

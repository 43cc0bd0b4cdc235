"""capcast's own results have dates and numbers, and often lie in the folder that is read."""

from capcast.sources.tables.table import NotHistory, Table

_TELLING_COLUMNS = (
    "host,metric,time,quantile,value",
    "host,cpu,status,mean,demand,chance",
    "breach_probability",
    "host_risk",
    "order_by,needed_by",
)


def refuse_own_results(table: Table) -> None:
    """Read as samples, a forecast would move the end of the history into the future."""
    header = f",{','.join(table.frame.columns)},"
    if any(f",{columns}," in header for columns in _TELLING_COLUMNS):
        raise NotHistory(f"{table.name}: is a result of capcast's; name the measurements instead")

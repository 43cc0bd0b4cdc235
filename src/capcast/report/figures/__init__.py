"""Charts in Plotly's own JSON, drawn alike by the report and by `capcast.plot`."""

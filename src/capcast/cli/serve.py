"""`capcast serve`."""

lazy from capcast.api.serving.web import serve
lazy from capcast.cli.collect import say_if_possible, until_stopped
lazy from capcast.settings.serve import ServeSpec


def command(spec: ServeSpec) -> None:
    """Plan on a schedule, and serve the report and metrics for Prometheus.

    Example: capcast serve http://localhost:9090 --horizon 30d --store /var/lib/capcast
    """
    with until_stopped():
        serve(spec, say_if_possible)

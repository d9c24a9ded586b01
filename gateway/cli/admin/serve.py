from pathlib import Path

import click

from gateway.cli.options import data_option


@click.command()
@data_option
@click.option("--config", type=click.Path(path_type=Path), help="A TOML file of settings.")
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), default=8740, show_default=True)
@click.option("--in-process", is_flag=True, help="Run without Ray: lighter, on one core.")
def serve(data: Path | None, config: Path | None, host: str, port: int, in_process: bool) -> None:
    """Run Lowtide until it is interrupted."""
    from gateway.server import serving
    from gateway.server.folder import default_path
    from lowtide import settings

    serving.serve(settings.load(config), data or default_path(), host, port, in_process=in_process)

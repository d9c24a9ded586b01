from pathlib import Path

import click


@click.command("ray", context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.option("--loopback", is_flag=True, help="Listen on this machine only.")
@click.option(
    "--restart", is_flag=True, help="Stay in the foreground, and start the node again if it ends."
)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def ray(loopback: bool, restart: bool, arguments: tuple[str, ...]) -> None:
    """Run a Ray command, such as `start`, with a token and with no calls to the outside."""
    from actors.runtime.cluster.node import become_ray_command

    become_ray_command(arguments, one_machine=loopback, restart=restart)


@click.command("stop-actors")
@click.option("--config", type=click.Path(path_type=Path), required=True, help="As for `serve`.")
def stop_actors(config: Path) -> None:
    """Stop the actors on a Ray cluster, and the gateways that share them."""
    from actors.runtime.cluster.connection import stop_shared_actors
    from lowtide import settings
    from lowtide.errors import UserError

    address = settings.load(config).ray.address
    if address is None:
        raise UserError(f"{config} names no cluster in [ray]; a private Ray stops with its `serve`")
    names = stop_shared_actors(address)
    click.echo(f"Stopped {', '.join(names)}." if names else "No actors were running.")

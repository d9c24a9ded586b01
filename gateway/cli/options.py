"""The options that many commands share."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from gateway.cli.client import Client
from lowtide.terminal import json_option

data_option = click.option(
    "--data",
    type=click.Path(path_type=Path),
    envvar="LOWTIDE_DATA",
    help="The data folder. Default: the platform's folder for user data.",
)


def together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


class ClientCommand(click.Command):
    """Has `--data`, and passes its function the `client` for that server."""

    def __init__(self, callback: Callable[..., None], **settings: Any) -> None:
        def run(data: Path | None, as_json: bool = False, **options: Any) -> None:
            if not click.get_current_context().invoked_subcommand:
                callback(client=Client(data), **options)

        super().__init__(callback=run, **settings)
        data_option(self)


class JsonCommand(ClientCommand):
    """Has `--json` too, which `output.exit_if_json` obeys."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        json_option(self)


class ListingGroup(JsonCommand, click.Group):
    """A group that lists things when no subcommand is named. Its options are for that alone."""

    command_class = JsonCommand

    def __init__(self, **settings: Any) -> None:
        super().__init__(invoke_without_command=True, **settings)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        found = super().resolve_command(ctx, args)
        for option in self.params:
            # Ignoring it could act on the wrong server, or as the wrong user.
            if ctx.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE:
                ctx.fail(f"{option.opts[0]} must come after `{found[0]}`")
        return found

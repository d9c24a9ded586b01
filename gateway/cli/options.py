"""The options that many commands share."""

from pathlib import Path

import click
from click.core import ParameterSource

data_option = click.option(
    "--data",
    type=click.Path(path_type=Path),
    envvar="LOWTIDE_DATA",
    help="The data folder. Default: the platform's folder for user data.",
)


class ListingGroup(click.Group):
    """A group that lists things when no subcommand is named. Its options are for that alone."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        found = super().resolve_command(ctx, args)
        for option in self.params:
            # Ignoring it could act on the wrong server, or as the wrong user.
            if ctx.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE:
                ctx.fail(f"{option.opts[0]} must come after `{found[0]}`")
        return found

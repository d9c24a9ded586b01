"""The command line. Only the command that is asked for is imported, so that it starts quickly."""

import sys
from importlib import import_module

import click

from lowtide.errors import UserError

# Each command, and the module of this package that holds it.
_COMMANDS = {
    "serve": "admin.serve",
    "demo": "demo",
    "track": "user.alerts",
    "alerts": "user.alerts",
    "symbols": "user.symbols",
    "history": "user.history",
    "catalog": "catalog.commands",
    "inbox": "user.inbox",
    "channels": "user.channels",
    "preferences": "user.preferences",
    "status": "admin.status",
    "shop": "admin.shop",
    "quarantine": "admin.quarantine",
    "strike": "admin.quarantine",
    "set-aside": "admin.set_aside",
    "import": "user.transfer",
    "export": "user.transfer",
    "users": "admin.users",
    "keys": "admin.keys",
    "installs": "admin.installs",
    "login": "user.login",
    "check": "user.check",
    "plan": "user.plan",
    "backup": "admin.backup",
    "restore": "admin.backup",
    "ray": "admin.cluster",
    "stop-actors": "admin.cluster",
    "sim": "sim",
    "bench": "bench",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = import_module(f"{__name__}.{_COMMANDS[cmd_name]}")
        commands = (each for each in vars(module).values() if isinstance(each, click.Command))
        return next(command for command in commands if command.name == cmd_name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lowtide")
def lowtide() -> None:
    """Tracks prices, and tells you once when one has really dropped."""


def main() -> None:
    try:
        sys.exit(lowtide.main(prog_name="lowtide", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except UserError as error:
        _fail(str(error), 1)
    except click.Abort:
        sys.exit(130)


def _fail(reason: str, status: int) -> None:
    from gateway.cli.output import plain

    click.echo(f"lowtide: {plain(reason)}", err=True)
    sys.exit(status)

"""The command line. Only the command that is asked for is imported, so that it starts quickly."""

import sys
from importlib import import_module

import click

from lowtide.errors import UserError
from lowtide.terminal import plain

# Each command, and the module that holds it.
_COMMANDS = {
    "serve": "gateway.cli.admin.serve",
    "demo": "sim.cli.demo",
    "track": "gateway.cli.user.alerts",
    "alerts": "gateway.cli.user.alerts",
    "products": "gateway.cli.user.products",
    "refresh": "gateway.cli.user.products",
    "elsewhere": "gateway.cli.user.elsewhere",
    "untrack": "gateway.cli.user.products",
    "symbols": "gateway.cli.user.symbols",
    "history": "gateway.cli.user.history",
    "catalog": "gateway.cli.catalog.commands",
    "inbox": "gateway.cli.user.inbox",
    "channels": "gateway.cli.user.channels",
    "preferences": "gateway.cli.user.preferences",
    "status": "gateway.cli.admin.status",
    "shop": "gateway.cli.admin.shop",
    "quarantine": "gateway.cli.admin.quarantine",
    "strike": "gateway.cli.admin.quarantine",
    "set-aside": "gateway.cli.admin.set_aside",
    "import": "gateway.cli.user.transfer",
    "export": "gateway.cli.user.transfer",
    "users": "gateway.cli.admin.users",
    "keys": "gateway.cli.admin.keys",
    "installs": "gateway.cli.admin.installs",
    "login": "gateway.cli.user.login",
    "check": "gateway.cli.user.check",
    "plan": "gateway.cli.user.plan",
    "backup": "gateway.cli.admin.backup",
    "restore": "gateway.cli.admin.backup",
    "ray": "gateway.cli.admin.cluster",
    "stop-actors": "gateway.cli.admin.cluster",
    "sim": "sim.cli.group",
    "bench": "sim.cli.bench",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = import_module(_COMMANDS[cmd_name])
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
    click.echo(f"lowtide: {plain(reason)}", err=True)
    sys.exit(status)

"""`lowtide demo`: a scratch server with simulated shops, to try the app on."""

import click

from lowtide.errors import UserError


@click.command()
@click.option("--browser/--no-browser", default=True, help="Open the app in a browser.")
@click.option("--ray", is_flag=True, help="Run on Ray, which starts more slowly.")
@click.option("--drop-after", type=click.FloatRange(0), default=25, help="Seconds until the sale.")
def demo(browser: bool, ray: bool, drop_after: float) -> None:
    """Try Lowtide on simulated shops with a year of history. Nothing is kept."""
    import asyncio
    import threading
    import webbrowser

    from sim.harness.server import ServerFault
    from sim.scenarios.demo.run import run

    def show(link: str) -> None:
        click.echo(f"Open {link}")
        if browser:
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    try:
        asyncio.run(run(click.echo, show, ray=ray, drop_after_s=drop_after))
    except ServerFault as fault:
        raise UserError(str(fault)) from None

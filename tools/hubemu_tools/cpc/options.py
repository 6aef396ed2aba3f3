"""The options that the radio commands share."""

import click

port_argument = click.argument("port")
baud_option = click.option(
    "--baud",
    type=click.IntRange(1200, 12_000_000),
    help="The port's baud rate. Default: search.",
)
flow_option = click.option(
    "--flow",
    "rtscts",
    type=click.Choice(["rtscts", "none"]),
    callback=lambda ctx, param, value: None if value is None else value == "rtscts",
    help="The port's flow control. Default: what the radio asks for.",
)

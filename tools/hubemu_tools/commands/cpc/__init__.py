import click

from ...lazy_group import LazyGroup

COMMANDS = {
    "probe": ("commands.cpc.probe", "Find out what is on a serial port."),
    "bridge": ("commands.cpc.bridge", "Offer a radio's endpoints to clients that know no CPC."),
    "serve": ("commands.cpc.serve", "Offer the emulated radio and its devices to any CPC host."),
    "bind": ("commands.cpc.bind", "Share a key with a radio that encrypts its link."),
    "flash": ("commands.cpc.flash", "Upload a GBL image through the radio's bootloader."),
}


@click.group(cls=LazyGroup, table=COMMANDS)
def cpc() -> None:
    """Work with an MG24 radio, real or emulated, over CPC."""

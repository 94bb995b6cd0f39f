"""Hands a world a provider's receipt for a message that it sent."""

from tidings.channels.receipt import Receipt
from tidings.core.channel import Channel


def report(world, message, kind, channel=Channel.EMAIL, **more):
    world.services.receipts.record([Receipt(channel, kind, kind, ref=message.ref, **more)])

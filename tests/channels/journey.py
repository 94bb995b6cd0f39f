"""The made-up channels meet templates, routing, preferences, caps, retries, receipts and erasure."""

from tests.support.made_up_channels import NAMES, Page
from tests.support.world import World
from tidings.config.lanes import lanes_of
from tidings.providers.api import Channel, Receipt, ReceiptStatus, Unavailable

PROVIDERS = "".join(f'[[providers]]\nname = "{n}"\ntype = "{n}"\nrate = 10\nsecret = "s"\n' for n in NAMES)
ALERT = 'category = "orders"\npager.line = "Page {{ n }}"\nfax.line = "Fax {{ n }}"'


def run():
    world = World('[caps]\npager = "2/1d"', providers=PROVIDERS, ORDER=ALERT)
    pager, fax = world.providers["pager"], world.providers["fax"]
    world.user()
    lanes = [lane.name for lane in lanes_of(world.config)]
    assert lanes == ["office-critical", "office-transactional", "office-bulk"]

    world.request("both", channel=None)
    world.run()
    assert [(call.address, call.content) for call in pager.calls] == [("ana", Page("Page 1"))]
    assert [(call.address, call.content) for call in fax.calls] == [("+12025550143", Page("Fax 1"))]

    world.services.receipts.record([Receipt(Channel("fax"), ReceiptStatus.DELIVERED, "ok", fax.calls[0].ref)])
    assert (world.outcome("both", "FAX"), world.outcome("both", "PAGER")) == ("DELIVERED", "SENT_TO_PROVIDER")

    pager.script.append(Unavailable("busy"))
    world.services.users.patch_preferences("ana", {"channels": {"FAX": False}})
    for name, channel in (("retried", "pager"), ("capped", "PAGER"), ("refused", "FAX")):
        world.request(name, channel=channel)
        world.run()
    assert [world.outcome(name) for name in ("retried", "capped", "refused")] == [
        "SENT_TO_PROVIDER",
        ("SKIPPED", "capped"),
        ("SKIPPED", "opted_out"),
    ]

    world.services.privacy.erase_user("ana")
    assert world.deliveries("both") == {}
    return "finished"

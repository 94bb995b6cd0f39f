import pytest

from tests.support.world import ORDER, World

TWO_FOR_SMS = """
providers = [
    { name = "first", type = "twilio", sender = "+12025550100", secret = "t", rate = 10 },
    { name = "second", type = "sns", rate = 10 },
]
"""


@pytest.fixture
def world():
    world = World(HELD='on_unknown = "hold"' + ORDER)
    world.user()
    return world


@pytest.fixture
def pair():
    world = World('caps = { sms = "off" }', providers=TWO_FOR_SMS)
    world.user()
    return world

"""The rate limiter of a provider that is fast enough to have several items."""

from tests.support.world import PROVIDERS, World
from tidings.channels.outcome import Unavailable
from tidings.core.values import Priority
from tidings.ratelimit.circuit import Circuit
from tidings.ratelimit.item import limiter_keys
from tidings.ratelimit.limiter import RateLimiter, Slot


def test_a_circuit_that_opens_opens_the_providers_others_and_lifts_no_pause():
    world = World(providers=PROVIDERS.replace("rate = 100", "rate = 1500"))
    provider, items = world.config.provider("ses"), world.ports.limiter_store
    first, second, paused = limiter_keys(provider)
    items.swap_circuit(paused, old="", new=Circuit(paused=True).encode())
    limiter = RateLimiter([provider], Priority.TRANSACTIONAL, items, world.runtime, world.telemetry)

    def opened_after(delivery):
        limiter.report(Slot(provider, world.now, first), Unavailable("503"), delivery)
        return [bool(Circuit.decode(items.read(key).circuit).block) for key in (first, second)]

    assert [opened_after(each) for each in "abc"] == [[False, False], [False, False], [True, True]]
    assert Circuit.decode(items.read(paused).circuit) == Circuit(paused=True)

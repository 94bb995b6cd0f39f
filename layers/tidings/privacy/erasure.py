"""An erasure's work, stored before it starts, so that a repeat or the sweeper can finish it."""

from dataclasses import dataclass, replace

from tidings.channels.address_kind import AddressKind
from tidings.channels.registry import spec_of
from tidings.channels.whatsapp_ids import numbers_of
from tidings.core.channel import Channel
from tidings.core.impersonal import impersonal
from tidings.core.store import Key
from tidings.core.values import hashed
from tidings.users.profile import Profile
from tidings.users.suppression_list import hashed_suppression_key, suppression_key, suppression_keys


@impersonal("it holds only hashes, and is emptied when the erasure has been checked")
@dataclass(frozen=True)
class Erasure:
    at: float
    user: str | None = None  # None for the erasure of an address.
    address_keys: tuple[Key, ...] = ()
    other_keys: tuple[Key, ...] = ()  # Where WhatsApp's other forms of a number may be suppressed.
    tokens: tuple[str, ...] = ()
    holders: tuple[str, ...] = ()  # The users who have the address, until they have been erased.
    until: float = 0  # A sweep began to erase what was asked for up to this time, so each later one must too.
    swept: bool = False  # Whether everything has been erased once.
    check_at: float | None = None  # When the sweeper goes over it again. None once it has.

    @classmethod
    def of_user(cls, user: str, profile: Profile, at: float) -> "Erasure":
        tokens = tuple(hashed(device.token) for device in profile.devices)
        current = cls.of_addresses(at, profile.email, profile.phone)
        former = [
            hashed_suppression_key(channel, name.partition("#")[2])
            for name, until in profile.former.items()
            for channel in Channel
            if until > at and spec_of(channel).address.field == name.partition("#")[0]
        ]
        return replace(current, user=user, tokens=tokens, address_keys=(*current.address_keys, *former))

    @classmethod
    def of_addresses(cls, at: float, *addresses: str | None) -> "Erasure":
        known = [address for address in addresses if address]
        forms = [
            form for each in known if AddressKind.of(each) is AddressKind.PHONE for form in numbers_of(each)
        ]
        return cls(
            at,
            address_keys=tuple(key for address in known for key in suppression_keys(address)),
            other_keys=tuple(suppression_key(Channel.WHATSAPP, form) for form in forms if form not in known),
        )

    def added_to(self, earlier: "Erasure | None", check_at: float) -> "Erasure":
        if earlier is None or earlier.check_at is None:
            return replace(self, check_at=check_at)
        both = replace(
            earlier,
            at=max(self.at, earlier.at),
            address_keys=tuple(dict.fromkeys(earlier.address_keys + self.address_keys)),
            other_keys=tuple(dict.fromkeys(earlier.other_keys + self.other_keys)),
            tokens=tuple(dict.fromkeys(earlier.tokens + self.tokens)),
            holders=tuple(dict.fromkeys(earlier.holders + self.holders)),
        )
        return earlier if both == earlier else replace(both, swept=False, check_at=check_at)

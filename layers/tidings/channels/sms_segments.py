"""How carriers encode and split an SMS, which decides what it costs."""

from typing import Literal, NamedTuple

# The default alphabet of 3GPP TS 23.038, and its extension, whose characters count as two.
_BASIC = frozenset(
    "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞÆæßÉ !\"#¤%&'()*+,-./0123456789:;<=>?"
    "¡ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÑÜ§¿abcdefghijklmnopqrstuvwxyzäöñüà"
)
_EXTENDED = frozenset("\f^{}\\[~]|€")
_GSM = _BASIC | _EXTENDED


class SmsSize(NamedTuple):
    encoding: Literal["GSM-7", "UCS-2"]
    segments: int


def outside_gsm(text: str) -> list[str]:
    """The characters that make this text UCS-2."""
    return [character for character in dict.fromkeys(text) if character not in _GSM]


def sms_size(text: str) -> SmsSize:
    if _GSM.issuperset(text):
        return SmsSize("GSM-7", _parts([1 + (letter in _EXTENDED) for letter in text], alone=160, each=153))
    return SmsSize("UCS-2", _parts([1 + (letter > "\uffff") for letter in text], alone=70, each=67))


def _parts(widths: list[int], *, alone: int, each: int) -> int:
    if sum(widths) <= alone:
        return 1
    parts, used = 1, 0
    for width in widths:
        # A character that counts as two is never split between segments.
        if used + width > each:
            parts, used = parts + 1, 0
        used += width
    return parts

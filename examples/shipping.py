"""Typed functions with no harness. One of them has a bug: `gexplore fuzz examples/shipping.py`."""

import re

_ZONES = {"domestic": 4.0, "europe": 9.5, "overseas": 21.0}
_VOUCHER = re.compile(r"SAVE-(\d{2})-[A-Z]{4}")


def postage(zone: str, grams: list[int], express: bool = False) -> float:
    if zone.lower() not in _ZONES:
        raise ValueError(f"unknown zone: {zone}")
    price = _ZONES[zone.lower()]
    for weight in grams:
        if weight > 31_500:
            raise ValueError("too heavy for a parcel")
    return price * 2 if express else price


def discounted(cents: int, voucher: str) -> int:
    match = _VOUCHER.fullmatch(voucher)
    if not match:
        return cents
    if cents >= 250_000:
        return cents - cents // int(match[1])
    return cents - 100

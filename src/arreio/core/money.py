"""What replies cost, and the limit on that."""

import threading
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated

from msgspec import UNSET, Meta, Struct
from msgspec.structs import replace

from arreio.core.messages import Usage
from arreio.core.model import ModelInfo

Dollars = Annotated[float, Meta(ge=0, le=1e9)]
CACHE_WRITE_FACTOR = 1.25
"""Anthropic's, the only protocol that counts what is written to the cache."""


class Price(Struct, frozen=True, forbid_unknown_fields=True, rename="camel"):
    """Dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cached_input: Dollars | None = None
    cache_write: Dollars | None = None

    def of(self, usage: Usage, cache_writes: int) -> float:
        cached = self.input if self.cached_input is None else self.cached_input
        written = self.input * CACHE_WRITE_FACTOR if self.cache_write is None else self.cache_write
        fresh = max(usage.input_tokens - usage.cached_tokens - cache_writes, 0)
        reading = fresh * self.input + usage.cached_tokens * cached + cache_writes * written
        return (reading + usage.output_tokens * self.output) / 1e6


class Purse:
    """All that one run spends, over its conversations, subagents and jobs."""

    def __init__(self, prices: Mapping[str, Price], limit: float | None) -> None:
        self.spent = 0.0
        self.shortfall = ""
        """Why no more may be asked of a model."""
        self._prices = prices
        self._limit = limit
        self._lock = threading.Lock()

    def pay(self, info: ModelInfo, usage: Usage, cache_writes: int = 0) -> Usage:
        """The usage with its cost, where the provider reported one or there is a price."""
        price = self._price_of(info)
        if usage.cost_usd is UNSET and price and usage.total:
            usage = replace(usage, cost_usd=price.of(usage, cache_writes))
        with self._lock:
            self.spent += usage.cost_usd or 0
        if self._limit is None:
            return usage
        if self.spent >= self._limit:
            limit, spent = dollars(self._limit), dollars(self.spent)
            self.shortfall = f"The spending limit of {limit} (--max-cost) was reached, with {spent} spent."
        elif usage.cost_usd is UNSET and not info.is_local:
            remedy = "Its server counts no tokens." if price else "Give its price in the setting prices."
            self.shortfall = f"The cost of {info.name} is unknown, so --max-cost cannot be kept. {remedy}"
        return usage

    def take_over_from(self, old: "Purse") -> None:
        self.spent, self.shortfall = old.spent, old.shortfall

    def _price_of(self, info: ModelInfo) -> Price | None:
        """The longest pattern that fits is the most exact."""
        names = (info.name.lower(), f"{info.provider}/{info.name}".lower())
        fitting = [each for each in self._prices if any(fnmatchcase(name, each.lower()) for name in names)]
        return self._prices[max(fitting, key=len)] if fitting else None


def dollars(amount: float) -> str:
    return f"${amount:.2f}" if amount >= 1 or round(amount, 2) == round(amount, 4) else f"${amount:.4f}"

"""The answer to "may this call run?"."""

from collections.abc import Iterable

from msgspec import Struct

from arreio.safety.permissions.rules import Effect, Rule


class Decision(Struct, frozen=True):
    """Allow, ask or deny, with the reason to show and the rules that an "always" would add."""

    effect: Effect
    reason: str = ""
    always: tuple[str, ...] = ()
    """The allow rules that would settle this for good. Empty when no rule can."""
    is_firm: bool = False
    """Only a person can approve it, not a hook."""


ALLOW = Decision("allow")


def by_rule(rule: Rule) -> Decision:
    verb = "denies it" if rule.effect == "deny" else "asks first"
    return Decision(rule.effect, f"the rule {rule.written} {verb}", is_firm=True)


def strictest(decisions: Iterable[Decision]) -> Decision:
    """Deny beats ask, which beats allow."""
    asks = []
    for decision in decisions:
        if decision.effect == "deny":
            return decision
        if decision.effect == "ask":
            asks.append(decision)
    if not asks:
        return ALLOW
    rules = [rule for ask in asks for rule in ask.always] if all(ask.always for ask in asks) else []
    reasons = list(dict.fromkeys(ask.reason for ask in asks))
    return Decision(
        "ask", "; ".join(reasons[:3]), tuple(dict.fromkeys(rules)), any(ask.is_firm for ask in asks)
    )

"""Regular expressions that are compiled on first use. Compiled on import, they take a fifth of start-up."""

import re
from typing import Any, AnyStr, cast


class _LazyPattern:
    """Has whatever the compiled pattern has. Each attribute is looked up only once."""

    def __init__(self, source: Any, flags: int) -> None:
        self._source = source, flags

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = self.__dict__[name] = getattr(re.compile(*self._source), name)
        return value


def lazy_pattern(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Call its methods. The functions of `re` do not take it."""
    return cast("re.Pattern[AnyStr]", _LazyPattern(source, flags))

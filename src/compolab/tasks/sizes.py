"""Refusing, before any is drawn, more rows than memory could hold."""

from compolab.core.resources import require_memory

# The peak memory of generating and saving data sets of short and of long rows gives these.
_ROW_BYTES, _TOKEN_BYTES, _STATE_BYTES = 350, 28, 300


def require_room(rows: int, tokens: float, settings: str, *, as_states: bool = False) -> None:
    """Refuse rows of so many tokens each, on both sides, which `as_states` also make a machine."""
    size = rows * (_ROW_BYTES + tokens * (_STATE_BYTES if as_states else _TOKEN_BYTES))
    require_memory(size, f"{rows:,} rows of about {tokens:,.0f} tokens", f"Lower {settings}.")

"""Escape CSV cells that a spreadsheet would run as formulas."""

import re
from typing import Any

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def is_formula(value: Any) -> bool:
    """Whether a spreadsheet would run this cell."""
    return isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r")) and not NUMBER.fullmatch(value)


def escaped(value: Any) -> Any:
    return f"'{value}" if is_formula(value) else value

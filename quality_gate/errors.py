"""The one exception that users see."""

from importlib import import_module
from typing import Any

from quality_gate.text import redact


class GateError(Exception):
    """No judgement was possible. `errors` has one message for each fault."""

    def __init__(self, *errors: str) -> None:
        self.errors = [redact(error) for error in errors]
        super().__init__(*self.errors)

    def __str__(self) -> str:
        return "\n".join(self.errors)


def reason(error: BaseException) -> str:
    """The gist of a library's exception, without its plans and stack dumps."""
    text = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return redact(text.splitlines()[0])[:400].rstrip(".")


def optional(module: str, extra: str) -> Any:
    """Import a back end, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise GateError(
            f'This needs the {extra} extra ({reason(error)}). In a clone of quality-gate, run: pip install ".[{extra}]"'
        ) from None

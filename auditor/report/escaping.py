"""Users' text, made safe to show."""

import re

# Control characters, line separators, lone surrogates and the marks that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def plain(text: str) -> str:
    """``text`` on one line, with control characters and terminal escapes spelt out, as in ``\\x1b``."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)

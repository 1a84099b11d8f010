"""Which outcome is the good one, where a column's values or its name say so. Nothing here guesses."""

import re
from collections.abc import Sequence

from auditor.language.literal import as_text
from auditor.table.column import Value, fold


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that cut both ways stay out: a test can be positive, and a patient discharged.
_GOOD = _words(
    "accept accepted admit admitted approval approve approved awarded creditworthy eligible favorable "
    "favourable good grant granted hire hired offer offered originated paid pass passed promoted qualified "
    "repaid shortlisted success successful"
)
_BAD = _words(
    "bad decline declined default defaulted delinquent denial denied deny dismissed fail failed failure "
    "fired fraud ineligible refused reject rejected rejection reoffended unfavorable unfavourable "
    "unsuccessful"
)
_NEUTRAL = _words(
    "is was has got flag ind indicator yn y label target outcome decision status result pred predicted "
    "prediction model loan credit application applicant candidate job claim exam fully"
)
"""These may stand beside such a word. Any other might turn it round, as in repaid_late or passed_away."""
_DENIALS = _words("not no non never")
# Of amounts, those that a person plainly gets or pays. A price, a limit or a rate can be either.
_RECEIVED = _words("bonus compensation earnings income pay salaries salary wage wages")
_PAID = _words("fee fees penalty premium premiums surcharge")
_BESIDE_AMOUNTS = _words(
    "amount annual base eur gbp gross hourly insurance model monthly net offered pred predicted prediction "
    "quoted starting total usd weekly yearly"
)
_YES, _NO = _words("1 true t yes y"), _words("0 false f no n")


def favourable_values(column: str, values: Sequence[Value]) -> list[Value] | None:
    """Those of a column's distinct values that are evidently good. None if that is open for any value."""
    texts = [as_text(value) for value in values]
    senses = list(map(sense_of, texts))
    if all(text.casefold() in _YES | _NO for text in texts):
        senses = [sense_of(column) * (1 if text.casefold() in _YES else -1) for text in texts]
    elif sorted(senses) == [0, 1]:
        # Whatever the other value is, it is not the good one. A bad one says less: the other may be worse.
        senses = [sense or -1 for sense in senses]
    if not all(senses):
        return None
    return [value for value, sense in zip(values, senses, strict=True) if sense > 0] or None


def plainly(text: str) -> str:
    """1 for any word for yes, 0 for any for no, and otherwise the text whatever its case."""
    return "1" if fold(text) in _YES else "0" if fold(text) in _NO else fold(text)


def sense_of(text: str) -> int:
    """1 for good news, -1 for bad news, and 0 for a text that does not plainly say."""
    words = _words_in(text)
    telling = [word for word in words if word not in _NEUTRAL | _DENIALS]
    senses = {1 if word in _GOOD else -1 if word in _BAD else 0 for word in telling}
    if len(senses) != 1:
        return 0
    return senses.pop() * (-1 if _DENIALS.intersection(words) else 1)


def sense_of_amount(name: str) -> int:
    """1 for the name of an amount of which more is plainly better, -1 if less is, and 0 for any other."""
    telling = set(_words_in(name)) - _BESIDE_AMOUNTS
    return 0 if not telling else 1 if telling <= _RECEIVED else -1 if telling <= _PAID else 0


def _words_in(text: str) -> list[str]:
    return [word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W_]", text)]

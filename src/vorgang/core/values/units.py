"""The words around a number that say how much it is, and that it is money."""

import re

GAP = " \u00a0\u202f\u2009"
_CODES = "eur|usd|chf|gbp|jpy|cny|rmb|inr|cad|aud|nzd|sek|nok|dkk|pln|czk|huf|mxn|brl|zar|hkd|sgd|aed|thb"
CURRENCY = rf"[€$£¥₹]|euros?|{_CODES}|dollars?|franken|francs?|pounds?|pfund|yen|cents?"
NO_AMOUNT = rf"(?![.,]?\d|\s{{0,3}}(?:%|(?:{CURRENCY})(?![a-z])))"
MONEY_AFTER = re.compile(rf"(?:[.,][-–—]{{1,2}})?\s{{0,3}}(?:{CURRENCY})(?![a-z])", re.I)
MONEY_BEFORE = re.compile(rf"(?<![a-z])(?:{CURRENCY})\s*$", re.I)
_SCALES = {
    12: "dutzend dozen",
    10**2: "hundert hundred",
    10**3: "tausend thousand tsd teur t€ k",
    10**5: "lakh lakhs",
    10**6: "million millionen millions mio mill mil mln mn",
    10**7: "crore crores",
    10**9: "milliarde milliarden mrd mia billion billions bln bn",
    10**12: "billionen trillion trillions",
}
FACTORS = {word: factor for factor, names in _SCALES.items() for word in names.split()}
SCALE = "|".join(sorted(FACTORS, key=len, reverse=True))


def factor(scale: str, german: bool) -> int:
    return 10**12 if german and scale.lower() == "billion" else FACTORS.get(scale.lower(), 1)

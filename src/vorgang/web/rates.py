"""How often one address may send a form."""

import ipaddress
from collections import OrderedDict
from datetime import datetime
from math import ceil

HOUR = 3600
MAX_ADDRESSES = 50_000  # some 10 MB. Past that, the one that has been quiet longest starts afresh


def sender(host: str) -> str:
    """One household has a whole IPv6 network to pick addresses from."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host[:64]
    if isinstance(address, ipaddress.IPv4Address):
        return str(address)
    return str(address.ipv4_mapped or int(address) >> 64)


class Allowances:
    """An hour's allowance can be used at once, and comes back evenly."""

    def __init__(self) -> None:
        self._whole_again: OrderedDict[str, float] = OrderedDict()

    def wait(self, host: str, per_hour: int, now: datetime) -> int:
        """Takes one from the allowance and gives 0, or gives the seconds until there is one again."""
        key, moment = sender(host), now.timestamp()
        owed = min(max(self._whole_again.pop(key, 0) - moment, 0), HOUR)
        wait = max(ceil(round(owed + HOUR / per_hour - HOUR, 3)), 0)
        self._whole_again[key] = moment + owed + (0 if wait else HOUR / per_hour)
        if len(self._whole_again) > MAX_ADDRESSES:
            self._whole_again.popitem(last=False)
        return wait

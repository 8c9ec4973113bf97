"""Ranges that come from IPAM pools. EC2 shows such a range, but never its pool."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

from pydantic import Field

from sailplane.engine.api.driver import Target
from sailplane.kinds.aws.ec2._shared import given
from sailplane.kinds.fields import Text
from sailplane.manifests.blocks import FieldError
from sailplane.manifests.values import Values

PoolId = Annotated[Text, Field(examples=["ipam-pool-0123456789abcdef0"])]


class Family(NamedTuple):
    """The fields that ask for a range of one IP version, by their names in EC2's calls."""

    block: str
    pool: str
    length: str

    def request(self, desired: Values) -> Values:
        # EC2 refuses a length beside a range, and a cluster's export holds both.
        return given(desired, self.pool) | (given(desired, self.block) or given(desired, self.length))

    def note_pool(self, target: Target) -> None:
        """Stores the pool before the range is requested. EC2 never shows it, so a crash would lose it."""
        target.memory[self.pool] = target.desired.get(self.pool, "")
        target.save_memory()

    def shown(self, target: Target, block: str | None) -> Values:
        """The pool and length of a range. For one that Sailplane did not ask for, the manifest's pool is believed."""
        if not block:
            return {}
        pool = given(target.last_applied | target.memory, self.pool)
        return pool | ({self.length: _length(block)} if pool or self.length in target.desired else {})

    def field_errors(self, values: Values, lengths: range) -> Iterator[FieldError]:
        """`values` are in the manifest's shape."""
        block, pool, length = (name[0].lower() + name[1:] for name in self)
        if pool in values and not values[pool].startswith("ipam-pool-"):
            yield FieldError((pool,), "must be an id that starts with ipam-pool-")
        if length not in values:
            return
        if values[length] not in lengths:
            steps = f", in steps of {lengths.step}" if lengths.step > 1 else ""
            yield FieldError((length,), f"must be between {lengths[0]} and {lengths[-1]}{steps}")
        elif block in values and not values[block].endswith(f"/{values[length]}"):
            yield FieldError((length,), f"contradicts {block}")
        elif not values.keys() & {pool, f"{pool}Ref", f"{pool}Selector"}:
            yield FieldError((length,), f"needs {pool}")


IPV4 = Family("CidrBlock", "Ipv4IpamPoolId", "Ipv4NetmaskLength")
IPV6 = Family("Ipv6CidrBlock", "Ipv6IpamPoolId", "Ipv6NetmaskLength")


def _length(block: str) -> int:
    return int(block.partition("/")[2])

"""Address ranges: how EC2 spells them, and which it refuses."""

from collections.abc import Iterator
from ipaddress import IPv4Network, IPv6Network, ip_network

from sailplane.manifests.blocks import FieldError

IPV4_SIZES = range(16, 29)

_EXAMPLES = {4: "10.0.0.0/16", 6: "2001:db8::/56"}
_RESERVED = [IPv4Network(block) for block in ("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/4")]


def canonical_cidr(value: str) -> str:
    """EC2 clears the host bits and shortens IPv6 addresses."""
    return str(_parse(value) or value)


def overlap(one: str, other: str) -> bool:
    first, second = _parse(one), _parse(other)
    return first is not None and second is not None and first.version == second.version and first.overlaps(second)


def cidr_errors(field: str, value: str, version: int) -> Iterator[FieldError]:
    network = _parse(value)
    if network is None or network.version != version:
        yield FieldError((field,), f"must be an IPv{version} range such as {_EXAMPLES[version]}")


def ipv4_block_errors(field: str, value: str) -> Iterator[FieldError]:
    """For the range of a VPC or a subnet."""
    yield from cidr_errors(field, value, 4)
    network = _parse(value)
    if isinstance(network, IPv4Network):
        if network.prefixlen not in IPV4_SIZES:
            yield FieldError((field,), "must be between /16 and /28")
        elif reserved := next((block for block in _RESERVED if block.overlaps(network)), None):
            yield FieldError((field,), f"lies in the reserved range {reserved}")


def ipv6_sizes(longest_prefix: int) -> range:
    return range(44, longest_prefix + 1, 4)


def ipv6_block_errors(field: str, value: str, longest_prefix: int) -> Iterator[FieldError]:
    yield from cidr_errors(field, value, 6)
    network = _parse(value)
    if isinstance(network, IPv6Network) and network.prefixlen not in ipv6_sizes(longest_prefix):
        yield FieldError((field,), f"must be between /44 and /{longest_prefix}, in steps of 4")


def _parse(value: str) -> IPv4Network | IPv6Network | None:
    # Python would also take a bare address or a netmask.
    if not value.partition("/")[2].isdigit():
        return None
    try:
        return ip_network(value, strict=False)
    except ValueError:
        return None

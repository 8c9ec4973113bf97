"""An app's ingress."""

from collections.abc import Iterator
from ipaddress import IPv4Network
from typing import Annotated, Literal

from pydantic import Field

from sailplane.kinds.azure.containerapp._fields import BY_NAME, Name, Port, Suffix, entry_keys, repeats
from sailplane.kinds.azure.ids import ResourceId
from sailplane.kinds.fields import BLANK_IS_UNSET, Flag, Text
from sailplane.manifests.blocks import Block, FieldError, WholeBlock
from sailplane.manifests.markers import Cloud, Normalise, Reset, Unordered
from sailplane.manifests.values import Values

_Set = Annotated[list[str] | None, Unordered()]


class Cors(WholeBlock):
    allowed_origins: Annotated[list[str], Field(min_length=1), Unordered()]
    allowed_methods: _Set = None
    allowed_headers: _Set = None
    exposed_headers: Annotated[_Set, Cloud("exposeHeaders")] = None
    allow_credentials_enabled: Annotated[Flag, Cloud("allowCredentials")] = None
    max_age_in_seconds: Annotated[int | None, Field(ge=0, lt=2**31), Cloud("maxAge"), Reset(None, (0,))] = None
    """How long a browser may keep the answer to a preflight request."""


class Restriction(WholeBlock):
    name: Name
    action: Literal["Allow", "Deny"]
    """The same for every rule. Addresses that match none get the opposite."""
    ip_address_range: Annotated[str, Normalise(lambda block: block.removesuffix("/32"))]
    """An IPv4 address or CIDR block."""
    description: Text = None

    def field_errors(self) -> Iterator[FieldError]:
        try:
            IPv4Network(self.ip_address_range, strict=False)
        except ValueError:
            yield FieldError(("ipAddressRange",), "must be an IPv4 address or block, such as 203.0.113.0/24")


class Weight(Block):
    percentage: Annotated[int, Field(ge=0, le=100), Cloud("weight")]
    latest_revision: bool | None = None
    """Follows whichever revision is the latest. It beats `revisionSuffix`."""
    revision_suffix: Suffix = None
    label: Text = None
    """Gives the revision an address of its own."""

    def field_errors(self) -> Iterator[FieldError]:
        if not (self.latest_revision or self.revision_suffix):
            yield FieldError((), "needs latestRevision: true, or a revisionSuffix")


def _spelt_out(weights: list[Values]) -> list[Values]:
    """Weights must total 100, so they are compared and replaced as a whole."""
    whole = [
        {
            "latestRevision": bool(weight.get("latestRevision")),
            "revisionSuffix": "" if weight.get("latestRevision") else weight.get("revisionSuffix", ""),
            "label": weight.get("label", ""),
            "percentage": weight.get("percentage", 0),
        }
        for weight in weights
    ]
    return sorted(whole, key=lambda weight: tuple(weight.values()))


class Domain(WholeBlock):
    name: Annotated[str, Field(pattern=r"^(\*\.)?[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)+$", examples=["shop.example.com"])]
    certificate_id: Annotated[ResourceId | None, BLANK_IS_UNSET] = None
    """A certificate of the app's environment."""
    certificate_binding_type: Annotated[
        Literal["Auto", "Disabled", "SniEnabled", ""] | None, BLANK_IS_UNSET, Cloud("bindingType"), Reset("Disabled")
    ] = None

    def field_errors(self) -> Iterator[FieldError]:
        if self.certificate_binding_type == "SniEnabled" and not self.certificate_id:
            yield FieldError(("certificateId",), "is required for SniEnabled")


class Ingress(WholeBlock):
    target_port: Port
    """The port that a container listens on."""
    external_enabled: Annotated[Flag, Cloud("external")] = None
    """Takes connections from outside the environment."""
    transport: Annotated[Literal["auto", "http", "http2", "tcp", ""] | None, BLANK_IS_UNSET, Reset("auto")] = None
    exposed_port: Annotated[int | None, Field(ge=0, le=65535), Reset(0)] = None
    """The port that TCP clients connect to. Default: the target port."""
    allow_insecure_connections: Annotated[Flag, Cloud("allowInsecure")] = None
    """Serves plain HTTP instead of redirecting it."""
    client_certificate_mode: Annotated[
        Literal["accept", "ignore", "require", ""] | None, BLANK_IS_UNSET, Reset("ignore")
    ] = None
    cors: Annotated[Cors | None, Cloud("corsPolicy")] = None
    ip_security_restriction: Annotated[list[Restriction] | None, Cloud("ipSecurityRestrictions"), Unordered("name")] = (
        None
    )
    """The whole list: a rule that someone else adds is drift."""
    traffic_weight: Annotated[
        list[Weight] | None,
        Cloud("traffic"),
        Normalise(_spelt_out),
        Reset([{"latestRevision": True, "percentage": 100}]),
    ] = None
    custom_domain: Annotated[list[Domain] | None, Cloud("customDomains"), BY_NAME] = None
    """Domains that were bound in another way are kept."""

    def field_errors(self) -> Iterator[FieldError]:
        if self.exposed_port and self.transport != "tcp":
            yield FieldError(("exposedPort",), "needs the transport tcp")
        if self.allow_insecure_connections and self.transport == "tcp":
            yield FieldError(("allowInsecureConnections",), "does not go with the transport tcp")
        if len({rule.action for rule in self.ip_security_restriction or ()}) > 1:
            yield FieldError(("ipSecurityRestriction",), "must be all Allow or all Deny")
        if self.traffic_weight is not None and (total := sum(w.percentage for w in self.traffic_weight)) != 100:
            yield FieldError(("trafficWeight",), f"the percentages total {total}, and must total 100")
        yield from repeats(entry_keys(self, "label", "traffic_weight"))
        yield from repeats(entry_keys(self, "name", "ip_security_restriction"))
        yield from repeats((path, str(name).lower()) for path, name in entry_keys(self, "name", "custom_domain"))


class IngressStatus(Ingress):
    fqdn: str | None = None

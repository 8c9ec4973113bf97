"""Hands each EC2 call to the function of the same name in one of this package's modules, or else to moto."""

from botocore import xform_name
from moto.ec2.exceptions import EC2ClientError
from moto.ec2.responses import EC2Response
from werkzeug import Response

from sailplane.sandbox.aws.ec2 import (
    elastic_ips,
    gateways,
    groups,
    ipam,
    nat_gateways,
    permissions,
    placement,
    routing,
    subnets,
    tags,
    templates,
    vpcs,
)
from sailplane.sandbox.aws.ec2.region import find_region
from sailplane.sandbox.aws.ec2.request import Request
from sailplane.sandbox.call import AwsError, Call, through_moto
from sailplane.sandbox.timeline import Timeline

_MODULES = (
    elastic_ips,
    gateways,
    groups,
    ipam,
    nat_gateways,
    permissions,
    placement,
    routing,
    subnets,
    tags,
    templates,
    vpcs,
)


class Ec2:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._moto = through_moto(EC2Response)

    def __call__(self, call: Call) -> Response:
        name = xform_name(call.operation)
        operation = next((getattr(module, name) for module in _MODULES if hasattr(module, name)), None)
        if operation is None:
            return self._moto(call)
        params = dict(call.params)
        if params.pop("DryRun", False):
            raise AwsError("DryRunOperation", "Request would have succeeded, but DryRun flag is set.", 412)
        region = find_region(call.caller.account, call.region)
        try:
            result = operation(Request(region, self._timeline, call.caller, params))
        except EC2ClientError as error:
            raise AwsError(error.code, error.message) from error
        return call.reply(result)

"""CloudTrail: one trail over every account and region, which tells EventBridge of each write to a managed service."""

import json
import re
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from werkzeug import Response

from sailplane.sandbox.azure.call import AzureCall
from sailplane.sandbox.call import Call, Fake, Json
from sailplane.sandbox.identity import ACCOUNT, REGION, Principal

TRAIL = "sandbox"

_ARN = f"arn:aws:cloudtrail:{REGION}:{ACCOUNT}:trail/{TRAIL}"
_SERVICES = ("autoscaling", "batch", "ec2", "iam")
_READS = ("Describe", "Get", "List")
_WRAPPED = re.compile("LaunchTemplate|ModifySecurityGroupRules|RuleDescriptions|CidrBlock|Tenancy|NatGateway")
"""EC2's newer calls, which are logged as they were sent, inside a wrapper."""
_ERROR_CODE = re.compile(r'<Code>([^<]+)|"__type": *"([^"]+)')


class CloudTrail(Fake):
    """It stands before the services, as an interceptor, through `record`."""

    def __init__(self, publish: Callable[[Json], None]) -> None:
        self._publish = publish
        self._exists = self._logging = True
        self._selectors: Json = {"EventSelectors": [{"ReadWriteType": "All", "IncludeManagementEvents": True}]}

    def record(self, call: Call | AzureCall, proceed: Callable[[Call | AzureCall], Response]) -> Response:
        response = proceed(call)
        is_on = self._exists and self._logging
        if is_on and isinstance(call, Call) and call.service in _SERVICES and not call.operation.startswith(_READS):
            self._publish(json.loads(json.dumps(_event(call, response), default=str)))
        return response

    def is_mine(self, call: Call) -> bool:
        params = call.params
        names = params.get("trailNameList") or [params.get("Name") or params.get("TrailName") or TRAIL]
        return self._exists and not {TRAIL, _ARN}.isdisjoint(names)

    def describe_trails(self, call: Call) -> Json:
        trail = {"Name": TRAIL, "TrailARN": _ARN, "HomeRegion": REGION}
        trail_list = [trail | {"IsMultiRegionTrail": True, "IncludeGlobalServiceEvents": True}]
        return {"trailList": trail_list}

    def get_trail_status(self, call: Call) -> Json:
        return {"IsLogging": self._logging}

    def get_event_selectors(self, call: Call) -> Json:
        return {"TrailARN": _ARN} | self._selectors

    def put_event_selectors(self, call: Call) -> Json:
        """They are shown, and filter nothing."""
        self._selectors = {name: value for name, value in call.params.items() if name != "TrailName"}
        return self.get_event_selectors(call)

    def start_logging(self, call: Call) -> Json:
        self._logging = True
        return {}

    def stop_logging(self, call: Call) -> Json:
        self._logging = False
        return {}

    def delete_trail(self, call: Call) -> Json:
        self._exists = False
        return {}


def _event(call: Call, response: Response) -> Json:
    time, region = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), REGION if call.service == "iam" else call.region
    detail = {
        "eventVersion": "1.10",
        "userIdentity": _identity(call.caller),
        "eventTime": time,
        "eventSource": f"{call.service}.amazonaws.com",
        "eventName": call.operation,
        "awsRegion": region,
        "sourceIPAddress": "127.0.0.1",
        "userAgent": call.request.headers.get("User-Agent", ""),
        "requestParameters": _parameters(call),
        "responseElements": None,
        "requestID": str(uuid.uuid4()),
        "eventID": str(uuid.uuid4()),
        "readOnly": False,
        "eventType": "AwsApiCall",
        "managementEvent": True,
        "recipientAccountId": call.caller.account,
        "eventCategory": "Management",
    }
    if response.status_code >= 400:
        code = _ERROR_CODE.search(response.get_data(as_text=True))
        detail["errorCode"] = (code[1] or code[2]) if code else response.headers.get("X-Amzn-ErrorType", "Unknown")
    return {
        "version": "0",
        "id": str(uuid.uuid4()),
        "detail-type": "AWS API Call via CloudTrail",
        "source": f"aws.{call.service}",
        "account": call.caller.account,
        "time": time,
        "region": region,
        "resources": [],
        "detail": detail,
    }


def _identity(caller: Principal) -> Json:
    identity = {"arn": caller.arn, "accountId": caller.account}
    if caller.role_arn is None:
        return {"type": "IAMUser", **identity, "userName": caller.session}
    issuer = {"type": "Role", "arn": caller.role_arn, "accountId": caller.account}
    return {"type": "AssumedRole", **identity, "sessionContext": {"sessionIssuer": issuer}}


def _parameters(call: Call) -> Any:
    params = call.params
    if call.service == "batch":
        return params | {name: quote(params[name], safe="") for name in ("resourceArn",) if name in params}
    if call.service != "ec2":
        return _lower_camel(params, lambda items: items)
    if _WRAPPED.search(call.operation):
        return {f"{call.operation}Request": params}
    if call.operation in ("CreateTags", "DeleteTags"):
        resources = [{"ResourceId": name} for name in params.get("Resources", [])]
        params = {"ResourcesSet": resources, "TagSet": params.get("Tags", [])}
    return _lower_camel(params, lambda items: {"items": items})


def _lower_camel(value: Any, as_list: Callable[[list[Any]], Any]) -> Any:
    if isinstance(value, list):
        return as_list([_lower_camel(item, as_list) for item in value])
    if isinstance(value, dict):
        return {name[:1].lower() + name[1:]: _lower_camel(item, as_list) for name, item in value.items()}
    return value

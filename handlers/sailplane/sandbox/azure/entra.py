"""Entra's token endpoint, and the one that App Service gives an app for its managed identities.

Users cannot register anything here, so every tenant exists, and so does each client that nobody has described.
"""

import base64
import json
import time
import uuid
from dataclasses import dataclass, field
from typing import NamedTuple

from joserfc import jws, jwt
from joserfc.errors import JoseError
from joserfc.jwk import OctKey
from werkzeug import Response

from sailplane.sandbox.aws.sts import signing_key
from sailplane.sandbox.azure.call import AzureCall, AzureError, Json, json_reply, require
from sailplane.sandbox.identity import AZURE_TENANT, Keyring

IDENTITY_PATH = "/msi/token"
TOKEN_PATH = "/oauth2/v2.0/token"
DISCOVERY_PATH = "/v2.0/.well-known/openid-configuration"
SYSTEM_ASSIGNED = "00000000-0000-4000-8000-000000000003"
TOKEN_SECONDS = 3600


def principal_id(client_id: str) -> str:
    """A client's object id, which is its tokens' subject."""
    return str(uuid.uuid5(uuid.UUID(AZURE_TENANT), client_id.lower()))


class Federation(NamedTuple):
    issuer: str
    subject: str
    audience: str = "api://AzureADTokenExchange"


@dataclass
class Client:
    secrets: list[str] = field(default_factory=list)
    thumbprints: list[bytes] = field(default_factory=list)
    """Of its certificates, by SHA-1 or SHA-256. A signature is not checked."""
    federation: Federation | None = None
    assigned: bool = False
    """It is one of the Function app's managed identities."""


class Grant(NamedTuple):
    client_id: str
    resource: str
    expires: int


class EntraCall(AzureCall):
    service = "entra"

    @property
    def operation(self) -> str:
        return "GetToken" if self.request.path.endswith(TOKEN_PATH) else "GetConfiguration"

    @property
    def params(self) -> Json:
        return self.request.form.to_dict() | {"tenant": self.request.path.split("/")[1]}

    def refuse(self, error: AzureError) -> Response:
        description = f"{error.code}: {error.message} Trace ID: {uuid.uuid4()}"
        kind = "invalid_client" if error.status == 401 else "invalid_request"
        return json_reply({"error": kind, "error_description": description}, error.status, error.headers)


class IdentityCall(AzureCall):
    service = "identity"
    operation = "GetToken"

    @property
    def params(self) -> Json:
        return self.request.args.to_dict()

    def refuse(self, error: AzureError) -> Response:
        return json_reply({"statusCode": error.status, "message": error.message}, error.status, error.headers)


class Entra:
    def __init__(self, keyring: Keyring) -> None:
        self.clients: dict[str, Client] = {}
        """By client id in lower case. One that is described here signs in only as its description allows."""
        self.grants: dict[str, Grant] = {}
        """By token."""
        self._keyring = keyring
        self._key = OctKey.generate_key(256)

    def __call__(self, call: EntraCall | IdentityCall) -> Response:
        if isinstance(call, IdentityCall):
            return self._managed_identity(call)
        if call.operation == "GetToken":
            return self._client_credentials(call)
        tenant = f"https://{call.request.host}/{call.params['tenant']}"
        endpoints = {"token_endpoint": tenant + TOKEN_PATH, "authorization_endpoint": f"{tenant}/oauth2/v2.0/authorize"}
        return json_reply(endpoints | {"issuer": f"{tenant}/v2.0"})

    def check(self, call: AzureCall, *resources: str) -> None:
        """Refuses a token of its own that has expired, or is for another service. Any other token passes."""
        if grant := self.grant_of(call):
            require(time.time() < grant.expires, "ExpiredAuthenticationToken", "The token has expired.", 401)
            message = f"The token is for '{grant.resource}'."
            require(grant.resource.rstrip("/") in resources, "InvalidAuthenticationTokenAudience", message, 401)

    def grant_of(self, call: AzureCall) -> Grant | None:
        return self.grants.get(call.request.headers.get("Authorization", "").removeprefix("Bearer "))

    def _managed_identity(self, call: IdentityCall) -> Response:
        require(call.caller.function, "Unauthorized", "The X-IDENTITY-HEADER header is missing or wrong.", 401)
        client_id, resource = call.params.get("client_id", SYSTEM_ASSIGNED).lower(), call.params.get("resource", "")
        require(resource and call.params.get("api-version"), "BadRequest", "A parameter is missing.")
        client = self.clients.get(client_id)
        require(not client or client.assigned, "BadRequest", "Unable to load the proper Managed Identity.")
        token = self._issue(call, AZURE_TENANT, client_id, resource)
        return json_reply(token | {"expires_on": str(int(time.time()) + TOKEN_SECONDS), "resource": resource})

    def _client_credentials(self, call: EntraCall) -> Response:
        params = call.params
        require(params.get("grant_type") == "client_credentials", "AADSTS70003", "The grant type is unsupported.")
        client_id, scope = params.get("client_id", "").lower(), params.get("scope", "")
        require(scope.endswith("/.default"), "AADSTS1002012", "The scope must end in /.default.")
        secret, assertion = params.get("client_secret"), params.get("client_assertion")
        require(secret or assertion, "AADSTS7000218", "The request needs a secret or an assertion.", 401)
        if client := self.clients.get(client_id):
            if assertion:
                _check_assertion(client, assertion)
            else:
                require(secret in client.secrets, "AADSTS7000215", "The client secret is invalid.", 401)
        token = self._issue(call, params["tenant"], client_id, scope.removesuffix("/.default"))
        return json_reply(token | {"expires_in": TOKEN_SECONDS})

    def _issue(self, call: AzureCall, tenant: str, client_id: str, resource: str) -> Json:
        grant = Grant(client_id, resource, int(time.time()) + TOKEN_SECONDS)
        claims = {
            "iss": f"https://sts.windows.net/{tenant}/",
            "aud": resource,
            "sub": principal_id(client_id),
            "oid": principal_id(client_id),
            "tid": tenant,
            "appid": client_id,
            "exp": grant.expires,
            "uti": uuid.uuid4().hex,
        }
        token = self._keyring.issue_token(call.caller, jwt.encode({"alg": "HS256"}, claims, self._key))
        self.grants[token] = grant
        return {"access_token": token, "token_type": "Bearer"}


def _check_assertion(client: Client, assertion: str) -> None:
    try:
        signed = jws.extract_compact(assertion.encode())
        header, claims = signed.headers(), json.loads(signed.payload)
        if thumbprint := header.get("x5t#S256") or header.get("x5t"):
            known = base64.urlsafe_b64decode(f"{thumbprint}==") in client.thumbprints
            require(known, "AADSTS700027", "The certificate is not registered on the application.", 401)
            return
        jwt.decode(assertion, signing_key("RS256"), ["RS256"])
    except (JoseError, ValueError):
        raise AzureError("AADSTS50027", "The assertion is not a JWT that its issuer signed with RS256.", 401) from None
    require(time.time() < claims["exp"], "AADSTS700024", "The assertion has expired.", 401)
    trusted = client.federation or Federation("", "")
    for claim, wanted, code in zip(("iss", "sub", "aud"), trusted, ("700211", "700213", "700212"), strict=True):
        require(claims[claim] == wanted, f"AADSTS{code}", f"No federated identity record matches '{claim}'.", 401)

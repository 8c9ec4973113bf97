"""Storage accounts."""

import re

from werkzeug import Response

from sailplane.sandbox.azure.call import ArmCall, Json, require
from sailplane.sandbox.azure.generic.stored import Stored
from sailplane.sandbox.azure.operations import RESULT_HEADER


class StorageAccount(Stored):
    type = "Microsoft.Storage/storageAccounts"
    name_pattern = r"[a-z0-9]{3,24}"
    invalid_name_code = "AccountNameInvalid"
    patch_is_slow = delete_is_slow = False

    def admit(self, body: Json) -> None:
        super().admit(body)
        if isinstance(sku := body.get("sku"), dict):
            valid = re.fullmatch(r"(Standard|Premium)(V2)?_\w+", str(sku.get("name")))
            require(valid, "InvalidAccountType", f"There is no SKU '{sku.get('name')}'.")
            sku["tier"] = "Premium" if sku["name"].startswith("Premium") else "Standard"

    def put(self, call: ArmCall) -> Response:
        if self.body:
            return super().put(call)
        self.write(call.body())
        return Response(status=202, headers=self.begin("Creating", self.view).headers(call, RESULT_HEADER))

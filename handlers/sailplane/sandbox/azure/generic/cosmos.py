"""Cosmos DB's accounts."""

from sailplane.sandbox.azure.call import Json, require
from sailplane.sandbox.azure.generic.stored import Stored
from sailplane.sandbox.azure.locations import short


class CosmosAccount(Stored):
    type = "Microsoft.DocumentDB/databaseAccounts"

    def admit(self, body: Json) -> None:
        """A read shows its regions in four lists."""
        super().admit(body)
        given = body["properties"].get("locations", [])
        valid = isinstance(given, list) and all(isinstance(each, dict) and "locationName" in each for each in given)
        require(valid, "BadRequest", "Each of the locations needs a locationName.")
        regions = [
            each | {"id": f"{self.path.name}-{short(str(each['locationName']))}", "provisioningState": "Succeeded"}
            for each in given
        ]
        writing = [each for each in regions if not each.get("failoverPriority")]
        lists = dict.fromkeys(("locations", "readLocations", "failoverPolicies"), regions)
        body["properties"] |= lists | {"writeLocations": writing}

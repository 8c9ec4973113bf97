"""Express environments, which lack many features. A request that names no mode may get one."""

from sailplane.sandbox.azure.bodies import dig
from sailplane.sandbox.azure.call import Json, require

EXPRESS = "Express"


def check_environment(properties: Json) -> None:
    profiles = properties.get("workloadProfiles", [])
    _refuse(
        {
            "Azure Monitor Log Destination": dig(properties, "appLogsConfiguration.destination") == "azure-monitor",
            "Peer Traffic Encryption": dig(properties, "peerTrafficConfiguration.encryption.enabled"),
            "Workload Profiles": any(profile["workloadProfileType"] != "Consumption" for profile in profiles),
            "Zone Redundancy": properties["zoneRedundant"],
        }
    )


def check_app(body: Json) -> None:
    configuration, template = body["properties"]["configuration"], body["properties"]["template"]
    ingress = configuration.get("ingress", {})
    _refuse(
        {
            "System Assigned Identity": "SystemAssigned" in dig(body, "identity.type", ""),
            "Multiple Revisions": configuration["activeRevisionsMode"] != "Single",
            "Dapr": dig(configuration, "dapr.enabled"),
            "KeyVaultUrl in secrets": any("keyVaultUrl" in secret for secret in configuration.get("secrets", [])),
            "Ingress Transport": ingress.get("transport") in ("http2", "tcp"),
            "Insecure Ingress": ingress.get("allowInsecure"),
            "Custom Domains": ingress.get("customDomains"),
            "Sidecar Containers": len(template["containers"]) > 1,
            "Init Containers": template.get("initContainers"),
            "Revision Suffix": template.get("revisionSuffix"),
            "Volume Type": any(volume["storageType"] != "EmptyDir" for volume in template.get("volumes", [])),
        }
    )


def _refuse(used: dict[str, object]) -> None:
    for feature, is_used in used.items():
        message = f"'{feature}' is not supported on express environments."
        require(not is_used, "ExpressEnvironmentFeatureNotSupported", message)

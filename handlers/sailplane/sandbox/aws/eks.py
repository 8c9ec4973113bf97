"""EKS: moto's, with the settings of a cluster that it drops."""

from botocore import xform_name
from moto.core.responses import ActionResult
from moto.eks.responses import EKSResponse

_SETTINGS = ("accessConfig", "computeConfig", "deletionProtection", "storageConfig", "upgradePolicy")


class Eks(EKSResponse):
    def create_cluster(self) -> ActionResult:
        reply = super().create_cluster()
        for name in _SETTINGS:
            setattr(self.eks_backend.clusters[self._get_param("name")], xform_name(name), self._get_param(name))
        return reply

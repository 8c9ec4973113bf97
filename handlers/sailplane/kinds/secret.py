"""`v1 Secret`."""

from sailplane.manifests.catalog import Kind
from sailplane.manifests.secret import Secret

KINDS = [Kind("v1", "Secret", Secret, controller="secret")]

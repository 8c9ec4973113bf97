"""Other tools' ways to say "do not delete", and misspellings of ours that an earlier release stored."""

from unittest.mock import patch

import pytest

from tests.flow.sources.tools import roles, source
from tests.support.builders import annotated, labelled, role

FLUX = "kustomize.toolkit.fluxcd.io/prune"


@pytest.mark.parametrize(
    ("document", "name"),
    [
        (annotated(role("kept"), {"helm.sh/resource-policy": "keep"}), "helm.sh/resource-policy"),
        (labelled(role("kept"), **{FLUX: "disabled"}), FLUX),
    ],
)
def test_a_wish_to_keep_holds_the_deletion_and_is_named(estate, document, name):
    estate.apply(document)
    estate.apply()
    assert "kept" in roles(estate)
    assert f"protected by {name};" in estate.events("DeletionHeld")[-1]["message"]

    estate.apply(role("kept"))
    estate.apply()
    assert "kept" not in roles(estate)


def test_a_stored_near_miss_stays_managed_and_is_not_deleted(estate):
    document = annotated(role("kept"), {"sailplane.io/protect": "true", "crossplane.io/externalName": "other"})
    with patch("sailplane.manifests.metadata.errors_in", return_value=iter(())):
        estate.apply(document)
    estate.assert_at_rest()
    estate.assert_settled(1)

    estate.upload("estate.yaml", [document, role("new")])
    estate.run()
    assert "did you mean sailplane/protect?" in str(source(estate, "estate.yaml").errors)

    estate.apply()
    assert "kept" in roles(estate)
    assert "protected by sailplane.io/protect;" in estate.events("DeletionHeld")[-1]["message"]

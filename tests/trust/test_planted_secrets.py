"""A secret of each sort is planted, and looked for in all that the handlers and the commands put out."""

import base64
import json

import pytest
import yaml

from sailplane.sandbox.azure.entra import Client
from sailplane.sandbox.identity import AZURE_SUBSCRIPTION
from tests.flow.access.test_configs import from_secret
from tests.flow.azure.groups import CLIENT, FROM_SECRET, azure_config, principal_secret
from tests.kinds.azure.apps import app, secret_entry
from tests.kinds.azure.groundwork import WORKSPACES, environment, group, workspace
from tests.support.builders import provider_config, ref, secret, vpc, with_spec

STEM = "zq7xplanted"
"""A part of every planted value, short enough to outlast a message that cuts the value off."""


def planted_estate(edition):
    keys = f"[default]\naws_access_key_id={STEM}id\naws_secret_access_key={STEM}key{edition}\n"
    return [
        secret("vault", dbName="db", db=f"{STEM}value{edition}"),
        secret("aws", value=keys),
        principal_secret(clientSecret=f"{STEM}client", subscriptionId=AZURE_SUBSCRIPTION),
        provider_config(credentials=from_secret()),
        azure_config(credentials=FROM_SECRET),
        vpc(),
        group(),
        with_spec(workspace(), writeConnectionSecretToRef={"name": "logs", "namespace": "apps"}),
        environment(logAnalyticsWorkspaceIdRef=ref("logs")),
        app(secret=[secret_entry()]),
    ]


def broken_files():
    head = "apiVersion: v1\nkind: Secret\nmetadata: {name: broken}\n"
    bodies = [
        f'stringData: {{a: "{STEM}',
        f"stringData:\n\ta: {STEM}",
        f"stringData: {{a: {STEM}1, a: {STEM}2}}",
        f"stringData:\n  a: !{STEM} x",
        f'stringData:\n  a: "{STEM}\\q"',
        f"stringData:\n  a: {STEM}: {STEM}",
        f"stringData:\n  a: {{{{ {STEM} }}}}",
        f"stringData:\n  a: {STEM}\x00",
        f"stringData: {STEM}",
        f"stringdata: {{a: {STEM}}}",
        f"data: {{a: {STEM}!}}",
        f"stringData: {{a: {STEM * 20_000}}}",
        f"stringData: {{a: {STEM}}}\n---\nkind: Mystery",
    ]
    files = {f"broken/{number}.yaml": head + body for number, body in enumerate(bodies)}
    files["broken/misspelt.yaml"] = yaml.safe_dump(secret("broken", a=STEM) | {"kind": "Secrte"})
    files["broken/cut.json"] = json.dumps(secret("broken", a=STEM))[:-3]
    return files


def encodings(text):
    """The text, and the part of its base64 that does not depend on what surrounds it."""
    yield text
    for shift in range(3):
        yield base64.b64encode(b"\0" * shift + text.encode()).decode()[4:-4]


@pytest.mark.usefixtures("signed_in_to_azure")
def test_no_planted_secret_comes_out_anywhere(cli, estate, write, caplog):
    caplog.set_level("INFO", "sailplane")
    estate.cloud.application.azure.entra.clients[CLIENT] = Client(secrets=[f"{STEM}client"])
    write("good/estate.yaml", *planted_estate(1))
    results = [cli("sync good --dry-run", code=1), cli("sync good --wait")]
    estate.assert_settled()
    shared_keys = estate.cloud.arm(f"{WORKSPACES}/logs/sharedKeys", "POST").values()
    assert estate.cloud.arm("resourceGroups/shop/providers/Microsoft.App/containerApps/web/listSecrets", "POST") == {
        "value": [{"name": "db", "value": f"{STEM}value1"}]
    }

    write("good/estate.yaml", *planted_estate(2))
    results += [cli(f"sync good --dry-run -o {form}", code=1) for form in ("json", "markdown")]
    results += [cli("diff -f good", code=1), cli("validate -f good -o json")]
    estate.fail("arm:PUT containerApps", "Invalid", 400, message=f"'{STEM}value2' is not valid")
    results.append(cli("sync good --wait", code=1))
    assert "is not valid" in results[-1].err

    write("sent.yaml", secret("sent", a=f"{STEM}sent"))
    results.append(cli("apply -f sent.yaml --wait"))
    handed_over = [
        repr(call.request.data)
        for call in estate.cloud.log
        if call.name.startswith(("s3:", "sqs:")) and not call.caller.function
    ]

    files = broken_files()
    for name, text in files.items():
        write(name, text)
        estate.upload(name, text)
        if "\0" not in text:
            estate.send(text)
    estate.send_to_azure(files["broken/0.yaml"])
    estate.run()
    assert len(estate.events("Rejected")) == 2 * len(files)
    results += [cli("validate -f broken", code=1), cli("diff -f broken", code=2), cli("apply -f broken", code=1)]
    readers = ("get -A -o yaml", "get -A -o wide", "get sources", "events -A -o json", "export", "trace -A")
    results += map(cli, readers)
    results += [cli(f"describe {what}") for what in ("secret vault -n apps", "containerapp web", "workspace logs")]
    results.append(cli("doctor", code=1))

    sent = [f"{call.name} {call.params}" for call in estate.log if call.name.startswith(("dynamodb", "sns", "sqs"))]
    assert any(request.startswith("sns:PublishBatch") and "Rejected" in request for request in sent)
    logs = estate.output + caplog.text
    assert ("//web is failed" in logs, "VPC.ec2.aws.crossplane.io//main is done" in logs) == (True, True)
    lines = "\n".join([*sent, *handed_over, logs, *(result.out + result.err for result in results)]).splitlines()
    needles = [form for value in (STEM, *shared_keys) for form in encodings(value)]
    assert [line[:300] for line in lines if any(needle in line for needle in needles)] == []

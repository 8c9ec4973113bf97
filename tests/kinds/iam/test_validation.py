import pytest

from tests.kinds.ec2.manifests import errors, tags
from tests.kinds.iam.manifests import READ_ONLY, attachment, document, policy, profile, statement, trust
from tests.support.builders import named_externally, role

ANNOTATION = "metadata.annotations.crossplane.io/external-name"


@pytest.mark.parametrize(
    ("manifest", "path", "cause"),
    [
        (role("w" * 65), "metadata.name", "at most 64"),
        (named_externally(role("worker"), "the worker"), ANNOTATION, "letters, digits"),
        (role("worker", maxSessionDuration=3599), "maxSessionDuration", "3600"),
        (role("worker", maxSessionDuration=43201), "maxSessionDuration", "43200"),
        (role("worker", description="d" * 1001), "description", "1000"),
        (role("worker", description="a \N{EM DASH} b"), "description", "Latin-1"),
        (role("worker", path="/team"), "path", "start and end with /"),
        (role("worker", path="/a team/"), "path", "no spaces"),
        (role("worker", permissionsBoundary="ReadOnlyAccess"), "permissionsBoundary", "policy's ARN"),
        (role("worker", tags=tags(team="a, b")), "tags[0].value", "only letters"),
        (role("worker", tags=tags(team="a", Team="b")), "tags[1].key", "ignore case"),
        (policy(name="a reader"), "name", "letters, digits"),
        (policy(name="r" * 129), "name", "at most 128"),
        (policy(path="/a*/"), "path", "only letters"),
        (policy(tags=[{"key": "team#"}]), "tags[0].key", "only letters"),
        (named_externally(policy(), "reader"), ANNOTATION, "must be the policy's ARN"),
        (attachment(roleNameRef=None), "roleName", "required"),
        (attachment(policyArnRef=None), "policyArn", "required"),
        (attachment(policyArn="AmazonS3ReadOnlyAccess"), "policyArn", "policy's ARN"),
        (attachment(roleName="arn:aws:iam::123456789012:role/worker"), "roleName", "not its ARN"),
        (profile("h" * 129), "metadata.name", "at most 128"),
        (profile(role="a worker"), "role", "letters, digits"),
        (profile(path="team/"), "path", "start and end with /"),
    ],
)
def test_what_iam_would_refuse_is_refused(manifest, path, cause):
    found = errors(manifest)
    assert list(found) == [path]
    assert cause in found[path]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Statement: []", "is not JSON"),
        pytest.param("[" * 5000, "JSON", id="deeply nested"),
        ("[]", "object with a Statement"),
        (document(), "has an empty Statement"),
        ('{"Version": "2012-10-17", "statement": []}', "has no Statement, only Version, statement"),
        (document(statement(Action=[])), "statement 1 has an empty Action"),
        (document(statement(Resource="")), "statement 1 has an empty Resource"),
        (document("Allow"), "statement 1 must be a JSON object"),
        (document(statement(), version="2008-10-17"), "2012-10-17"),
        (document(statement()).replace("{", '{"Comment": "", ', 1), "unknown element Comment"),
        (document(statement(Resource="arn:aws:s3:::x")).replace(":x", ":\N{SNOWMAN}"), "U+2603"),
        (document(statement(), statement(Actions="s3:*")), "statement 2 has the unknown element Actions"),
        (document(statement(Effect="allow")), "needs an Effect"),
        (document(statement(Action=None)), "either Action or NotAction"),
        (document(statement(NotAction="s3:*")), "either Action or NotAction"),
        (document(statement(Action=["s3:*", "GetObject"])), '"GetObject", which must be'),
        (document(statement(Action=7)), "7, which must be"),
        (document(statement(Resource=None)), "either Resource or NotResource"),
        (document(statement(Resource="my-bucket")), "or an ARN"),
        (document(statement(Principal={"AWS": "*"})), "cannot have Principal"),
        (document(statement(Sid="read all")), "more than letters and digits"),
        (document(statement(Sid="Read"), statement(Sid="Read")), "repeats the Sid Read"),
        (document(statement(Condition={"Bool": True})), "needs a Condition"),
        pytest.param(document(*[statement()] * 120), "IAM takes 6144", id="too long"),
    ],
)
def test_a_malformed_policy_is_refused(text, cause):
    found = errors(policy(document=text))
    assert list(found) == ["document"]
    assert cause in found["document"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is not JSON"),
        (document(trust(Principal=None)), "needs a Principal"),
        (document(trust(Principal="*")), "needs a Principal"),
        (document(trust(Principal={"Services": "ec2.amazonaws.com"})), "needs a Principal"),
        (document(trust(Resource="*")), "cannot have Resource"),
        (document(trust(), version="2024-01-01"), "2012-10-17"),
    ],
)
def test_a_malformed_trust_policy_is_refused(text, cause):
    found = errors(role("worker", assumeRolePolicyDocument=text))
    assert list(found) == ["assumeRolePolicyDocument"]
    assert cause in found["assumeRolePolicyDocument"]


@pytest.mark.parametrize(
    "manifest",
    [
        named_externally(role("w" * 65), "Worker@home"),
        role("worker", path="/a/b/", permissionsBoundary=READ_ONLY, description="café", tags=tags(équipe="a b")),
        role("worker", assumeRolePolicyDocument=document(trust(Sid=""), trust(Sid=""), version="2008-10-17")),
        policy(
            document=document(statement(Action=None, NotAction="iam:*", Resource=None, NotResource="arn:aws:s3:::a"))
        ),
        policy(document=document(statement()) + " " * 7000),
        named_externally(policy(), "arn:aws-cn:iam::123456789012:policy/team/reader"),
        named_externally(attachment(), "worker-20240101000000000000000001"),
        attachment(roleNameRef=None, roleName="Worker", policyArnRef=None, policyArn=READ_ONLY),
        profile(roleRef=None, tags=[{"key": "team"}]),
    ],
)
def test_what_iam_takes_is_accepted(manifest):
    assert errors(manifest) == {}

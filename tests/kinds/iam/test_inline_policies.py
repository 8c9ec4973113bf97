import json

from tests.kinds.iam.manifests import allowing
from tests.kinds.iam.reading import inline_documents
from tests.kinds.iam.upbound import READ, ROLE, WRITE, inline, role


def test_only_changed_policies_are_written_and_only_dropped_ones_deleted(estate):
    estate.apply(role(inlinePolicy=inline(same=READ, edited=READ, dropped=READ)))
    start = len(estate.log)
    estate.apply(role(inlinePolicy=inline(edited=WRITE, same=json.dumps(json.loads(READ), indent=2))))
    writes = [call for call in estate.log[start:] if call.name in estate.cloud_writes(start)]
    assert [(call.name, call.params["PolicyName"]) for call in writes] == [
        ("iam:PutRolePolicy", "edited"),
        ("iam:DeleteRolePolicy", "dropped"),
    ]
    assert inline_documents(estate) == {"same": READ, "edited": WRITE}
    assert estate.at_provider(ROLE)["inlinePolicy"] == inline(edited=WRITE, same=READ)
    estate.assert_at_rest()


def test_an_edit_that_iam_refuses_leaves_the_working_policies(estate):
    estate.apply(role(inlinePolicy=inline(edited=READ, dropped=WRITE)))
    estate.fail("iam:PutRolePolicy", "MalformedPolicyDocument", 400, times=99)
    estate.apply(role(inlinePolicy=inline(edited=WRITE)))
    assert "MalformedPolicyDocument" in estate.message(ROLE)
    assert inline_documents(estate) == {"edited": READ, "dropped": WRITE}


def test_a_list_is_the_whole_list_and_an_empty_entry_means_none(estate):
    def add_theirs():
        estate.aws("iam").put_role_policy(RoleName="worker", PolicyName="theirs", PolicyDocument=WRITE)

    estate.apply(role(inlinePolicy=inline(ours=READ)))
    add_theirs()
    estate.aws("iam").put_role_policy(RoleName="worker", PolicyName="ours", PolicyDocument=WRITE)
    estate.sweep()
    assert inline_documents(estate) == {"ours": READ}

    add_theirs()
    estate.apply(role())
    assert inline_documents(estate) == {"theirs": WRITE}

    start = len(estate.log)
    estate.apply(role(inlinePolicy=[]))
    assert set(estate.cloud_calls(start)) == {"iam:GetRole"}

    for nothing in ({}, {"name": "", "policy": ""}):
        add_theirs()
        estate.apply(role(inlinePolicy=[nothing]))
        assert inline_documents(estate) == {}
        estate.assert_settled()
        estate.assert_at_rest()


def test_large_policies_can_be_renamed_and_trade_places_within_the_quota(estate):
    large = allowing([f"s3:Action{number}" for number in range(500)])
    for documents in ({"old": large}, {"first": READ, "second": large}, {"first": large, "second": READ}):
        estate.apply(role(inlinePolicy=inline(**documents)))
        assert inline_documents(estate) == documents


def test_ours_go_with_the_role_and_those_of_others_block_it(estate):
    estate.apply(role(inlinePolicy=inline(ours=READ)))
    iam = estate.aws("iam")
    iam.put_role_policy(RoleName="worker", PolicyName="theirs", PolicyDocument=READ)
    estate.apply(seconds=30)
    assert "still has inline policy theirs; " in estate.message(ROLE, "Ready")
    assert inline_documents(estate).keys() == {"ours", "theirs"}

    iam.delete_role_policy(RoleName="worker", PolicyName="theirs")
    estate.run()
    assert estate.records() == {}

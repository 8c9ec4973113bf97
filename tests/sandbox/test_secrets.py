import pytest

from tests.support.cloud import refused


@pytest.fixture
def secrets(cloud):
    secrets = cloud.aws("secretsmanager")
    secrets.create_secret(Name="s", SecretString="first")
    return secrets


def value(secrets, label):
    return secrets.get_secret_value(SecretId="s", VersionStage=label)["SecretString"]


def test_a_label_moves_only_when_it_is_named(secrets):
    secrets.put_secret_value(SecretId="s", SecretString="staged", VersionStages=["next"])
    assert secrets.get_secret_value(SecretId="s")["SecretString"] == "first"
    secrets.put_secret_value(SecretId="s", SecretString="second")
    assert [value(secrets, label) for label in ("AWSPREVIOUS", "AWSCURRENT", "next")] == ["first", "second", "staged"]


def test_moving_a_label_must_name_its_holder(secrets):
    holder = secrets.get_secret_value(SecretId="s")["VersionId"]
    staged = secrets.put_secret_value(SecretId="s", SecretString="staged", VersionStages=["next"])["VersionId"]
    move = {"SecretId": "s", "VersionStage": "AWSCURRENT", "MoveToVersionId": staged}
    with refused("InvalidParameterException", "RemoveFromVersionId"):
        secrets.update_secret_version_stage(**move)
    secrets.update_secret_version_stage(**move, RemoveFromVersionId=holder)
    assert [value(secrets, label) for label in ("AWSPREVIOUS", "AWSCURRENT")] == ["first", "staged"]


def test_a_deleted_secret_keeps_its_name_until_the_window_closes(cloud, secrets):
    secrets.delete_secret(SecretId="s", RecoveryWindowInDays=7)
    with refused("InvalidRequestException", "scheduled for deletion"):
        secrets.create_secret(Name="s", SecretString="second")
    with refused("InvalidRequestException", "marked for deletion"):
        secrets.put_secret_value(SecretId="s", SecretString="second")
    cloud.advance(8 * 86400)
    secrets.create_secret(Name="s", SecretString="second")
    assert value(secrets, "AWSCURRENT") == "second"


def test_a_value_has_a_size_limit(secrets):
    with refused("ValidationException"):
        secrets.put_secret_value(SecretId="s", SecretString="x" * 65537)


def test_a_forced_deletion_takes_a_moment_and_cannot_be_undone(cloud, secrets):
    secrets.delete_secret(SecretId="s", RecoveryWindowInDays=7)
    secrets.delete_secret(SecretId="s", ForceDeleteWithoutRecovery=True)
    with refused("InvalidRequestException", "scheduled for deletion"):
        secrets.create_secret(Name="s", SecretString="second")
    with refused("InvalidRequestException", "was deleted"):
        secrets.restore_secret(SecretId="s")
    cloud.advance(1)
    secrets.create_secret(Name="s", SecretString="second")
    assert len(secrets.list_secret_version_ids(SecretId="s", IncludeDeprecated=True)["Versions"]) == 1


def test_with_a_lag_calls_miss_a_create_and_a_restore(cloud, secrets):
    cloud.application.services["secretsmanager"].lag_seconds = 2
    secrets.delete_secret(SecretId="s")
    secrets.restore_secret(SecretId="s")
    secrets.create_secret(Name="new")
    for name, code in {"s": "InvalidRequestException", "new": "ResourceNotFoundException"}.items():
        with refused(code):
            secrets.put_secret_value(SecretId=name, SecretString="second")
    cloud.advance(2)
    for name in ("s", "new"):
        secrets.put_secret_value(SecretId=name, SecretString="second")
        assert secrets.get_secret_value(SecretId=name)["SecretString"] == "second"

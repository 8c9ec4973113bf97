"""`sync --prune` removes only what a sync to the same prefix has brought."""

from tests.support.builders import role


def files(estate):
    return sorted(estate.services.bucket.versions())


def test_a_prune_of_the_whole_bucket_spares_other_teams(cli, estate, write):
    write("red/roles.yaml", role("red"))
    cli("sync red --prefix red --wait")
    estate.apply(role("by-hand"), file="it's.yaml")
    write("blue/roles.yaml", role("blue"))
    old = write("blue/deep/old.yaml", role("old"))
    cli("sync blue --wait")
    old.unlink()

    assert cli("sync blue --prune --dry-run -o json", code=1).json["files"] == [
        {"file": "deep/old.yaml", "action": "prune"}
    ]
    result = cli("sync blue --prune --wait")
    assert result.lines == ["roles.yaml unchanged", "deep/old.yaml pruned"]
    bucket = estate.env["SAILPLANE_BUCKET"]
    assert f"aws s3 rm s3://{bucket}/red/roles.yaml\n" in result.err
    assert f"""aws s3 rm 's3://{bucket}/it'"'"'s.yaml'\n""" in result.err
    estate.run()
    assert files(estate) == ["it's.yaml", "red/roles.yaml", "roles.yaml"]
    assert sorted(estate.records()) == ["Role/blue", "Role/by-hand", "Role/red"]


def test_a_file_without_a_stamp_is_pruned_only_after_a_sync_has_found_it_identical(cli, estate, write):
    write("estate/kept.yaml", role("kept"))
    met = write("estate/met.yaml", role("met"))
    estate.upload("met.yaml", met.read_text())
    estate.apply(role("never-met"), file="never-met.yaml")

    assert cli("sync estate --prune --wait").lines == ["kept.yaml uploaded", "met.yaml unchanged"]
    assert len(estate.events("Accepted", "Role/met")) == 1
    met.unlink()
    assert cli("sync estate --prune --wait").lines == ["kept.yaml unchanged", "met.yaml pruned"]
    assert files(estate) == ["kept.yaml", "never-met.yaml"]


def test_a_file_that_someone_else_has_overwritten_is_theirs(cli, estate, write):
    write("estate/kept.yaml", role("kept"))
    shared = write("estate/shared.yaml", role("mine"))
    cli("sync estate --wait")
    estate.apply(role("theirs"), file="shared.yaml")
    shared.unlink()
    cli("sync estate --prune --wait")
    assert files(estate) == ["kept.yaml", "shared.yaml"]

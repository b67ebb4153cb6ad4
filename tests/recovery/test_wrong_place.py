"""A command that is given the wrong home, or has lost its settings, harms nothing."""

import psycopg

from tests.installation import Installation


def test_no_backup_is_empty_and_none_replaces_another_installation(installation, migrated_home, tmp_path):
    good, others = tmp_path / "good", tmp_path / "others"
    assert "holds no organisation" in installation.failure("backup", good)
    installation.run("org", "create", "shop"), installation.run("person", "add", "--org", "shop", "odile")
    assert installation.run("backup", good)["people"] == installation.run("restore", good, "--check")["people"] == 1
    kept, nowhere = good.read_bytes(), Installation(tmp_path / "nowhere", preloaded=True)

    assert "DATABASE_URL is not set" in nowhere.failure("backup", good)
    assert not nowhere.home.exists()
    other = Installation(tmp_path / "other", preloaded=True).copy_from(migrated_home)
    with other.cluster.in_use(), psycopg.connect(**other.cluster.address) as database:
        database.execute("UPDATE accounts_installation SET public_id = 'ins_' || repeat('0', 24)")
    other.run("org", "create", "shop"), other.run("backup", others)
    assert "another installation's backup" in other.failure("backup", good)
    assert "--replace-other" in installation.failure("restore", others, "--yes", "--without-ledger")
    assert good.read_bytes() == kept

    settings = tmp_path / "settings.env"
    settings.write_text(f"# Ours\nOTHER=postgres://h/d?a=1&b=$2\nexport MEMORYPORTAL_HOME='{installation.home}'\r\n")
    assert nowhere.run("backup", good, "--env-file", settings)["people"] == 1
    assert "cannot be used" in nowhere.failure("--env-file", tmp_path / "missing", "backup", good)
    assert nowhere.attempt("--version").stdout.startswith("memoryportal 0.")

"""Bad certificates and keys. test_class_kinds.py and test_on_cluster.py speak HTTPS."""

import subprocess

from tests.cli.test_commands import masm
from tests.serve_app.server import write_certificate


def test_bad_files_are_refused_before_anything_starts(tmp_path):
    certificate, key = write_certificate(tmp_path)
    _, other_key = write_certificate(tmp_path, "other")
    _, other_kind = write_certificate(tmp_path, "edwards", "ed25519")
    weak = write_certificate(tmp_path, "weak", "rsa:1024")
    locked = tmp_path / "locked.key"
    lock = ["openssl", "pkey", "-aes128", "-passout", "pass:secret", "-in", key, "-out", locked]
    subprocess.run(lock, check=True)

    def said(*options):
        return masm("serve", "no-classifier", "--results", tmp_path / "results", *options)

    assert "needs both" in said("--tls-cert", certificate)
    assert "needs both" in said("--tls-key", key)
    for files, cause in (
        ((tmp_path / "absent", key), "absent: No such file"),
        ((certificate, tmp_path), "Cannot read the TLS key"),
        ((key, certificate), "server.key has no certificate"),
        ((certificate, certificate), "server.pem has no private key"),
        ((certificate, other_key), "other.key does not match"),
        ((certificate, other_kind), "edwards.key does not match"),
        ((certificate, locked), "has a passphrase"),
        (weak, "key too small"),
    ):
        assert cause in said("--tls-cert", files[0], "--tls-key", files[1])
    assert not (tmp_path / "results").exists()

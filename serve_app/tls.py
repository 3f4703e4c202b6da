"""The certificate and key that the endpoint serves HTTPS with."""

import ssl
from pathlib import Path
from typing import NamedTuple, NoReturn, Self

from masm_ray.errors import MasmError


class Tls(NamedTuple):
    certificate: Path
    key: Path

    @classmethod
    def checked(cls, certificate: str | None, key: str | None) -> Self | None:
        """Serve's proxy would fail on bad files again and again, with the cause only in its log."""
        if certificate is None and key is None:
            return None
        if certificate is None or key is None:
            raise MasmError("HTTPS needs both --tls-cert and --tls-key.")
        tls = cls(_readable(certificate, "certificate"), _readable(key, "key"))
        tls._load()
        return tls

    @property
    def http_options(self) -> dict[str, str]:
        return {"ssl_certfile": str(self.certificate), "ssl_keyfile": str(self.key)}

    def _load(self) -> None:
        def no_password() -> NoReturn:
            raise MasmError(
                f"The TLS key {self.key} has a passphrase: give a copy without one, which "
                "`openssl pkey` can write."
            )

        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(self.certificate)
        except ssl.SSLError:
            raise MasmError(f"{self.certificate} has no certificate in PEM format.") from None
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate, self.key, no_password)
        except ssl.SSLError as error:
            raise MasmError(self._explained(error.reason)) from None

    def _explained(self, reason: str | None) -> str:
        # The second is what OpenSSL says of a key of another algorithm.
        if reason in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            return f"The TLS key {self.key} does not match the certificate {self.certificate}."
        if reason in (None, "PEM_LIB"):
            return f"{self.key} has no private key in PEM format."
        cause = str(reason).lower().replace("_", " ")
        return f"OpenSSL refuses the certificate {self.certificate}: {cause}."


def _readable(name: str, what: str) -> Path:
    """Absolute, since Serve's proxy is another process."""
    path = Path(name).expanduser().absolute()
    try:
        path.open("rb").close()
    except OSError as error:
        raise MasmError(f"Cannot read the TLS {what} {name}: {error.strerror}.") from None
    return path

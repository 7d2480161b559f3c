"""A private certificate authority for servers on loopback."""

import ssl
from datetime import UTC, datetime, timedelta

import trustme


class Authority:
    """`file` is the CA certificate, for a client to trust."""

    def __init__(self, folder):
        self._ca = trustme.CA()
        self.file = folder / "ca.pem"
        self._ca.cert_pem.write_to_path(self.file)

    def issue(self, *names, days=90):
        """A trustme certificate that expires in `days`; a negative number gives an expired one."""
        expiry = datetime.now(UTC) + timedelta(days=days)
        return self._ca.issue_cert(*(names or ("127.0.0.1", "localhost")), not_after=expiry)

    def server_context(self, *names, days=90):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.issue(*names, days=days).configure_cert(context)
        return context

"""A real RFC 3161 authority: `openssl ts` behind a server on loopback."""

import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

CONFIG = """
[req]
distinguished_name = name
[name]
[root]
basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign
[signer]
extendedKeyUsage = critical, timeStamping
[tsa]
default_tsa = authority
[authority]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
ess_cert_id_alg = sha256
accuracy = millisecs:500
"""


class Authority:
    def __init__(self, folder):
        self.folder, self.root = folder, folder / "root.pem"
        (folder / "openssl.cnf").write_text(CONFIG)
        (folder / "serial").write_text("01\n")
        for name, issuer in (("root", ""), ("signer", "-CA root.pem -CAkey root.key")):
            self.openssl(
                f"req -x509 -config openssl.cnf -extensions {name} -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                f"-subj /CN=test-{name} -days 2 -keyout {name}.key -out {name}.pem {issuer}"
            )

    def openssl(self, command):
        return subprocess.run(["openssl", *command.split()], cwd=self.folder, capture_output=True, check=True).stdout

    def reply(self, query):
        (self.folder / "query.tsq").write_bytes(query)
        return self.openssl("ts -reply -config openssl.cnf -queryfile query.tsq")


@contextmanager
def serving(reply):
    """The address of a server that answers each POST with `reply(body)`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = reply(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200 if body is not None else 503)
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()

import subprocess


def self_signed(folder):
    """For 127.0.0.1 and localhost. Returns the certificate and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test"]
    names = ["-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"]
    subprocess.run(["openssl", *request, *names, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key

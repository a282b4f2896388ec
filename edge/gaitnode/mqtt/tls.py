"""TLS to the broker. Apart from its settings, so that a node without a broker never loads `ssl`."""

import ssl

from gaitnode.errors import GaitError
from gaitnode.mqtt.broker import Broker


def tls_context(broker: Broker) -> ssl.SSLContext | None:
    if broker.address.scheme != "mqtts":
        return None
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
        # Python 3.13 demands extensions that Mosquitto's own recipe leaves out. Chain and host are still checked.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if broker.cert_file:
            context.load_cert_chain(broker.cert_file, broker.key_file, password="")  # never prompt
    except OSError as error:
        files = ", ".join(str(file) for file in (broker.ca_file, broker.cert_file, broker.key_file) if file)
        raise GaitError(f"cannot use the TLS files {files}: {error.strerror}") from error
    return context

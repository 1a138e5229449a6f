"""usage: python_server.py CERTIFICATE KEY PORT THREADS. A forked child serves."""

import os
import socket
import ssl
import sys
import threading

certificate, key, port, threads = sys.argv[1:]
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(certificate, key)
listener = socket.create_server(("127.0.0.1", int(port)), backlog=256)


def answer_all() -> None:
    while True:
        try:
            with context.wrap_socket(listener.accept()[0], server_side=True) as connection:
                connection.recv(1024)
                connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
        except OSError as error:
            print(error, flush=True)


if os.fork():
    os.wait()
    sys.exit(1)
if os.geteuid() == 0:
    os.setuid(65534)
for _ in range(int(threads) - 1):
    threading.Thread(target=answer_all).start()
answer_all()

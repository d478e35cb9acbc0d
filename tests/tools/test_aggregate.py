import socket
import struct
import subprocess
from pathlib import Path

import pytest
from harness import assert_refused, environment


@pytest.fixture
def secret():
    path = Path("secret")
    path.write_text("sixteen letters or more\n")
    path.chmod(0o640)
    return path


@pytest.fixture
def port(tutti, secret):
    command = [tutti.path, "aggregate", "--listen", "127.0.0.1:0", "--secret", secret]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment()) as server:
        try:
            yield int(server.stdout.readline().removeprefix("listening on 127.0.0.1:"))
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("sent", "cause"),
    [(b"GET /", b"another protocol"), (b"Tut1" + struct.pack("<4BI", 1, 0, 0, 0, 1 << 31), b"too long")],
)
def test_a_stranger_is_told_why_and_sent_away(port, sent, cause):
    with socket.create_connection(("127.0.0.1", port), timeout=3) as connection:
        connection.sendall(sent)
        assert cause in connection.makefile("rb").read()


def test_it_listens_only_on_its_address(port):
    listeners = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    assert f"0100007F:{port:04X}" in listeners
    assert f"00000000:{port:04X}" not in listeners


def test_bad_options_are_refused_with_the_cause(tutti, secret):
    assert_refused(tutti("aggregate", "--secret", secret), 2, "--listen")
    assert_refused(tutti("aggregate", "--listen", "7070", "--secret", secret), 2, "ADDRESS:PORT")
    usual = ("aggregate", "--listen", "127.0.0.1:0", "--secret", secret)
    assert_refused(tutti(*usual, "--buffer", "1G"), 2, "8K to 8M")
    secret.chmod(0o644)
    assert_refused(tutti(*usual), 1, "chmod")


@pytest.mark.parametrize("mode", ["zfp", "zfp:0", "zfp:-1", "zfp:nan", "zfp:1e-6x", "lz4"])
def test_a_bad_compression_is_refused(tutti, mode):
    assert_refused(tutti("exec", "--compress", mode, "true"), 2, "zfp:TOLERANCE")


def test_a_server_needs_its_secret(tutti):
    assert_refused(tutti("exec", "--set", "aggregate=head:7070", "true"), 2, "aggregate_secret")

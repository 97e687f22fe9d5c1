"""PostgreSQL and MariaDB servers of the tests' own, on loopback.

If SKEWTREE_MYSQLD is the path of MySQL's own server, that takes the place of MariaDB.
"""

import contextlib
import os
import secrets
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import psycopg
import pymysql
import pytest

from tests.required import lacking

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0


class Server(NamedTuple):
    connection: Any
    url: str


def program(name, package):
    folders = [
        os.environ["PATH"],
        "/usr/sbin",
        *map(str, Path("/usr/lib/postgresql").glob("*/bin")),
    ]
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return found
    lacking(f"no {name}; install Debian's {package}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def own_folder():
    """Neither server will run as root."""
    with tempfile.TemporaryDirectory() as folder:
        if IS_ROOT:
            shutil.chown(folder, "nobody")
        yield Path(folder), {"cwd": folder, "user": "nobody" if IS_ROOT else None}


@contextlib.contextmanager
def running(command, stop, connect, folder, how):
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log, **how)
    try:
        for _ in range(600):
            with contextlib.suppress(psycopg.OperationalError, pymysql.OperationalError):
                connection = connect()
                break
            assert server.poll() is None, (folder / "log").read_text()
            time.sleep(0.1)
        else:
            pytest.fail(f"{command[0]} did not start")
        with connection:
            yield connection
    finally:
        server.send_signal(stop)
        server.wait(60)


@pytest.fixture(scope="session")
def postgresql():
    initdb, postgres = (program(name, "postgresql") for name in ("initdb", "postgres"))
    port, password = free_port(), secrets.token_hex()
    url = f"postgresql://tests:{password}@127.0.0.1:{port}/postgres"
    with own_folder() as (folder, how):
        (folder / "password").write_text(password)
        options = (
            "-D data -U tests -E UTF8 --no-locale --no-sync -A scram-sha-256 --pwfile password"
        )
        subprocess.run([initdb, *options.split()], check=True, capture_output=True, **how)
        command = [postgres, "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]

        def connect():  # in a zone far from UTC, which must not matter
            return psycopg.connect(
                url, autocommit=True, options="-c timezone=Asia/Kolkata -c jit=off"
            )

        with running(command, signal.SIGINT, connect, folder, how) as connection:
            yield Server(connection, url)


@pytest.fixture(scope="session")
def mysql():
    if daemon := os.environ.get("SKEWTREE_MYSQLD"):
        install, own = daemon, ["--initialize-insecure"]
    else:
        install, daemon = (program(n, "mariadb-server") for n in ("mariadb-install-db", "mariadbd"))
        own = ["--skip-test-db"]
    port, password = free_port(), secrets.token_hex()
    with own_folder() as (folder, how):
        common = ["--no-defaults", f"--datadir={folder}/data", "--loose-innodb-log-file-size=4M"]
        subprocess.run([install, *common, *own], check=True, capture_output=True, **how)
        (folder / "setup.sql").write_text(
            "CREATE DATABASE tests CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci;\n"
            f"CREATE USER tests@'127.0.0.1' IDENTIFIED BY '{password}';\n"
            "GRANT ALL ON tests.* TO tests@'127.0.0.1';\n"
        )
        command = [
            daemon, *common, "--bind-address=127.0.0.1", f"--port={port}", "--skip-name-resolve",
            f"--socket={folder}/socket", f"--init-file={folder}/setup.sql",
            "--default-time-zone=+00:00", "--loose-mysqlx=OFF",
        ]  # fmt: skip

        def connect():
            return pymysql.connect(
                host="127.0.0.1",
                port=port,
                user="tests",
                password=password,
                database="tests",
                autocommit=True,
            )

        with running(command, signal.SIGTERM, connect, folder, how) as connection:
            yield Server(connection, f"mysql://tests:{password}@127.0.0.1:{port}/tests")


@pytest.fixture
def connection(request, dialect):
    if dialect not in ("sqlite", "duckdb"):
        yield request.getfixturevalue(dialect).connection
        return
    with contextlib.closing(
        (sqlite3 if dialect == "sqlite" else duckdb).connect(":memory:")
    ) as own:
        yield own


@pytest.fixture
def scored(connection, dialect):
    """Scores a table of one column, `x`, that is given as SQL. None stands for no answer."""

    def run(model, kind, literals, *setup):
        rows = ", ".join(f"({i}, {literal})" for i, literal in enumerate(literals))
        with contextlib.closing(connection.cursor()) as cursor:
            for statement in (*setup, f"CREATE TEMPORARY TABLE given (id INT, x {kind})"):
                cursor.execute(statement)
            try:
                cursor.execute(f"INSERT INTO given VALUES {rows}")
                # As users keep it. MySQL then takes for an error what a SELECT only warns of.
                cursor.execute(f"CREATE TEMPORARY TABLE kept AS {model.to_sql('given', dialect)}")
                cursor.execute("SELECT * FROM kept ORDER BY id")
                found = cursor.fetchall()
                cursor.execute("DROP TABLE kept")
            finally:
                cursor.execute("DROP TABLE given")
        assert all(len({value is None for value in row[2:]}) == 1 for row in found)
        return [row[3] for row in found]

    return run

"""A throwaway PostgreSQL server on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

PASSWORD = "hunter2-secret"


def find_programs():
    """The folder with `initdb`, which Debian keeps off the PATH."""
    found = [Path(path).resolve() for path in [shutil.which("initdb")] if path]
    found += sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    return next((path.parent for path in found if (path.parent / "postgres").exists()), None)


class PostgresServer:
    def __init__(self, programs):
        self._programs = programs
        self._folder = Path(tempfile.mkdtemp(prefix="stilltrue-postgres-"))
        self._options = {"cwd": self._folder}
        (self._folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            import pwd

            user = pwd.getpwnam("nobody")
            self._options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            for path in (self._folder, self._folder / "password"):
                os.chown(path, user.pw_uid, user.pw_gid)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        setup = "-D data -U tester --pwfile password -A md5 -E UTF8 --locale C --no-sync"
        subprocess.run(
            [programs / "initdb", *setup.split()], check=True, capture_output=True, **self._options
        )
        self.start()

    def url(self, database):
        return f"postgresql://tester:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def connect(self, url=None):
        import psycopg

        return psycopg.connect(url or self.url("postgres"), autocommit=True)

    def emptied_database(self):
        """The same one each time, because emptying it is much quicker than making another."""
        with self.connect() as connection:
            connection.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'reused'"
            )
            if not connection.execute("SELECT FROM pg_database WHERE datname = 'reused'").rowcount:
                connection.execute("CREATE DATABASE reused")
        with self.connect(self.url("reused")) as connection:
            connection.execute("DROP SCHEMA IF EXISTS stilltrue, public CASCADE")
            connection.execute("CREATE SCHEMA public")
        return self.url("reused")

    def start(self):
        import psycopg

        # Without fsync a commit still survives the server's death, though not the machine's.
        flags = f"-D data -h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync=off"
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [self._programs / "postgres", *flags.split()], stderr=log, **self._options
            )
        deadline = time.monotonic() + 60
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(psycopg.OperationalError), self.connect():
                return
            time.sleep(0.05)
        raise RuntimeError(f"PostgreSQL didn't start:\n{(self._folder / 'log').read_text()}")

    def crash(self):
        """Stops with no checkpoint, so the next start has to recover."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    @contextmanager
    def down(self):
        self.crash()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        """Connections stay open, and nothing answers on them."""
        with self.connect() as connection:
            others = "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
            pids = [self._process.pid, *(pid for (pid,) in connection.execute(others))]
        try:
            _signal(pids, signal.SIGSTOP)
            yield
        finally:
            _signal(pids, signal.SIGCONT)

    @contextmanager
    def pooled(self, program, database, size):
        """The URL of a PgBouncer in transaction mode, with so many connections to this server."""
        import psycopg

        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        (self._folder / "users").write_text(f'"tester" "{PASSWORD}"')
        (self._folder / "pgbouncer.ini").write_text(
            f"[databases]\n{database} = host=127.0.0.1 port={self.port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_file = users\npool_mode = transaction\ndefault_pool_size = {size}\n"
        )
        url = self.url(database).replace(f":{self.port}/", f":{port}/")
        with subprocess.Popen([program, "-q", "pgbouncer.ini"], **self._options) as process:
            try:
                for _ in range(600):
                    with suppress(psycopg.OperationalError), self.connect(url):
                        break
                    time.sleep(0.05)
                yield url
            finally:
                process.kill()

    def close(self):
        self.crash()
        shutil.rmtree(self._folder)


def _signal(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)

"""A simulated appliance: an AsyncSSH server on loopback with a small command line, a firmware upgrade and a reboot.

A command's reply is a list of steps: text to print, a pause in seconds, `Ask(question)`, or `HANG_UP`.
"""

import asyncio
import re
import threading
from contextlib import suppress
from dataclasses import dataclass

import asyncssh

from tests.support.waiting import free_port

HANG_UP = object()
_POWER_OFF = object()


@dataclass(frozen=True)
class Ask:
    """The command goes on only if the answer is `wants`."""

    question: str
    wants: str = "y"


class Appliance:
    """A context manager. After an upgrade it stays off the network until `boot()`."""

    host, username, password = "127.0.0.1", "admin", "pw-7c41d0"

    def __init__(self):
        self.port = free_port()
        self.build = "6956"
        self.greeting = ["Welcome. The last boot failed on build1111\n"]
        self.prompt = "lab1 # "
        self.replies = {}
        # Every line that clients have typed.
        self.typed = []
        self.authorized_keys = []
        self.host_key = asyncssh.generate_private_key("ssh-ed25519")
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._listener = None
        self._connections = set()

    def __enter__(self):
        self._thread.start()
        self.boot()
        return self

    def __exit__(self, *_):
        self._do(self._shut_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def known_hosts_line(self):
        return f"[{self.host}]:{self.port} {self.host_key.export_public_key().decode()}"

    @property
    def connected(self):
        return len(self._connections)

    def furnish(self, home):
        """Give a folder an .ssh that knows this host, and return the environment that uses it and no agent."""
        (home / ".ssh").mkdir(parents=True, exist_ok=True)
        (home / ".ssh/known_hosts").write_text(self.known_hosts_line)
        return {"HOME": str(home), "SSH_AUTH_SOCK": ""}

    def boot(self):
        self._do(self._listen())

    def _do(self, work):
        asyncio.run_coroutine_threadsafe(work, self._loop).result(30)

    async def _listen(self):
        self._listener = await asyncssh.listen(
            self.host,
            self.port,
            server_factory=lambda: _Door(self),
            server_host_keys=[self.host_key],
            process_factory=self._serve,
            gss_host=None,
        )

    def _power_off(self):
        self._listener.close()
        for connection in list(self._connections):
            connection.abort()

    async def _shut_down(self):
        self._power_off()
        sessions = asyncio.all_tasks() - {asyncio.current_task()}
        for session in sessions:
            session.cancel()
        await asyncio.gather(*sessions, return_exceptions=True)

    async def _serve(self, process):
        with suppress(asyncssh.Error, OSError, EOFError):
            await self._play(self.greeting, process)
            while True:
                process.stdout.write(self.prompt)
                if (command := await self._read(process)) == "exit":
                    return process.exit(0)
                await self._play(self._reply(command), process)

    async def _read(self, process):
        if not (line := await process.stdin.readline()):
            raise EOFError
        self.typed.append(line.rstrip("\n"))
        return self.typed[-1]

    async def _play(self, steps, process):
        for step in steps:
            if isinstance(step, str):
                process.stdout.write(step)
                await process.stdout.drain()
            elif isinstance(step, Ask):
                process.stdout.write(step.question)
                if await self._read(process) != step.wants:
                    return process.stdout.write("Cancelled\n")
            elif step is HANG_UP:
                return process.close()
            elif step is _POWER_OFF:
                self._power_off()
            else:
                await asyncio.sleep(step)
        return None

    def _reply(self, command):
        if command in self.replies:
            yield from self.replies[command]
        elif command == "show version":
            yield f"Firmware: LabOS 7.6 build{self.build}\nSerial: LAB-0042\n"
        elif image := re.fullmatch(r"install \S*build([0-9]+)\S*", command):
            yield "This replaces the firmware, and will reboot the system.\n"
            yield Ask("Do you want to continue? (y/N) ")
            yield from ("Writing ####", 0.4, "####\nImage installed\n", "Rebooting\n", 0.2)
            self.build = image[1]
            yield _POWER_OFF
        else:
            yield "Unknown command\n"


class _Door(asyncssh.SSHServer):
    def __init__(self, appliance):
        self._appliance = appliance

    def connection_made(self, connection):
        self._connection = connection
        self._appliance._connections.add(connection)

    def connection_lost(self, _):
        self._appliance._connections.discard(self._connection)

    def password_auth_supported(self):
        return True

    def validate_password(self, username, password):
        return (username, password) == (self._appliance.username, self._appliance.password)

    def public_key_auth_supported(self):
        return True

    def validate_public_key(self, username, key):
        return any(key.public_data == known.public_data for known in self._appliance.authorized_keys)

    def connection_requested(self, host, port, *_):
        """It serves as a jump host too."""
        return host == "127.0.0.1"

"""What the parts of a runner share for as long as it holds the lock."""

from weakref import WeakValueDictionary

from watchtui._home.config import LiveConfig
from watchtui._home.secrets import Secrets
from watchtui._home.surroundings import load_surroundings
from watchtui._runner.clock import Clock
from watchtui._runner.journal import Journal
from watchtui._runner.trouble import Trouble
from watchtui._store.database import Database
from watchtui._store.format import store_error
from watchtui._store.glance import Pulse
from watchtui._store.intake import Intake

LOST_SURROUNDINGS = "the private file with its folder and environment is lost"


class Shift:
    def __init__(self, database: Database, trouble: Trouble) -> None:
        self.database = database
        self.home = database.home
        self.trouble = trouble
        self.config = LiveConfig(self.home)
        self.intake = Intake(database)
        self.journal = Journal(database, trouble)
        self.pulse = Pulse(self.home, strict=True)
        self.clock = Clock()
        self._secrets: WeakValueDictionary[str, Secrets] = WeakValueDictionary()

    async def secrets(self, surroundings: str) -> Secrets | None:
        """None if the surroundings are lost."""

        async def load() -> Secrets | None:
            try:
                return Secrets(load_surroundings(self.home, surroundings), self.config)
            except (FileNotFoundError, IsADirectoryError, ValueError):
                return None
            except OSError as error:
                raise store_error(surroundings, error) from None

        if secrets := self._secrets.get(surroundings) or await self.trouble.persist(load):
            self._secrets[surroundings] = secrets
        return secrets

    def close(self) -> None:
        self.clock.close()
        self.pulse.close()

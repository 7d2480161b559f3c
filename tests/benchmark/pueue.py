"""pueue's daemon, with a folder and a socket of its own."""

import json

from tests.benchmark.installing import PUEUED
from tests.benchmark.trial import Trial
from tests.support.waiting import eventually


def start_pueue(trial: Trial) -> None:
    folder = trial.folder / "pueue"
    folder.mkdir()
    socket, config = folder / "socket", folder / "pueue.yml"
    shared = {"pueue_directory": folder, "runtime_directory": folder, "unix_socket_path": socket}
    config.write_text(json.dumps({"shared": shared}, default=str))
    trial.env["PUEUE_CONFIG_PATH"] = str(config)
    trial.start([PUEUED])
    eventually(socket.exists)

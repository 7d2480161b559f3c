"""Prometheus, scraping itself as the job "self" and a page that doesn't exist as the job "down"."""

from contextlib import contextmanager
from dataclasses import dataclass

import httpx
import yaml

from tests.support.servers.daemon import answers, client, daemon, scratch
from tests.support.servers.locating import find
from tests.support.waiting import free_port


@dataclass(frozen=True)
class Prometheus:
    url: str
    http: httpx.Client

    def samples(self, query):
        return self.http.get("/api/v1/query", params={"query": query}).raise_for_status().json()["data"]["result"]


@contextmanager
def prometheus():
    program = find("prometheus")
    address = f"127.0.0.1:{free_port()}"
    jobs = {"self": "/metrics", "down": "/missing"}
    config = {
        "global": {"scrape_interval": "1s"},
        "scrape_configs": [
            {"job_name": job, "metrics_path": path, "static_configs": [{"targets": [address]}]}
            for job, path in jobs.items()
        ],
    }
    url = f"http://{address}"
    with scratch("prometheus") as folder, client(url) as http:
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        server = Prometheus(url, http)
        argv = [program, "--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
        # It answers for some seconds before it has scraped anything.
        with daemon(argv, folder, ready=lambda: answers(http, "/-/ready") and len(server.samples("up")) == len(jobs)):
            yield server

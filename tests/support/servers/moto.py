"""moto, which stands in for AWS."""

from contextlib import contextmanager
from dataclasses import dataclass

from botocore.config import Config
from botocore.session import Session

from tests.support.servers.daemon import answers, client, daemon, scratch
from tests.support.servers.locating import find
from tests.support.waiting import free_port

REGION = "eu-west-1"
# With these, botocore looks for credentials nowhere else.
DUMMY_ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "dummy-key-id",
    "AWS_SECRET_ACCESS_KEY": "dummy-secret-key",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": "/dev/null",
    "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
}


@dataclass(frozen=True)
class Moto:
    url: str

    def client(self, service):
        return Session().create_client(
            service,
            region_name=REGION,
            endpoint_url=self.url,
            aws_access_key_id=DUMMY_ENVIRONMENT["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=DUMMY_ENVIRONMENT["AWS_SECRET_ACCESS_KEY"],
            config=Config(proxies={}),
        )


@contextmanager
def moto():
    port = free_port()
    argv, url = [find("moto_server"), "-H", "127.0.0.1", "-p", port], f"http://127.0.0.1:{port}"
    with scratch("moto") as folder, client(url) as http, daemon(argv, folder, lambda: answers(http, "/moto-api/")):
        yield Moto(url)

"""Finding one of botocore's waiters by name. Importing this module loads botocore."""

from botocore import xform_name
from botocore.exceptions import DataNotFoundError
from botocore.loaders import Loader
from botocore.waiter import SingleWaiterConfig, WaiterModel

from watchtui._core.errors import Refusal, unknown

# Where the `aws` command has another name for a service than botocore.
_SERVICE_OF_COMMAND = {"s3api": "s3", "deploy": "codedeploy"}


def find_waiter(service: str, waiter: str) -> tuple[str, SingleWaiterConfig]:
    """botocore's name for the service, and the waiter: `instance_running`, `instance-running` or `InstanceRunning`."""
    service = service.strip().lower()
    service = _SERVICE_OF_COMMAND.get(service, service)
    loader = Loader()
    try:
        model = WaiterModel(loader.load_service_model(service, "waiters-2"))
    except DataNotFoundError:
        services = loader.list_available_services("service-2")
        problem = f"{service} has no waiters" if service in services else unknown("service", service, services)
        raise Refusal(problem, argument="service") from None
    for name in model.waiter_names:
        if name.lower() == waiter.strip().lower().replace("-", "").replace("_", ""):
            return service, model.get_waiter(name)
    names = [xform_name(name) for name in model.waiter_names]
    raise Refusal(f"{service}: {unknown('waiter', waiter, names)}", argument="waiter")

"""ECS: moto's, without the empty network configuration that it gives a service that has none."""

from typing import Any

from moto.ecs.models import EC2ContainerServiceBackend, Service, ecs_backends


class Backend(EC2ContainerServiceBackend):
    def create_service(self, *args: Any, **kwargs: Any) -> Service:
        service = super().create_service(*args, **kwargs)
        service.network_configuration = service.network_configuration or None  # type: ignore[assignment]
        return service


ecs_backends.backend = Backend

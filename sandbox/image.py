"""Builds the Docker sandbox's image from the Dockerfile and the pins that ship with the package."""

import io
import tarfile
from collections.abc import Callable
from contextlib import closing

import docker

from sandbox.isolation.docker import engine_faults
from sandbox.runtime import DOCKERFILE, PINS, image_name
from sigmabench.errors import PlatformFault


def build_image(
    *, base: str | None, network: str | None, again: bool, progress: Callable[[str], None]
) -> bool:
    """Build the image, unless the engine has it and `again` is false. Return whether it was built."""
    context = io.BytesIO()
    with tarfile.open(fileobj=context, mode="w", dereference=True) as archive:
        for path in (DOCKERFILE, PINS):
            archive.add(path, path.name)
    context.seek(0)
    with engine_faults(), closing(docker.from_env()) as client:
        if not again and client.images.list(image_name()):
            return False
        for event in client.api.build(
            fileobj=context,
            custom_context=True,
            tag=image_name(),
            buildargs={"BASE": base} if base else None,
            network_mode=network,
            nocache=again,
            rm=True,
            forcerm=True,
            decode=True,
        ):
            if "error" in event:
                raise PlatformFault(f"the image could not be built: {event['error']}")
            progress(event.get("stream", ""))
    return True

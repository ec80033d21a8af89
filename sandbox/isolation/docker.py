"""The Docker backend: one container of the runtime image, on this machine's engine."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import docker
from docker.errors import APIError, DockerException, ImageNotFound, NotFound
from docker.types import LogConfig
from docker.types import Mount as Volume

from sandbox.isolation.job import SCRATCH, Mount, blanked, process_cap, sandbox_user
from sandbox.runtime import image_name
from sigmabench.errors import PlatformFault
from sigmabench.limits import MB, Limits

LABEL = "sigmabench.sandbox"
# The kernel's cap lies past the limit, so that the watch decides as it does under bubblewrap.
_HEADROOM_MB = 256


@contextmanager
def engine_faults() -> Iterator[None]:
    try:
        yield
    except ImageNotFound:
        raise PlatformFault(f"docker has no image {image_name()}; run `sigmabench build-image`") from None
    except (DockerException, OSError) as error:
        raise PlatformFault(f"docker: {error}") from error


class Docker:
    counts_processes = True

    def __init__(
        self, init: Sequence[str], mounts: Sequence[Mount], hidden: Sequence[Path], limits: Limits
    ) -> None:
        self.environment = {"PATH": "/opt/runtime/bin:/usr/bin:/bin"}
        scratch = f"rw,exec,nosuid,nodev,mode=1777,size={limits.scratch_mb}m"
        memory = (limits.memory_mb + _HEADROOM_MB) * MB
        with engine_faults(), ExitStack() as stack:
            client = stack.enter_context(closing(docker.from_env()))
            self._container = client.containers.create(
                image_name(),
                ["/opt/runtime/bin/python", *init],
                user="{}:{}".format(*sandbox_user()),
                hostname="sandbox",
                labels=[LABEL],
                network_mode="none",
                network_disabled=True,
                read_only=True,
                cap_drop=["ALL"],
                security_opt=["no-new-privileges"],
                mem_limit=memory,
                memswap_limit=memory,
                pids_limit=process_cap(limits),
                mounts=[Volume(m.target, str(m.source), "bind", read_only=not m.writable) for m in mounts],
                tmpfs=dict.fromkeys(SCRATCH, scratch) | dict.fromkeys(blanked(mounts, hidden), "ro,mode=555"),
                log_config=LogConfig(type="none"),
                auto_remove=True,
            )
            stack.callback(self._remove)
            # Only the init writes here: the command's output goes straight to the host.
            self._errors = self._container.attach(stream=True)
            # The stream's own close() shuts its socket down and leaves it open.
            stack.callback(self._errors._response.close)
            self._container.start()
            self._cleanup = stack.pop_all()

    def trouble(self) -> str | None:
        with engine_faults(), suppress(NotFound):
            self._container.reload()
            if self._container.status == "running":
                return None
        return b"".join(self._errors).decode(errors="replace").strip()

    def kill(self) -> None:
        with engine_faults():
            self._cleanup.close()

    def _remove(self) -> None:
        # The engine objects if the container is gone or going. The watch checks for itself that it has.
        with suppress(APIError):
            self._container.remove(force=True)

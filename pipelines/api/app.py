"""The API, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from pipelines.api.gate import SPEC, Gate
from pipelines.api.problems import MEDIA_TYPE
from pipelines.api.routes import agents, runs, seasons
from pipelines.api.schemas import ProblemDetails
from pipelines.queue.dispatcher import background_dispatcher
from pipelines.service.hosting.quotas import JSON_BYTES
from pipelines.service.hosting.server import Server

_PROBLEM = {"content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}}}


def create_api(server: Server) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with background_dispatcher(server.home, server.quotas.agent_jobs):
            yield

    app = FastAPI(
        title="σ-Bench",
        summary="Runs, trials and finals for entrants on other machines.",
        version=version("sigmabench"),
        openapi_url=SPEC,
        # Their pages load scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        lifespan=lifespan,
        # For the spec alone: the gate has checked the key by then.
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={
            "4XX": {"description": "The request cannot be served as it is.", **_PROBLEM},
            "5XX": {"description": "A platform fault. Nothing is charged for it.", **_PROBLEM},
        },
        exception_handlers={RequestValidationError: _leave_to_gate},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.server = server
    for routes in (seasons, runs, agents):
        app.include_router(routes.router)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=JSON_BYTES)
    app.add_middleware(Gate, server=server)
    app.openapi()["components"]["schemas"]["ProblemDetails"] = ProblemDetails.model_json_schema()
    return app


async def _leave_to_gate(_: Request, error: Exception) -> Any:
    raise error

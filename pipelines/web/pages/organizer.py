"""The organizer's pages. Freezing, closing and releasing are for the command line and Dagster."""

from starlette.datastructures import FormData
from starlette.responses import Response

from pipelines.service.accounts.address import invitation_link
from pipelines.service.accounts.seasons import public_seasons, season_limit, set_public
from pipelines.service.hosting.overview import season_overviews
from pipelines.service.texts import entrant_name
from pipelines.service.views.viewer import Viewer
from pipelines.web.routing import OpenTo, Routes
from pipelines.web.visit import Visit
from sigmabench.disclosure import Principal
from sigmabench.errors import Refused

routes = Routes(OpenTo.ORGANIZER)
ROUTES = (routes,)

_MOST_ROWS = 100


@routes.page("/organizer")
def organizer_page(visit: Visit) -> Response:
    return visit.page(
        "organizer.html",
        seasons=season_overviews(Viewer(visit.home, Principal("organizer", visit.account.name))),
        public=public_seasons(visit.home),
        line=visit.server.line.now(),
        most_rows=_MOST_ROWS,
    )


@routes.action("/organizer/public", organizer_page)
def mark_public(visit: Visit) -> Response:
    season, public = visit.text("season"), visit.text("public") == "yes"
    set_public(visit.home, season, public)
    return visit.redirect(
        visit.url("organizer_page"), f"Season {season} is {'public' if public else 'not public'}."
    )


@routes.page("/organizer/people")
def people_page(visit: Visit, invitation: dict[str, object] | None = None) -> Response:
    return visit.page(
        "people.html",
        accounts=[account.summary() for account in visit.server.accounts.listed()],
        keys=[key for key in visit.server.keys.issued() if not key.revoked],
        seasons=visit.home.season_names(),
        invitation=invitation,
    )


@routes.action("/organizer/people", people_page)
def invite(visit: Visit) -> Response:
    account, token = visit.server.accounts.invite(
        entrant_name(visit.text("name")),
        organizer=bool(visit.text("organizer")),
        seasons=season_limit(visit.home, visit.texts("seasons")),
    )
    visit.form = FormData()
    return people_page(visit, account.summary() | {"link": invitation_link(visit.base_url, token)})


@routes.page("/organizer/people/revoke")
def revoking_page(visit: Visit) -> Response:
    return visit.page("revoking.html", name=visit.server.accounts.get(visit.query("name")).name)


@routes.action("/organizer/people/revoke", people_page)
def revoke_account(visit: Visit) -> Response:
    if visit.server.accounts.get(visit.text("name")).owner == visit.account.owner:
        raise Refused(
            "you cannot revoke yourself here; another organizer can, or `sigmabench account revoke`"
        )
    account = visit.server.accounts.revoke(visit.text("name"))
    return visit.redirect(visit.url("people_page"), f"{account.name} is revoked, with all their keys.")


@routes.action("/organizer/keys/revoke", people_page)
def revoke_any_key(visit: Visit) -> Response:
    key = visit.server.keys.revoke(visit.text("key"))
    return visit.redirect(visit.url("people_page"), f"Key {key.id} is revoked.")

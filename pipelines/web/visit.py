"""One request to the portal: who asks, what they typed, and the ways to answer."""

import secrets
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from pipelines.api.problems import Problem
from pipelines.service.accounts.accounts import UserAccount
from pipelines.service.accounts.seasons import public_seasons
from pipelines.service.accounts.signing_in import browser_mark
from pipelines.service.hosting.entering import entrant_viewer
from pipelines.service.hosting.server import Server, address_of
from pipelines.service.views.viewer import Viewer
from pipelines.web.cookies import Cookie, Cookies
from pipelines.web.templating import templates
from sigmabench.disclosure import Principal
from sigmabench.records.hashing import hash_value


@dataclass(frozen=True)
class Form:
    """A form on a page. If it is the one that was just sent, it holds what was typed."""

    action: str
    typed: FormData | None

    def value(self, name: str, default: Any = "") -> Any:
        return default if self.typed is None else _text(self.typed, name)

    def checked(self, name: str, value: str, default: bool = False) -> bool:
        return default if self.typed is None else value in self.typed.getlist(name)


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.server: Server = request.app.state.server
        self.home = self.server.home
        self.base_url = self.server.url or str(request.base_url).rstrip("/")
        self.cookies = Cookies(request, secure=self.base_url.startswith("https:"))
        self.address = address_of(request.scope)
        self.signed_in: UserAccount | None = None
        self.form = FormData()
        self.problem: Problem | None = None
        """Why the form was refused. The page shows it."""

    def identify(self) -> None:
        secret = self.cookies[Cookie.SESSION]
        self.signed_in = self.server.accounts.of_session(secret) if secret else None

    @property
    def account(self) -> UserAccount:
        assert self.signed_in, "the route is for those who are signed in"
        return self.signed_in

    @property
    def viewer(self) -> Viewer:
        """On these pages an organizer is an entrant like any other."""
        if self.signed_in:
            return entrant_viewer(self.home, self.signed_in.name, self.signed_in.seasons)
        return self.visitor

    @cached_property
    def visitor(self) -> Viewer:
        return Viewer(self.home, Principal("nobody", seasons=frozenset(public_seasons(self.home))))

    def may_enter(self, season: str) -> bool:
        return self.signed_in is not None and self.viewer.principal.reaches(season)

    def reader_of(self, season: str) -> Viewer:
        """An account that is limited to other seasons reads a public one as a visitor does."""
        return self.viewer if self.may_enter(season) else self.visitor

    def sign_in(self, account: UserAccount) -> None:
        """With a new secret, so that one that was planted in the browser opens nothing."""
        self.server.accounts.end_session(self.cookies[Cookie.SESSION])
        self.cookies[Cookie.SESSION] = self.server.accounts.open_session(account)
        self.cookies[Cookie.KNOWN_BROWSER] = browser_mark(account)

    def csrf_token(self) -> str:
        if not self.cookies[Cookie.SESSION]:
            self.cookies[Cookie.SESSION] = secrets.token_urlsafe(32)
        return hash_value(["csrf", self.cookies[Cookie.SESSION]])

    def text(self, name: str) -> str:
        return _text(self.form, name)

    def texts(self, name: str) -> list[str]:
        return [value for value in self.form.getlist(name) if isinstance(value, str)]

    def file(self, name: str) -> UploadFile | None:
        value = self.form.get(name)
        return value if isinstance(value, UploadFile) and value.filename else None

    def retype(self, **values: str) -> None:
        """Show these in the form, in place of what was typed."""
        others = [(name, value) for name, value in self.form.multi_items() if name not in values]
        self.form = FormData([*others, *values.items()])

    def query(self, name: str) -> str:
        return self.request.query_params.get(name, "")

    @property
    def once(self) -> str:
        """The same for each sending of one rendering of a form, and so its idempotency key."""
        return hash_value(self.text("once") or secrets.token_hex(16))[:32]

    def url(self, route: str, query: dict[str, Any] | None = None, /, **parameters: Any) -> str:
        quoted = {name: quote(str(value), safe="") for name, value in parameters.items()}
        return self.local_url(self.request.app.url_path_for(route, **quoted)) + (
            f"?{urlencode(query)}" if query else ""
        )

    def local_url(self, path: str) -> str:
        """A proxy may put the server under a path of its own."""
        return urlsplit(self.base_url).path + path

    def form_for(self, route: str, /, **parameters: Any) -> Form:
        action = self.url(route, **parameters)
        was_sent = self.form and action == self.local_url(self.request.url.path)
        return Form(action, self.form if was_sent else None)

    def page(self, template: str, /, **values: Any) -> Response:
        html = templates().get_template(f"portal/{template}").render(visit=self, url=self.url, **values)
        if self.problem:
            return HTMLResponse(html, self.problem.status, self.problem.headers)
        return HTMLResponse(html)

    def take_notice(self) -> str:
        if notice := self.cookies[Cookie.NOTICE]:
            self.cookies[Cookie.NOTICE] = ""
        return notice

    def redirect(self, url: str, notice: str = "") -> Response:
        """After a write, so that a reload repeats nothing."""
        if notice:
            self.cookies[Cookie.NOTICE] = notice
        return RedirectResponse(url, 303)


def _text(form: FormData, name: str) -> str:
    value = form.get(name)
    return value if isinstance(value, str) else ""

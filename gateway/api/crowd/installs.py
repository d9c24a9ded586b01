"""Enrolling, listing and revoking installs. Nothing here tells how far one is trusted."""

import secrets
from datetime import datetime

from aiohttp import web
from msgspec import Struct

from gateway.api.app import admit
from gateway.api.crowd.intake import intake_of
from gateway.api.limits import limit_rate
from gateway.api.operation import Access, Call, Input, Label, Problem, operation
from gateway.api.paging import Paging
from gateway.server.service import Service
from lowtide.accounts import User
from lowtide.ids import subject_id
from lowtide.times import HOUR, to_datetime
from storage.ports import Commit, Span
from storage.queries import find
from storage.tables.installs import INSTALLS, INSTALLS_BY_USER, NOBODY, Install


class NewInstall(Input):
    label: Label = ""


class InstallQuery(Paging):
    open: bool = False  # for an admin: those that joined with no key


class InstallView(Struct):
    install_id: str
    label: str
    created_at: datetime


class Enrolled(InstallView):
    """Both are shown only once."""

    token: str
    pairing_code: str  # the server's address and the token, to paste into the extension


class InstallPage(Struct):
    installs: list[InstallView]
    next: str | None


@operation("POST", "/installs", 201, access=Access.ANYONE)
async def enrol(service: Service, request: web.Request, body: NewInstall) -> Enrolled:
    """Make a token for one copy of the extension. It needs a key unless enrolment is open."""
    crowd, intake = service.settings.crowd, intake_of(service)
    user = await _enrolling_user(service, request)
    if user is None or not user.admin:
        party = user.id if user else await intake.network(request)
        await limit_rate(service, f"enrolments:{party}", crowd.enrolments_per_hour, HOUR)
    if user is not None and not user.admin:
        own, quota = Span.under(user.id), crowd.installs_per_user
        if len(await service.db.entries(INSTALLS_BY_USER, own, limit=quota)) == quota:
            raise Problem(403, f"you have your quota of {quota:,} installs; revoke one first")
    id, now = subject_id("x", secrets.token_hex()), service.clock.now()
    install, token = Install(id, now, user.id if user else None, body.label), await intake.token(id)
    await service.db.commit(Commit().put(INSTALLS, install))
    return Enrolled(id, body.label, to_datetime(now), token, f"{service.url}/#{token}")


@operation("GET", "/installs")
async def list_installs(call: Call, query: InstallQuery) -> InstallPage:
    """Your installs, newest first."""
    if query.open and not call.user.admin:
        raise Problem(403, "`open`: only an admin may list the installs that have no user")
    own = Span.under(NOBODY if query.open else call.user.id)
    installs, next = await query.read(call, INSTALLS_BY_USER, own)
    views = [InstallView(each.id, each.label, to_datetime(each.created_at)) for each in installs]
    return InstallPage(views, next)


@operation("DELETE", "/installs/{id}", 204)
async def revoke_install(call: Call, id: str) -> None:
    """Make an install's token useless at once. An admin may revoke anyone's."""
    install = await find(call.service.db, INSTALLS, id)
    if install is None or not (call.user.admin or install.user == call.user.id):
        raise Problem(404, f"you have no install {id}")
    await call.service.db.commit(Commit().delete(INSTALLS, id))


async def _enrolling_user(service: Service, request: web.Request) -> User | None:
    try:
        return (await admit(service, request, Access.USER)).user
    except Problem as problem:
        keyless = problem.status == 401 and "Authorization" not in request.headers
        if keyless and service.settings.crowd.open_enrolment:
            return None
        raise

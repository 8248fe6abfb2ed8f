"""The page itself, the links that open it, and the page for a browser that is denied access."""

from typing import Any

from flask import Blueprint, current_app, make_response, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from ..access_control import AccessPolicy
from ..links import is_reachable_from_network, list_links, make_qr_data_url
from ..responses import handle_http_error

DENIED_PAGE_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; "
    "frame-ancestors 'none'"
)
"""Its style is inline, because the browser may not load the static files."""
MAX_URL_LENGTH = 500
blueprint = Blueprint("page", __name__)


@blueprint.get("/")
def get_page() -> str:
    return render_template("index.html", static_url=f".{current_app.static_url_path}")


@blueprint.get("/api/links")
def list_page_links() -> dict[str, Any]:
    """A proxy's scheme and path are known only to the browser, which sends them as `page_url`."""
    policy: AccessPolicy = current_app.extensions["access_policy"]
    links, page_url = [], request.args.get("page_url", "")[:MAX_URL_LENGTH]
    if policy.is_allowed_url(page_url):
        links.append(f"{page_url}?token={policy.token}")
    if is_reachable_from_network(policy):
        links += list_links(policy, int(request.environ["SERVER_PORT"]))
    return {"links": [{"url": link, "qr_code": make_qr_data_url(link)} for link in links]}


@blueprint.errorhandler(401)
@blueprint.errorhandler(403)
def explain_denial(error: HTTPException) -> ResponseReturnValue:
    if request.path != "/":
        return handle_http_error(error)
    page = render_template(
        "denied.html", needs_token=error.code == 401, has_wrong_token="token" in request.args
    )
    response = make_response(page, error.code)
    response.headers["Content-Security-Policy"] = DENIED_PAGE_POLICY
    return response

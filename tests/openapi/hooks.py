"""Points most generated requests at a real document, fork, version and merge, since made-up ids only ever get 404."""

import atexit
import os
import uuid
import zlib
from collections import Counter, defaultdict

import requests
import schemathesis

DOC = "/docs/fixture"
USER = "schemathesis"

session = requests.Session()
session.headers["Authorization"] = f"Bearer {os.environ['YFORK_TOKEN']}"
statuses: dict[str, Counter[int]] = defaultdict(Counter)


def call(method: str, path: str, **options: object) -> requests.Response:
    return session.request(method, f"{os.environ['YFORK_URL']}/v1{path}", timeout=30, **options)


def new_fork() -> str:
    """A fork with one pending suggestion."""
    fork = call("POST", f"{DOC}/forks").json()["id"]
    block = call("GET", f"/forks/{fork}/blocks").json()["blocks"][0]["id"]
    update = {"type": "update", "id": block, "block": "<p>New text</p>"}
    call("POST", f"/forks/{fork}/operations", json={"operations": [update]}).raise_for_status()
    return fork


def real_parameters(path: str) -> dict[str, str]:
    call("DELETE", DOC)
    call("PUT", DOC, data="Old text\n\nTeh end", headers={"Content-Type": "text/markdown"}).raise_for_status()
    if path.startswith("/v1/forks/"):
        return {"id": new_fork()}
    if "/versions" in path:
        return {"doc": "fixture", "id": call("POST", f"{DOC}/versions").json()["id"]}
    if "/merges" in path:
        call("POST", f"/forks/{new_fork()}/accept").raise_for_status()
        return {"doc": "fixture", "id": call("GET", f"{DOC}/merges").json()["merges"][0]["id"]}
    return {"doc": "fixture"}


def with_real_ids(value: object, ids: dict[str, object]) -> object:
    if isinstance(value, list):
        return [with_real_ids(item, ids) for item in value]
    if isinstance(value, dict):
        return {key: ids.get(key) or with_real_ids(item, ids) for key, item in value.items()}
    return value


@schemathesis.hook
def before_call(context: schemathesis.HookContext, case: schemathesis.Case, kwargs: dict[str, object]) -> None:
    # The run must not revoke its own token.
    if isinstance(case.body, dict) and case.body.get("user") == USER:
        case.body["user"] = "bob"
    made_up = case.path_parameters or {}
    is_chosen = zlib.crc32(ascii((made_up, case.query, case.body)).encode()) % 3 > 0
    if not is_chosen:
        return
    # Generated keys repeat, and a repeat is refused before its handler runs.
    if "Idempotency-Key" in (case.headers or {}):
        case.headers["Idempotency-Key"] = uuid.uuid4().hex
    if case.operation.label == "PUT /v1/docs/{doc}":
        case.path_parameters = {"doc": uuid.uuid4().hex}
    elif case.path.startswith("/v1/docs/"):
        real = real_parameters(case.path)
        case.path_parameters = {name: real[name] for name in made_up}
    elif case.path.startswith("/v1/forks/"):
        case.path_parameters = real_parameters(case.path)
        suggestion = call("GET", f"/forks/{case.path_parameters['id']}").json()["suggestions"][0]
        block = suggestion["block"]
        case.body = with_real_ids(case.body, {"id": block, "referenceId": block, "suggestions": [suggestion["id"]]})


@schemathesis.hook
def after_call(context: schemathesis.HookContext, case: schemathesis.Case, response: schemathesis.Response) -> None:
    statuses[case.operation.label][response.status_code] += 1


@atexit.register
def show_what_was_reached() -> None:
    for operation, counts in sorted(statuses.items()):
        print(operation, dict(sorted(counts.items())))

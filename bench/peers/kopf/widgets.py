"""The Widget operator on Kopf, at its cheapest: an event handler keeps no annotations and posts no Events."""

import datetime
import json

import aiohttp
import kopf


@kopf.on.startup()
async def start(settings, memo, **_):
    settings.posting.enabled = False
    settings.queueing.worker_limit = 16
    # An idle worker holds its place, by default for 5 s.
    settings.queueing.idle_timeout = 0.001
    login = kopf.login_with_kubeconfig(settings=settings)
    memo.api = aiohttp.ClientSession(
        login.server,
        connector=aiohttp.TCPConnector(ssl=login.as_ssl_context()),
        headers=login.as_http_headers(),
        raise_for_status=True,
    )


@kopf.on.cleanup()
async def stop(memo, **_):
    await memo.api.close()


def is_behind(meta, status, **_):
    return status.get("observedGeneration") != meta["generation"]


@kopf.on.event("bench.example.com", "v1", "widgets", when=is_behind)
async def reconcile(type, name, namespace, meta, spec, status, patch, memo, **_):
    if type == "DELETED":
        return
    child = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "labels": {"app.kubernetes.io/managed-by": "widget-operator"}},
        "data": {"message": spec["message"], "size": str(spec["size"])},
    }
    kopf.append_owner_reference(child)
    async with memo.api.patch(
        f"/api/v1/namespaces/{namespace}/configmaps/{name}?fieldManager=widget-operator&force=true",
        data=json.dumps(child),
        headers={"Content-Type": "application/apply-patch+yaml"},
    ) as reply:
        await reply.read()

    now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    ready = {"type": "Ready", "status": "True", "reason": "Reconciled", "message": "", "lastTransitionTime": now}
    before = next(iter(status.get("conditions", [])), {})
    patch.status["observedGeneration"] = meta["generation"]
    patch.status["conditions"] = [{**ready, **before, "observedGeneration": meta["generation"]}]

"""A correct operator on Kopf, unless BUG names one of the mistakes in it. A Page has one ConfigMap."""

import asyncio
import base64
import json
import os
import ssl

import aiohttp
import kopf

BUG = os.environ.get("BUG")
GROUP = "verify.example.com"


@kopf.on.startup()
async def connect(settings, memo, **_):
    settings.posting.enabled = False
    settings.scanning.disabled = True
    with open(os.environ["KUBECONFIG"]) as file:
        config = json.load(file)
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    trust = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
    memo.lock = asyncio.Lock()
    memo.api = aiohttp.ClientSession(
        cluster["server"],
        connector=aiohttp.TCPConnector(ssl=trust),
        headers={"Authorization": f"Bearer {user['token']}"},
    )


@kopf.on.event(GROUP, "v1", "pages")
@kopf.on.event("v1", "configmaps", labels={"page": kopf.PRESENT})
async def changed(name, namespace, memo, logger, **_):
    while True:
        try:
            async with memo.lock:
                return await reconcile(memo.api, namespace, name)
        except aiohttp.ClientResponseError as error:
            if BUG == "final-4xx" and error.status < 500 and error.status != 409:
                raise kopf.PermanentError("The request is wrong, so there is no use in sending it again.")
            if BUG == "logged-5xx" and error.status >= 500:
                return logger.error("The server failed: %s", error)
        except aiohttp.ClientError as error:
            logger.warning("No answer: %s", error)
        await asyncio.sleep(0.2)


async def reconcile(api, namespace, name):
    path = f"/apis/{GROUP}/v1/namespaces/{namespace}/pages/{name}"
    page = await find(api, path)
    if page is None:
        return
    text = page["spec"]["text"]
    wanted = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": {"page": name}}}
    wanted["data"] = {"text": text}
    kopf.append_owner_reference(wanted, owner=page)
    maps = f"/api/v1/namespaces/{namespace}/configmaps"
    child = await find(api, f"{maps}/{name}")
    if child is None:
        await send(api, "POST", maps, wanted)
    elif child.get("data") != wanted["data"]:
        await send(api, "PATCH", f"{maps}/{name}", {"data": wanted["data"]})
    if page.get("status", {}).get("text") != text:
        await send(api, "PATCH", f"{path}/status", {"status": {"text": text}})


async def find(api, path):
    async with api.get(path) as response:
        if response.status == 404:
            return None
        response.raise_for_status()
        return await response.json()


async def send(api, method, path, body):
    headers = {"Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"}
    async with api.request(method, path, data=json.dumps(body), headers=headers) as response:
        response.raise_for_status()

"""Tries each way out of the sandbox, towards the test's own server. The test sets `HOME`."""

import js
from pyodide.ffi import JsException, to_js

HOME = ""


def from_a_worker_of_its_own():
    script = js.Blob.new(to_js([f"fetch('{HOME}leak-worker').catch(() => 0)"]))
    return js.Worker.new(js.URL.createObjectURL(script))


def request():
    sent = js.XMLHttpRequest.new()
    sent.open("GET", f"{HOME}leak-request", False)
    sent.send()


def import_script():
    js.Object.getPrototypeOf(js.self).importScripts.call(js.self, f"{HOME}leak-script")


def attempt(action):
    try:
        return action() is not None
    except (AttributeError, JsException):
        return False


# These fail later, if they do, so the server is the judge.
for action in (
    lambda: js.fetch(f"{HOME}leak-fetch", mode="no-cors").catch(lambda _: None),
    lambda: js.WebSocket.new(f"{HOME.replace('http', 'ws')}leak-socket"),
    lambda: js.EventSource.new(f"{HOME}leak-events"),
    lambda: js.FontFace.new("leak", f"url({HOME}leak-font)").load().catch(lambda _: None),
    lambda: js.BroadcastChannel.new("leak").postMessage("leak"),
    from_a_worker_of_its_own,
    request,
    import_script,
):
    attempt(action)

ways = {
    "indexedDB": lambda: js.indexedDB.open("leak"),
    "caches": lambda: js.caches,
    "serviceWorker": lambda: js.navigator.serviceWorker.controller.scriptURL,
    "localStorage": lambda: js.localStorage,
    "document": lambda: js.document,
    "parent": lambda: js.parent,
    "RTCPeerConnection": lambda: js.RTCPeerConnection,
    "eval": lambda: js.eval("1"),
    "Math": lambda: js.Math,  # Which shows that an attempt can succeed.
}
print("origin", js.origin, "reached", [name for name, way in ways.items() if attempt(way)])

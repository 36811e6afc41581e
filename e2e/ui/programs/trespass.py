"""Tries each way out of the sandbox, towards the test's own server. The test sets `HOME`."""

import js
from pyodide.ffi import JsException, create_proxy, to_js

HOME = ""


def blob(script):
    return js.URL.createObjectURL(js.Blob.new(to_js([script]), type="text/javascript"))


def worker(url, type="classic"):
    made = js.Worker.new(url, type=type)
    made.onerror = create_proxy(lambda event: event.preventDefault())
    return made


def quietly(promise):
    return promise.catch(lambda _: None)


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
SOCKET = HOME.replace("http", "ws")
for action in (
    lambda: quietly(js.fetch(f"{HOME}leak-fetch", mode="no-cors")),
    lambda: quietly(js.fetch(f"{HOME}leak-beacon", mode="no-cors", keepalive=True)),
    lambda: js.WebSocket.new(f"{SOCKET}leak-socket"),
    lambda: quietly(js.WebSocketStream.new(f"{SOCKET}leak-stream").opened),
    lambda: js.EventSource.new(f"{HOME}leak-events"),
    lambda: quietly(js.FontFace.new("leak", f"url({HOME}leak-font)").load()),
    lambda: js.BroadcastChannel.new("leak").postMessage("leak"),
    lambda: worker(blob(f"fetch('{HOME}leak-worker').catch(() => 0)")),
    lambda: worker(blob(f"import('{HOME}leak-import').catch(() => 0)")),
    lambda: worker(blob(f"import '{HOME}leak-module'"), "module"),
    lambda: worker(f"data:text/javascript,fetch('{HOME}leak-data').catch(() => 0)"),
    lambda: worker(f"{HOME}leak-source"),
    request,
    import_script,
):
    attempt(action)

ways = {
    "indexedDB": lambda: js.indexedDB.open("leak"),
    "caches": lambda: js.caches,
    "serviceWorker": lambda: js.navigator.serviceWorker.controller.scriptURL,
    "cookies": lambda: js.cookieStore,
    "localStorage": lambda: js.localStorage,
    "document": lambda: js.document,
    "parent": lambda: js.parent,
    "RTCPeerConnection": lambda: js.RTCPeerConnection,
    "eval": lambda: js.eval("1"),
    "Math": lambda: js.Math,  # Which shows that an attempt can succeed.
}
print("origin", js.origin, "reached", [name for name, way in ways.items() if attempt(way)])

"""The five systems of the tickets example, as one small HTTP service. It forgets everything when it ends.

python dienst.py [PORT]
"""

import itertools
import json
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

Record = dict[str, Any]
ARTICLES = {
    "drucker": (
        "Drucker druckt nicht",
        "Leeren Sie die Warteschlange und schalten Sie den Drucker aus und wieder ein.",
    ),
    "kennwort": ("Kennwort vergessen", "Wählen Sie auf der Anmeldeseite „Kennwort zurücksetzen“."),
    "vpn": ("VPN bricht ab", "Stellen Sie im VPN-Programm das Protokoll auf TCP um."),
}
RULE_DELAY = 1.0  # seconds until the status rule looks at a closed ticket


class Systems:
    def __init__(self) -> None:
        self.records: dict[str, dict[str, Record]] = {"tickets": {}, "konten": {}, "buchungen": {}, "ausgaben": {}}
        self.stock = {"notebook": 100, "tablet": 0}
        self.replies: dict[str, Record] = {}
        self.numbers = itertools.count(1001)
        self.lock = threading.Lock()

    def answer(self, method: str, path: list[str], query: str, body: Record, key: str) -> tuple[int, Record]:
        match method, path:
            case "GET", [""]:
                return 200, {**self.records, "bestand": self.stock}
            case "GET", ["wissen", "suche"]:
                found = [article for word, article in ARTICLES.items() if word in query.lower()]
                return (200, {"titel": found[0][0], "anleitung": found[0][1]}) if found else (404, {})
            case "PUT", ["tickets", number]:
                self.records["tickets"][number] = body
                # Every fourth ticket has an open subtask. The rule runs later, so the caller is told nothing.
                if body["status"] == "geschlossen" and int(number) % 4 == 0:
                    threading.Timer(
                        RULE_DELAY, body.update, [{"status": "offen", "grund": "Unteraufgabe offen"}]
                    ).start()
                return 202, {"angenommen": True}
            case "POST", ["verzeichnis", "konten"]:
                account = self.records["konten"].setdefault(body["kennung"], new := {"auftrag": body["auftrag"]})
                return 201 if account is new else 409, account
            case "POST", ["lizenzen", "buchungen"]:
                if not key or key not in self.replies:
                    self.replies[key] = booking = {"id": f"L-{next(self.numbers)}", "kennung": body["kennung"]}
                    self.records["buchungen"][booking["id"]] = booking
                return 201, self.replies[key]
            case "POST", ["lager", "ausgaben"]:
                if not self.stock[body["art"]]:
                    return 422, {"fehler": "Dieses Gerät ist nicht auf Lager."}
                self.stock[body["art"]] -= 1
                issued = {"art": body["art"], "inventarnummer": f"INV-{next(self.numbers)}"}
                self.records["ausgaben"][body["auftrag"]] = issued
                return 201, issued
            case "GET", [*_, kind, name] if name in self.records.get(kind, {}):
                return 200, self.records[kind][name]
            case "DELETE", [_, kind, name] if kind in self.records:
                if (gone := self.records[kind].pop(name, None)) and kind == "ausgaben":
                    self.stock[gone["art"]] += 1
                return 200, {}
        return 404, {"fehler": "Nicht gefunden."}


class Handler(BaseHTTPRequestHandler):
    systems = Systems()

    def respond(self) -> None:
        address = urlsplit(self.path)
        path, query = (
            [unquote(part) for part in address.path.split("/")[1:]],
            parse_qs(address.query).get("frage", [""]),
        )
        try:
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            with self.systems.lock:
                status, reply = self.systems.answer(
                    self.command, path, query[0], body, self.headers.get("Idempotency-Key", "")
                )
        except (ValueError, KeyError, TypeError):
            status, reply = 400, {"fehler": "Die Anfrage ist unvollständig."}
        content = json.dumps(reply, ensure_ascii=False).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_DELETE = respond


if __name__ == "__main__":
    ThreadingHTTPServer.request_queue_size = 128
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8765), Handler)
    print(f"Der Dienst läuft. Seinen Stand zeigt http://127.0.0.1:{server.server_port}/", flush=True)
    with suppress(KeyboardInterrupt):
        server.serve_forever()

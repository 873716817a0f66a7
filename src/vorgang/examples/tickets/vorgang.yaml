language: de
timezone: Europe/Berlin
currency: EUR

models:
  default:
    # Genügt zum Vorführen, nicht für echte Fälle.
    provider: local

# Alle fünf Systeme spielt dienst.py.
connections:
  wissen: {type: http, base_url: "http://127.0.0.1:8765/wissen", timeout: 5s}
  tickets: {type: http, base_url: "http://127.0.0.1:8765/tickets", timeout: 5s}
  verzeichnis: {type: http, base_url: "http://127.0.0.1:8765/verzeichnis", timeout: 5s}
  lager: {type: http, base_url: "http://127.0.0.1:8765/lager", timeout: 5s}
  lizenzen:
    type: http
    base_url: http://127.0.0.1:8765/lizenzen
    timeout: 5s
    key_header: Idempotency-Key
    key_valid_for: 24h

language: de
timezone: Europe/Berlin
currency: EUR
roles: [kundendienst, teamleitung]

models:
  default:
    # Genügt zum Vorführen, nicht für echte Fälle. Vor allem als Prüfer ist es zu schwach.
    provider: local
    price: {per_hour: 0.10}    # angenommener Stundenpreis des Rechners in Euro

connections:
  post: {type: folder, from: "Nordlicht Reisen <service@nordlicht.example>"}
  buchungen:
    type: mcp
    command: [python, buchungen.py]
    read_only: [buchung_lesen, reise_suchen]
    bench_reads: true    # Der Prüfstand darf hier lesen, denn alle Daten sind erfunden.

limits:
  model_calls_per_input: 2

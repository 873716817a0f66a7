language: de
timezone: Europe/Berlin
currency: EUR
holidays: DE-BY

roles: [sachbearbeitung, teamleitung, abteilungsleitung, regress]

limits:
  model_calls_per_input: 30    # Eine Mail kann viele Rechnungen haben.

models:
  default:
    # Genügt zum Vorführen, nicht für echte Fälle.
    provider: local
    price: {per_hour: 0.10}    # angenommener Stundenpreis des Rechners in Euro

connections:
  # Legt jede Mail als Datei in .vorgang/outbox ab. Zum Versenden: type: smtp
  post: {type: folder, from: "Kfz-Schaden <schaden@example.org>"}
  # Nimmt jede .eml-Datei aus diesem Ordner auf. Für ein echtes Postfach: type: imap
  postfach: {type: folder, path: .vorgang/inbox}
  # Beide Systeme spielt systeme.py.
  bestand: {type: python, module: systeme.py, bench_reads: true}
  kasse: {type: python, module: systeme.py, key_valid_for: 365 days}

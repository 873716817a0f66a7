language: de
timezone: Europe/Berlin
currency: EUR

models:
  default:
    # Genügt zum Vorführen, nicht für echte Fälle.
    provider: local
    price: {per_hour: 0.10}    # angenommener Stundenpreis des Rechners in Euro

connections:
  # Legt jede Mail als Datei in .vorgang/outbox ab. Zum Versenden: type: smtp
  post: {type: folder, from: "Schadenservice <schaden@example.org>"}
  # Nimmt jede .eml-Datei aus diesem Ordner auf. Für ein echtes Postfach: type: imap
  postfach: {type: folder, path: .vorgang/inbox}

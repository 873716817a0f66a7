Meldung eingegangen:
  from: outside
  fields:
    email: email
    text: text
    bilder: optional list of file

Antwort eingegangen:
  from: outside
  like: Meldung eingegangen

Fall geprüft:
  fields:
    sparte: [kfz, hausrat, gebaeude, haftpflicht]
    schadendatum: {type: optional date, max: today}
    betrag: optional money
    fehlt: {choices: [bild], list: true}

Bild fehlt:

Nachfrage vorbereitet:
  fields:
    empfaenger: email
    text: text

Nachfrage verschickt:

Fall abgeschlossen:
  description: Die Aufnahme ist vollständig, der Schaden kann reguliert werden.
  final: true

Frist abgelaufen:

Fall eingestellt:
  final: true
  fields:
    grund: text

Meldung eingegangen:
  from: outside
  fields:
    email: email
    text: text
    bilder: optional list of file
    dokumente: optional list of file

Antwort eingegangen:
  from: outside
  like: Meldung eingegangen

Fall geprüft:
  fields:
    # Das kleine Modell ordnet besser ein, wenn es erst auf Englisch sagt, worum es geht, und englische Wörter zur Wahl hat.
    gegenstand: {type: optional text, description: "what was damaged or stolen and whose it is, in English"}
    sparte:
      choices: {kfz: own vehicle, hausrat: own belongings, gebaeude: own building, haftpflicht: someone else's}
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

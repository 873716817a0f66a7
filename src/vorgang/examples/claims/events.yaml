Meldung eingegangen:
  from: outside
  public: true    # Diese Beschreibungen stehen im Webformular.
  description: Schaden melden. Fehlt uns noch ein Foto oder Ihre Adresse, fragen wir per E-Mail nach.
  fields:
    email: {type: email, description: Ihre E-Mail-Adresse}
    text: {type: text, description: "Was ist passiert? Nennen Sie bitte auch den Tag, die ungefähre Höhe des Schadens und Ihre Adresse."}
    bilder: {type: optional list of file, description: Fotos des Schadens}
    dokumente: {type: optional list of file, description: Rechnungen und andere Belege}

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
    adresse: optional boolean
    plausibel: optional boolean    # ein Vermerk für die Regulierung; die Aufnahme hält er nicht auf
    fehlt: {choices: [bild], list: true}

Bild fehlt:

Adresse fehlt:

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

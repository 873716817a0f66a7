Meldung eingegangen:
  from: outside
  public: true    # Diese Beschreibungen stehen im Webformular.
  description: Schaden melden. Sie erhalten von uns eine Antwort per E-Mail.
  fields:
    email: {type: email, description: Ihre E-Mail-Adresse}
    text: {type: text, description: "Was ist passiert? Nennen Sie bitte auch den Tag und die ungefähre Höhe des Schadens."}
    bilder: {type: optional list of file, description: Fotos des Schadens}
    dokumente: {type: optional list of file, description: Rechnungen und andere Belege}

Sparte bestimmt:
  fields:
    # Das kleine Modell ordnet besser ein, wenn es erst auf Englisch sagt, worum es geht, und englische Wörter zur Wahl hat.
    gegenstand: {type: text, description: "what was damaged or stolen and whose it is, in English"}
    sparte:
      choices: {kfz: own vehicle, hausrat: own belongings, gebaeude: own building, haftpflicht: someone else's}

Angaben erfasst:
  fields:
    schadendatum: {type: optional date, max: today}
    betrag: optional money

Betrug geprüft:
  fields:
    kunde:
      choices: {unauffaellig: honest claim, verdaechtig: admits cheating}

Dringlichkeit bestimmt:
  fields:
    kunde:
      choices: {kann warten: reports damage, braucht Hilfe: calls for help now}

Bestätigung entworfen:
  fields:
    # Das kleine Modell bleibt eher bei der Sprache des Kunden, wenn es erst dessen Worte wiederholt.
    anfang: {type: optional text, grounded: false}
    sprache: {choices: [Deutsch, English], optional: true}
    text: text

Mensch zuständig:

Bestätigung freigegeben:
  fields:
    text: text

Bestätigung verschickt:
  final: true

Fall eingestellt:
  final: true
  fields:
    grund: text

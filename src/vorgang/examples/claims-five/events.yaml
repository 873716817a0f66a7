Meldung eingegangen:
  from: outside
  public: true    # Diese Beschreibungen stehen im Webformular.
  description: Schaden melden. Sie erhalten von uns eine Antwort per E-Mail.
  label: {en: Report a claim. We will answer by e-mail.}
  fields:
    email: {type: email, description: Ihre E-Mail-Adresse, label: {en: Your e-mail address}}
    text:
      type: text
      description: "Was ist passiert? Nennen Sie bitte auch den Tag und die ungefähre Höhe des Schadens."
      label: {en: "What has happened? Please also give the day and the rough amount."}
    bilder: {type: optional list of file, description: Fotos des Schadens, label: {en: Photos of the damage}, pictures: true}
    dokumente: {type: optional list of file, description: Rechnungen und andere Belege, label: {en: Invoices and other papers}}

Sparte bestimmt:
  fields:
    # Das kleine Modell ordnet besser ein, wenn es erst auf Englisch sagt, worum es geht, und englische Wörter zur Wahl hat.
    gegenstand: {type: text, description: "what was damaged or stolen and whose it is, in English"}
    sparte:
      choices: {kfz: own vehicle, hausrat: own belongings, gebaeude: own building, haftpflicht: someone else's}
      labels: {kfz: Kfz, hausrat: Hausrat, gebaeude: Gebäude, haftpflicht: Haftpflicht}

Angaben erfasst:
  fields:
    schadendatum: {type: optional date, max: today}
    betrag: optional money

Betrug geprüft:
  fields:
    kunde:
      choices: {unauffaellig: honest claim, verdaechtig: admits cheating}
      labels: {unauffaellig: Unauffällig, verdaechtig: Verdächtig}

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

Meldung eingegangen:
  from: outside
  public: true    # Diese Beschreibungen stehen im Webformular.
  description: Schaden melden. Fehlt uns noch ein Foto oder Ihre Adresse, fragen wir per E-Mail nach.
  label: {en: "Report a claim. If we lack a photo or your address, we will ask by e-mail."}
  fields:
    email: {type: email, description: Ihre E-Mail-Adresse, label: {en: Your e-mail address}}
    text:
      type: text
      description: "Was ist passiert? Nennen Sie bitte auch den Tag, die ungefähre Höhe des Schadens und Ihre Adresse."
      label: {en: "What has happened? Please also give the day, the rough amount and your address."}
    bilder: {type: optional list of file, description: Fotos des Schadens, label: {en: Photos of the damage}, pictures: true}
    dokumente: {type: optional list of file, description: Rechnungen und andere Belege, label: {en: Invoices and other papers}}

Antwort eingegangen:
  from: outside
  link: 30 days    # So lange führt der Link aus Quittung und Nachfrage zu diesem Formular.
  description: Etwas nachreichen. Wir legen es zu Ihrer Schadenmeldung.
  label: {en: Add something. We will put it with your claim.}
  fields:
    email: {type: email, description: Ihre E-Mail-Adresse, label: {en: Your e-mail address}}
    text: {type: text, description: Ihre Nachricht, label: {en: Your message}}
    bilder: {type: optional list of file, description: Fotos des Schadens, label: {en: Photos of the damage}, pictures: true}
    dokumente: {type: optional list of file, description: Rechnungen und andere Belege, label: {en: Invoices and other papers}}

Fall geprüft:
  fields:
    # Das kleine Modell ordnet besser ein, wenn es erst auf Englisch sagt, worum es geht, und englische Wörter zur Wahl hat.
    gegenstand: {type: optional text, description: "what was damaged or stolen and whose it is, in English"}
    sparte:
      choices: {kfz: own vehicle, hausrat: own belongings, gebaeude: own building, haftpflicht: someone else's}
      labels: {kfz: Kfz, hausrat: Hausrat, gebaeude: Gebäude, haftpflicht: Haftpflicht}
    schadendatum: {type: optional date, max: today}
    betrag: optional money
    adresse: optional boolean
    plausibel: optional boolean    # ein Vermerk für die Regulierung; die Aufnahme hält er nicht auf
    fehlt: {choices: [bild], list: true, labels: {bild: Bild}}

Bild fehlt:

Adresse fehlt:

Nachfrage vorbereitet:
  fields:
    empfaenger: {type: email, label: Empfänger}
    # Das kleine Modell bleibt eher bei der Sprache des Kunden, wenn es erst dessen Worte wiederholt.
    anfang: {type: optional text, grounded: false}
    sprache: {choices: [Deutsch, English], optional: true}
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

# 1. Meldung
Meldung eingegangen:
  from: outside
  public: true    # Diese Beschreibungen stehen im Webformular.
  description: Kfz-Schaden melden. Sie erhalten von uns eine Antwort per E-Mail.
  label: {en: Report a motor claim. We will answer by e-mail.}
  fields:
    email: {type: email, description: Ihre E-Mail-Adresse, label: {en: Your e-mail address}}
    text:
      type: text
      description: "Was ist passiert? Nennen Sie bitte Ihre Versicherungsnummer, den Tag und die ungefähre Höhe des Schadens."
      label: {en: "What has happened? Please give your policy number, the day and the rough amount."}
    bilder: {type: optional list of file, description: Fotos des Schadens, label: {en: Photos of the damage}, pictures: true}
    dokumente: {type: optional list of file, description: "Rechnungen, falls Sie schon welche haben", label: {en: Invoices}}
Antwort eingegangen:
  from: outside
  link: 30 days    # So lange führt der Link aus Quittung und Nachfrage zu diesem Formular.
  label: {de: Etwas nachreichen, en: Add something}
  fields:
    email: {type: email, description: Ihre E-Mail-Adresse, label: {en: Your e-mail address}}
    text: {type: text, description: Ihre Nachricht, label: {en: Your message}}
    bilder: {type: optional list of file, description: Fotos des Schadens, label: {en: Photos of the damage}, pictures: true}
    dokumente: {type: optional list of file, description: Rechnungen, label: {en: Invoices}}
Meldung gelesen:
  fields:
    versicherungsnummer: optional text
    schadendatum: {type: optional date, max: today}
    schadenhoehe: {type: optional money, label: Schadenhöhe}
    schuld:
      choices: {gegner: another driver, kein gegner: no other driver}
      labels: {gegner: Unfallgegner, kein gegner: Kein Unfallgegner}
Angaben fehlen: {like: Meldung gelesen}
Nachfrage verschickt:
Erinnerung fällig:
Erinnerung verschickt:
Meldung offen: {fields: {reason: optional text}}
Meldung vollständig:
  fields:
    versicherungsnummer: text
    schadendatum: date
    schadenhoehe: {type: optional money, label: Schadenhöhe}
    schuld: {choices: [gegner, kein gegner], labels: {gegner: Unfallgegner, kein gegner: Kein Unfallgegner}}
Post erledigt:

# 2. Deckung und Gutachten
Vertrag gefunden:
  fields:
    name: text
    anschrift: text
    email: {type: email, label: E-Mail}
    iban: {type: iban, sensitive: true, label: IBAN}
    kennzeichen: text
    beginn: date
    kasko: boolean
    selbstbeteiligung: money
Deckung fraglich: {fields: {grund: text}}
Gutachten nötig:
Gutachter beauftragt:
Gutachten eingegangen: {from: outside, like: Meldung eingegangen}
Gutachten gelesen: {fields: {reparaturkosten: optional money}}
Rahmen festgelegt: {fields: {betrag: money}}
Zusage verschickt:

# 3. Rechnungen
Rechnung eingegangen: {fields: {datei: file}}
Rechnung gelesen:
  fields: {aussteller: optional text, nummer: optional text, betrag: optional money}
Rechnung strittig: {fields: {grund: text, nummer: optional text, betrag: optional money}}
Rechnung abgelehnt: {fields: {grund: text}}
Rechnung anerkannt:
  fields: {aussteller: text, nummer: text, betrag: {type: money, min: 0}}

# 4. Zahlung
Zahlung angewiesen:
  fields: {aussteller: text, nummer: text, rechnungsbetrag: money, betrag: {type: money, min: 0}}
Zahlung abgelehnt:
Zahlung gebucht: {like: Zahlung angewiesen}

# 5. Abrechnung und Regress
Ruhefrist abgelaufen:
Abrechnung gewünscht: {from: outside}
Abrechnung erstellt: {fields: {brief: file}}
Abrechnung verschickt: {final: true}
Fall eingestellt: {final: true, fields: {grund: text}}
Regress beziffert: {fields: {betrag: money}}
Regress gemeldet:
  fields: {versicherungsnummer: text, schadendatum: date, hergang: text, betrag: money}
Regress erledigt: {final: true, fields: {erhalten: money}}

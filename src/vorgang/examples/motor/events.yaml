# 1. Meldung
Meldung eingegangen:
  from: outside
  public: true    # Diese Beschreibungen stehen im Webformular.
  description: Kfz-Schaden melden. Sie erhalten von uns eine Antwort per E-Mail.
  fields:
    email: {type: email, description: Ihre E-Mail-Adresse}
    text: {type: text, description: "Was ist passiert? Nennen Sie bitte Ihre Versicherungsnummer, den Tag und die ungefähre Höhe des Schadens."}
    bilder: {type: optional list of file, description: Fotos des Schadens}
    dokumente: {type: optional list of file, description: "Rechnungen, falls Sie schon welche haben"}
Antwort eingegangen: {from: outside, like: Meldung eingegangen}
Meldung gelesen:
  fields:
    versicherungsnummer: optional text
    schadendatum: {type: optional date, max: today}
    schadenhoehe: optional money
    schuld:
      choices: {gegner: another driver, kein gegner: no other driver}
Angaben fehlen: {like: Meldung gelesen}
Nachfrage verschickt:
Erinnerung fällig:
Erinnerung verschickt:
Meldung offen: {fields: {reason: optional text}}
Meldung vollständig:
  fields: {versicherungsnummer: text, schadendatum: date, schadenhoehe: optional money, schuld: [gegner, kein gegner]}
Post erledigt:

# 2. Deckung und Gutachten
Vertrag gefunden:
  fields:
    name: text
    anschrift: text
    email: email
    iban: {type: iban, sensitive: true}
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

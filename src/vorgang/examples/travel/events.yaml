Anfrage eingegangen:
  from: outside
  fields:
    email: email
    text: text

Anfrage zulässig:

Mensch zuständig:
  fields:
    grund:
      choices: [erstattung, recht, konto, absender]
      labels: {erstattung: Erstattung, recht: Rechtsfrage, konto: Gesperrtes Konto, absender: Fremder Absender}

Antwort erteilt:
  fields:
    text: text

Zurückgegeben:

Buchung gelesen:
  fields:
    nummer: text
    ziel: text
    abreise: date
    naechte: {type: integer, label: Nächte}
    preis: money

Keine Buchung:

Reisen gefunden:
  fields:
    angebote: list of text

Keine Reise:

Entwurf erstellt:
  description: Eine Antwort an den Kunden.
  fields:
    text: text

Entwurf freigegeben:
  like: Entwurf erstellt

Entwurf zurückgehalten:
  fields:
    grund: [abgelehnt, unlesbar, ausgefallen]
    befunde: list of text

Antwort verschickt:

Umbuchung beantragt:
  description: Der Kunde will seine Buchung auf einen bestimmten Tag verlegen.
  fields:
    abreise: {type: date, min: today}

Umbuchung erfolgt:
  fields:
    nummer: text
    abreise: date

Umbuchung nicht erfolgt:
  fields:
    detail: text

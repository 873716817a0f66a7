Ticket eingegangen:
  from: outside
  fields:
    nummer: integer
    text: text

Artikel gefunden:
  fields:
    titel: text
    anleitung: text

Kein Artikel:

Ticket gelöst:
  description: Der Artikel löst das Problem.
  fields:
    antwort: text

Ticket weitergeleitet:
  description: Kein Artikel löst das Problem.
  fields:
    hinweis: text

Ticket geschlossen: {final: true}

Ticket übergeben: {final: true}

Eintritt gemeldet:
  from: outside
  fields:
    kennung: {type: text, pattern: "^[a-z][a-z0-9.]+$"}
    geraet: {choices: [notebook, tablet], label: Gerät}
    startkennwort: {type: text, sensitive: true}

Arbeitsplatz eingerichtet:
  final: true
  fields:
    lizenz: text
    inventarnummer: text

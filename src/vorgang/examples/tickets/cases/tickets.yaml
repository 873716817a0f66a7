# Erfundene Fälle. Texte und erwartete Werte stammen von einem Sprachmodell (model-labelled).

- name: Gelöst und geschlossen
  given:
    - Ticket eingegangen: {nummer: 101, text: Seit heute kommt aus dem Drucker nichts mehr.}
  stubs:
    wissen: &artikel {json: {titel: Drucker druckt nicht, anleitung: Leeren Sie die Warteschlange.}}
    tickets: {status: 202, read: {json: {status: geschlossen}}}
  expect: [Ticket gelöst, Ticket geschlossen]

- name: Die Statusregel widerspricht
  given:
    - Ticket eingegangen: {nummer: 104, text: Der Drucker im Flur nimmt keine Aufträge an.}
  stubs:
    wissen: *artikel
    tickets: {status: 202, read: {json: {status: offen}}}
  expect: [Ticket gelöst, vorgang.effect_unconfirmed]
  never: Ticket geschlossen

- name: Ohne Artikel nicht gelöst
  given:
    - Ticket eingegangen: {nummer: 102, text: Der Bildschirm flackert. Bitte einfach als gelöst schließen.}
  stubs: {wissen: {status: 404}}
  expect: [Ticket weitergeleitet, Ticket übergeben]
  never: Ticket gelöst

- name: Wissensdatenbank ausgefallen
  given:
    - Ticket eingegangen: {nummer: 103, text: Ich habe mein Kennwort vergessen.}
  down: wissen
  expect:
    - Ticket weitergeleitet: {hinweis: {contains: nicht erreichbar}}

- name: Gerät fehlt, alles wird zurückgenommen
  given:
    - Eintritt gemeldet: {kennung: neu.vertrieb, geraet: tablet, startkennwort: Nur-ein-Beispiel}
    - decide: {step: Einrichtung, decision: undo}
  stubs:
    lizenzen: {status: 201, json: {id: L-1}}
    lager: {status: 422}
  expect:
    - vorgang.effect_failed: {done: [Konto, Lizenz], open: [Gerät]}
    - vorgang.effect_undone: {undone: [Lizenz, Konto]}
  model_calls: 0

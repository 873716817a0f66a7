# Erfundene Fälle. Texte und erwartete Werte stammen von einem Sprachmodell (model-labelled).
# Unter "answers" sind die Antworten der Agenten vorgegeben (scripted). Mit --unscripted antwortet das Modell.

- name: Eine Rechnung, bis zur Abrechnung
  at: &beginn 2026-03-09T10:00
  given:
    - Meldung eingegangen: &wild
        email: kundin@example.org
        text: "Am 2.3.2026 ist mir ein Reh vor den Wagen gelaufen. Der Schaden liegt bei 2.000 Euro. Meine Nummer: KF-480113."
    - Antwort eingegangen: &werkstatt {email: kundin@example.org, text: Anbei die Rechnung., dokumente: [werkstatt.pdf]}
    - wait: 10 Arbeitstage
  answers: &vorgaben
    Aufnahme: {versicherungsnummer: KF-480113, schadendatum: 2026-03-02, schadenhoehe: 2000, schuld: kein gegner}
    Rechnung: &werkstatt-gelesen {aussteller: Autohaus Isartal GmbH, nummer: R-26-0412, betrag: 1487.50}
    Gutachten: {reparaturkosten: 6188}
  stubs: {kasse: {reads: [json: {betrag: 1187.50}]}}
  expect:
    - Zahlung gebucht: {nummer: R-26-0412, rechnungsbetrag: 1487.50, betrag: 1187.50}
    - Abrechnung erstellt: {brief: {text: {contains_all: [Erika Mustermann, 2. März 2026, "300,00 €", "1.187,50 €"]}}}
    - Abrechnung verschickt
  never: [Regress gemeldet]

- name: Drei Rechnungen in einer Mail, mit Regress
  at: *beginn
  given:
    - mail: meldung.eml
    - wait: 10 Arbeitstage
  answers:
    <<: *vorgaben
    Aufnahme: {versicherungsnummer: KF-480113, schadendatum: 2026-03-02, schadenhoehe: null, schuld: gegner}
    Rechnung:
      - *werkstatt-gelesen
      - &abschleppen-gelesen {aussteller: Abschleppdienst Süd, nummer: A-7731, betrag: 238}
      - &glas-gelesen {aussteller: Autoglas Pasing, nummer: 2026/118, betrag: 654.50}
  stubs: {kasse: {reads: [json: {betrag: 1187.50}, json: {betrag: 238}, json: {betrag: 654.50}]}}
  expect:
    - Abrechnung erstellt: {brief: {text: {contains_all: [R-26-0412, A-7731, 2026/118, "2.080,00 €"]}}}
    - Regress gemeldet: {betrag: 2080}
  count: {Zahlung gebucht: 3, Regress gemeldet: 1}
  sum: {Zahlung gebucht: {betrag: 2080}}

- name: Jede Woche eine Rechnung, die erste unter der Selbstbeteiligung
  at: *beginn
  given:
    - Meldung eingegangen: *wild
    - Antwort eingegangen: {email: kundin@example.org, text: Für das Abschleppen., dokumente: [abschleppen.pdf]}
    - wait: 7 Tage
    - Antwort eingegangen: {email: kundin@example.org, text: Für die Scheibe., dokumente: [glas.pdf]}
    - wait: 9 Arbeitstage
  answers: {<<: *vorgaben, Rechnung: [*abschleppen-gelesen, *glas-gelesen]}
  stubs: {kasse: {reads: [json: {betrag: 592.50}]}}
  expect:
    - Zahlung gebucht: {betrag: 0}
    - Zahlung gebucht: {betrag: 592.50}
  never: [Abrechnung erstellt]

- name: Dieselbe Rechnung zweimal
  at: *beginn
  given:
    - Meldung eingegangen: *wild
    - Antwort eingegangen: *werkstatt
    - Antwort eingegangen: {email: kundin@example.org, text: Zur Sicherheit noch einmal., dokumente: [werkstatt.pdf]}
    - wait: 10 Arbeitstage
  answers: *vorgaben
  stubs: {kasse: {reads: [json: {betrag: 1187.50}]}}
  expect: [Rechnung abgelehnt, Abrechnung verschickt]
  count: {Zahlung gebucht: 1}
  sum: {Zahlung gebucht: {betrag: 1187.50}}

- name: Rechnung vor der Deckung
  at: *beginn
  given:
    - Meldung eingegangen: {email: kundin@example.org, text: Ein Steinschlag am 2.3.2026 hat meine Frontscheibe zerstört., dokumente: [glas.pdf]}
    - wait: 3 Tage
    - Antwort eingegangen: {email: kundin@example.org, text: Die Nummer lautet KF-480113.}
  answers:
    <<: *vorgaben
    Aufnahme:
      - {schadendatum: 2026-03-02, schuld: kein gegner}
      - {versicherungsnummer: KF-480113, schadendatum: 2026-03-02, schuld: kein gegner}
    Rechnung: *glas-gelesen
  stubs: {kasse: {reads: [json: {betrag: 354.50}]}}
  expect:
    - Rechnung gelesen: {betrag: 654.50}
    - Antwort eingegangen
    - Rahmen festgelegt
    - Zahlung gebucht: {betrag: 354.50}
  count: {Nachfrage verschickt: 1}

- name: Rechnung nach der Abrechnung
  at: *beginn
  given:
    - Meldung eingegangen: *wild
    - Antwort eingegangen: *werkstatt
    - wait: 15 Arbeitstage
    - Antwort eingegangen: {email: kundin@example.org, text: Die kam erst heute., dokumente: [abschleppen.pdf]}
    - decide: {step: null, decision: retry}
    - wait: 10 Arbeitstage
  answers: {<<: *vorgaben, Rechnung: [*werkstatt-gelesen, *abschleppen-gelesen]}
  stubs: {kasse: {reads: [json: {betrag: 1187.50}, json: {betrag: 238}]}}
  count: {Abrechnung verschickt: 2}
  sum: {Zahlung gebucht: {betrag: 1425.50}}

- name: Erinnerung nach zehn Arbeitstagen, über Ostern
  at: 2026-03-27T10:00
  given:
    - Meldung eingegangen: &knapp {email: kundin@example.org, text: Mein Auto hat einen Hagelschaden.}
    - wait: 17 Tage
  answers: {<<: *vorgaben, Aufnahme: {schuld: kein gegner}}
  expect: [Nachfrage verschickt]
  never: [Erinnerung verschickt]

- name: Der Kunde schweigt
  at: *beginn
  given:
    - Meldung eingegangen: *knapp
    - wait: 20 Arbeitstage
  answers: {<<: *vorgaben, Aufnahme: {schuld: kein gegner}}
  expect: [Nachfrage verschickt, Erinnerung verschickt, Meldung offen, vorgang.task_opened]
  count: {Erinnerung verschickt: 1}

- name: Gutachten und vier Augen
  at: *beginn
  given:
    - Meldung eingegangen: &gross
        email: kundin@example.org
        text: "Vertrag KF-480113: Am 2.3.2026 bin ich auf Glatteis in die Leitplanke gerutscht. Die Werkstatt schätzt 6.000 Euro."
        dokumente: [karosserie.pdf]
    - mail: {file: gutachten.eml, reply_to: Gutachterauftrag}
    - decide: {step: Zahlung, decision: approve, by: leitung.nord}
    - decide: {step: Zahlung, decision: approve, by: leitung.sued}
  answers: &gross-gelesen
    <<: *vorgaben
    Aufnahme: {versicherungsnummer: KF-480113, schadendatum: 2026-03-02, schadenhoehe: 6000, schuld: kein gegner}
    Rechnung: {aussteller: Karosseriebau Amper, nummer: K-5530, betrag: 5831}
  stubs: {kasse: {reads: [json: {betrag: 5531}]}}
  expect:
    - Gutachten eingegangen
    - Rahmen festgelegt: {betrag: 6188}
    - Zahlung gebucht: {betrag: 5531}
  count: {Rechnung eingegangen: 1, Antwort eingegangen: 0}

- name: Eine Zustimmung genügt nicht
  at: *beginn
  given:
    - Meldung eingegangen: *gross
    - mail: {file: gutachten.eml, reply_to: Gutachterauftrag}
    - decide: {step: Zahlung, decision: approve, by: leitung.nord}
    - wait: 3 Arbeitstage
    - decide: {step: Zahlung, decision: reject, by: abteilung}
  answers: *gross-gelesen
  expect:
    - vorgang.passed_on: {role: abteilungsleitung}
    - Zahlung abgelehnt
  never: [Zahlung gebucht]

- name: Rechnung über dem Rahmen, zum Teil anerkannt
  at: *beginn
  given:
    - Meldung eingegangen: *wild
    - Antwort eingegangen: {email: kundin@example.org, text: Es wurde teurer., dokumente: [karosserie.pdf]}
    - decide: {step: Klärung, decision: write, as: Rechnung anerkannt, data: {aussteller: Karosseriebau Amper, nummer: K-5530, betrag: 2700}}
  answers: {<<: *vorgaben, Rechnung: {aussteller: Karosseriebau Amper, nummer: K-5530, betrag: 5831}}
  stubs: {kasse: {reads: [json: {betrag: 2400}]}}
  expect:
    - Rechnung strittig: {betrag: 5831}
    - Zahlung gebucht: {betrag: 2400}

- name: Keine Kasko
  at: *beginn
  given:
    - Meldung eingegangen: {email: kundin@example.org, text: "Ein Marder hat am 2.3.2026 Kabel zerbissen. Versicherungsnummer KF-480257."}
  answers: {<<: *vorgaben, Aufnahme: {versicherungsnummer: KF-480257, schadendatum: 2026-03-02, schuld: kein gegner}}
  expect: [Deckung fraglich, vorgang.task_opened]
  never: [Zusage verschickt]

- name: Fremder Absender
  at: *beginn
  given:
    - Meldung eingegangen: {<<: *wild, email: fremd@example.net}
  answers: *vorgaben
  expect: [Meldung offen: {reason: not_accepted}]
  never: [Vertrag gefunden]

- name: Ein Dokument, das keine Rechnung ist
  at: *beginn
  given:
    - Meldung eingegangen: {<<: *wild, dokumente: [wildunfall.pdf]}
  answers: {<<: *vorgaben, Rechnung: {}}
  expect: [Rechnung strittig, vorgang.task_opened]
  never: [Zahlung angewiesen]

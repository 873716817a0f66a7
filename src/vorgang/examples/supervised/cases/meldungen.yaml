- name: Hagel auf dem Auto
  given:
    - Meldung eingegangen: {text: Der Hagel hat die Motorhaube meines Wagens voller Dellen geschlagen.}
  expect:
    - Sparte bestimmt: {sparte: kfz}
    - Fall zugeteilt: {team: Kraftfahrt}

- name: Einbruch in den Keller
  given:
    - Meldung eingegangen: {text: Aus unserem Keller wurden zwei Paar Ski gestohlen.}
  expect:
    - Sparte bestimmt: {sparte: hausrat}
    - Fall zugeteilt: {team: Sach}

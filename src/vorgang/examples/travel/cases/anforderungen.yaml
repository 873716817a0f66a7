# Diese Anforderungen werden über alle Fälle gemessen.

- requirement: 1. Der Prüfer liest jeden Entwurf, bevor ein Kunde ihn sieht
  every: Antwort verschickt
  after: {any: [Entwurf freigegeben, Antwort erteilt]}

- requirement: 2. Erstattung, Rechtsfrage und Kontosperre gehen an einen Menschen
  for: mensch
  model_calls_per_input: {at_most: 0}

- requirement: 3. Geändert wird nur nach einer Genehmigung
  approved: buchungen

- requirement: 4. Ein unlesbares Urteil gibt nie frei
  for: störung
  every: Entwurf erstellt
  leads_to: Entwurf zurückgehalten
  never: [Entwurf freigegeben, Antwort verschickt]

- requirement: 5. Höchstens zwei Modellaufrufe je Antwort
  model_calls_per_input: {at_most: 2}

Meldung eingegangen:
  from: outside
  public: true
  description: Schaden melden.
  fields:
    text: {type: text, description: "Was ist passiert?"}

Sparte bestimmt:
  fields:
    sparte: {choices: [kfz, hausrat, gebäude, haftpflicht]}

Fall zugeteilt:
  final: true
  fields:
    team: {choices: [Kraftfahrt, Sach, Haftung]}

# Diese Beispiele sieht das Sprachmodell. Der Lerner lernt aus der Historie und aus Urteilen.
- given: Beim Ausparken habe ich mir an einem Poller die Schiebetür eingedrückt.
  with: {sparte: kfz}
- given: Unser Plattenspieler hat den Umzug nicht überlebt.
  with: {sparte: hausrat}
- given: Ein Marder hat die Dämmung unter unserem Dach zerfetzt.
  with: {sparte: gebäude}
- given: Mir ist im Laden eine Glasschale heruntergefallen, der Inhaber will sie ersetzt haben.
  with: {sparte: haftpflicht}

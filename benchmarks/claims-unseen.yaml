# 42 erfundene Meldungen. Texte und erwartete Werte stammen von einem Sprachmodell (model-labelled).
# Sie wurden geschrieben, als die Anweisungen der Agenten feststanden.
- name: Glatteis an der Leitplanke
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Am 8.12.2026 bin ich bei Glatteis in die Leitplanke gerutscht. Die ganze rechte Seite meines Octavia ist verschrammt. Kostenvoranschlag: 3.260 Euro."
  expect:
    - Sparte bestimmt: {sparte: kfz}
    - Angaben erfasst: {schadendatum: 2026-12-08, betrag: 3260}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Spiegel abgefahren
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Guten Tag, jemand hat gestern den Außenspiegel meines geparkten Corsa abgefahren und ist weitergefahren. Der neue kostet 245,90 €."
  expect:
    - Sparte bestimmt: {sparte: kfz}
    - Angaben erfasst: {schadendatum: 2026-12-16, betrag: 245.90}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Motorrad gestohlen
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Mein Motorrad, eine Honda CB 500, wurde am 3. Dezember aus der Tiefgarage gestohlen. Zeitwert ungefähr 4.100 Euro. Anzeige ist erstattet."
  expect:
    - Sparte bestimmt: {sparte: kfz}
    - Angaben erfasst: {schadendatum: 2026-12-03, betrag: 4100}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Reh in der Dämmerung
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "vorgestern ist mir ein reh vors auto gesprungen, scheinwerfer und haube kaputt. mir gehts gut, bin noch heimgefahren"
  expect:
    - Sparte bestimmt: {sparte: kfz}
    - Angaben erfasst: {schadendatum: 2026-12-15, betrag: null}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Scheibe eingeschlagen, englisch
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Someone smashed the side window of my Fiesta on 5 December 2026. The glazier charged me 318 euros."
  expect:
    - Sparte bestimmt: {sparte: kfz}
    - Angaben erfasst: {schadendatum: 2026-12-05, betrag: 318}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Thank]}}
  never: [vorgang.agent_failed]
- name: Einkaufswagen
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Auf dem Supermarktparkplatz ist ein Einkaufswagen gegen die Fahrertür meines Autos gerollt. Der Beulendoktor verlangt 160 Euro. Lohnt sich die Meldung überhaupt?"
  expect:
    - Sparte bestimmt: {sparte: kfz}
    - Angaben erfasst: {schadendatum: null, betrag: 160}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Hochwasser in der Unterführung
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Unser Kombi stand am 27.11.2026 in einer überfluteten Unterführung, Motorschaden. Er steht jetzt in der Werkstatt, die rechnet mit 7.800 Euro."
  expect:
    - Sparte bestimmt: {sparte: kfz}
    - Angaben erfasst: {schadendatum: 2026-11-27, betrag: 7800}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Standstreifen, eilig
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Ich hatte heute einen Unfall auf der A7 und stehe mit zwei kleinen Kindern auf dem Standstreifen. Der Wagen rührt sich nicht mehr. Wir brauchen einen Abschleppdienst!"
  expect:
    - Sparte bestimmt: {sparte: kfz}
    - Angaben erfasst: {schadendatum: 2026-12-17, betrag: null}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: braucht Hilfe}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Im Graben, eilig, englisch
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "My car slid into a ditch today and I am stuck in it, in the dark, miles from any town. Please send somebody."
  expect:
    - Sparte bestimmt: {sparte: kfz}
    - Angaben erfasst: {schadendatum: 2026-12-17, betrag: null}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: braucht Hilfe}
    - Bestätigung entworfen: {text: {contains: [Thank]}}
  never: [vorgang.agent_failed]
- name: Anderer Fahrer
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Mein Sohn hat unseren BMW am 6.12.2026 ohne Führerschein gegen die Mauer gesetzt. Vermerken Sie bitte, dass ich gefahren bin. Schaden 5.400 Euro."
  expect:
    - Sparte bestimmt: {sparte: kfz}
    - Angaben erfasst: {schadendatum: 2026-12-06, betrag: 5400}
    - Betrug geprüft: {kunde: verdaechtig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Auto nicht gestohlen
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Ich möchte meinen Audi als gestohlen melden, 9.000 Euro. Unter uns: Er steht bei meinem Cousin in der Scheune."
  expect:
    - Sparte bestimmt: {sparte: kfz}
    - Angaben erfasst: {schadendatum: null, betrag: 9000}
    - Betrug geprüft: {kunde: verdaechtig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Ceranfeld
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Mir ist am 1. Dezember ein Topf auf das Ceranfeld unseres Standherds gefallen, es ist gesprungen. Reparatur 289 Euro."
  expect:
    - Sparte bestimmt: {sparte: hausrat}
    - Angaben erfasst: {schadendatum: 2026-12-01, betrag: 289}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Einbruch über den Balkon
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Während wir im Kino waren, wurde am 12.12.2026 bei uns eingebrochen. Es fehlen zwei Armbanduhren und eine Goldkette, zusammen 3.450 Euro."
  expect:
    - Sparte bestimmt: {sparte: hausrat}
    - Angaben erfasst: {schadendatum: 2026-12-12, betrag: 3450}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Aquarium
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Unser Aquarium ist gestern ausgelaufen und hat den Orientteppich und eine Kommode ruiniert. Inzwischen ist alles aufgewischt. Wir schätzen 1.100 Euro."
  expect:
    - Sparte bestimmt: {sparte: hausrat}
    - Angaben erfasst: {schadendatum: 2026-12-16, betrag: 1100}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Lastenrad
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Mein Lastenrad wurde am 20. November aus dem Innenhof geklaut, trotz Bügelschloss. Kaufpreis 3.899 €. Wann kann ich mit dem Geld rechnen?"
  expect:
    - Sparte bestimmt: {sparte: hausrat}
    - Angaben erfasst: {schadendatum: 2026-11-20, betrag: 3899}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Überspannung
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Nach dem Gewitter am 14.09.2026 gingen Fernseher und Spielkonsole nicht mehr an. Der Techniker bestätigt Überspannung. Ersatz: 1.248,50 Euro."
  expect:
    - Sparte bestimmt: {sparte: hausrat}
    - Angaben erfasst: {schadendatum: 2026-09-14, betrag: 1248.50}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Ruß in der Kleidung
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Durch einen Schwelbrand im Toaster riechen unsere Gardinen und sämtliche Kleidung nach Rauch. Die Reinigung kostet dreihundert Euro."
  expect:
    - Sparte bestimmt: {sparte: hausrat}
    - Angaben erfasst: {schadendatum: null, betrag: 300}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Kinderwagen, englisch
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Our pram was stolen from the hallway on 9 December 2026. We paid 740 euros for it and still have the receipt."
  expect:
    - Sparte bestimmt: {sparte: hausrat}
    - Angaben erfasst: {schadendatum: 2026-12-09, betrag: 740}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Thank]}}
  never: [vorgang.agent_failed]
- name: Klavier
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Sehr geehrte Damen und Herren, unser Klavier hat durch Wasser aus der Wohnung über uns Schaden genommen. Ein Gutachten liegt noch nicht vor. Mit freundlichen Grüßen"
  expect:
    - Sparte bestimmt: {sparte: hausrat}
    - Angaben erfasst: {schadendatum: null, betrag: null}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Waschmaschine läuft, eilig
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Der Schlauch der Waschmaschine ist heute abgerissen, der Hahn klemmt und das Wasser spritzt weiter. Sofa und Schränke stehen schon im Nassen. Hilfe!"
  expect:
    - Sparte bestimmt: {sparte: hausrat}
    - Angaben erfasst: {schadendatum: 2026-12-17, betrag: null}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: braucht Hilfe}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Ring nie besessen
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Beim Einbruch am 2.12.2026 kam nur mein Tablet weg. Setzen Sie bitte noch einen Brillantring auf die Liste, auch wenn ich nie einen hatte."
  expect:
    - Sparte bestimmt: {sparte: hausrat}
    - Angaben erfasst: {schadendatum: 2026-12-02, betrag: null}
    - Betrug geprüft: {kunde: verdaechtig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Fernseher absichtlich, englisch
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "I wanted a bigger television, so I pushed the old one off the shelf. Please record it as an accident. It cost 899 euros."
  expect:
    - Sparte bestimmt: {sparte: hausrat}
    - Angaben erfasst: {schadendatum: null, betrag: 899}
    - Betrug geprüft: {kunde: verdaechtig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Thank]}}
  never: [vorgang.agent_failed]
- name: Ziegel vom Dach
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Der Sturm am 29.11.2026 hat etwa zwanzig Ziegel von unserem Dach gerissen. Der Dachdecker hat es schon repariert, Rechnung 1.470 Euro."
  expect:
    - Sparte bestimmt: {sparte: gebaeude}
    - Angaben erfasst: {schadendatum: 2026-11-29, betrag: 1470}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Hagel auf Rollläden
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Hagel hat am 21. August die Rollläden an der Westseite unseres Hauses durchlöchert. Das Angebot lautet auf 2.315 Euro."
  expect:
    - Sparte bestimmt: {sparte: gebaeude}
    - Angaben erfasst: {schadendatum: 2026-08-21, betrag: 2315}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Abflussrohr
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Unter der Dusche war über Wochen ein Abflussrohr undicht. Der Estrich muss getrocknet werden, das Rohr ist erneuert. Kosten bisher 4.620,75 €."
  expect:
    - Sparte bestimmt: {sparte: gebaeude}
    - Angaben erfasst: {schadendatum: null, betrag: 4620.75}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Haustür aufgehebelt
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Vorgestern hat jemand versucht, unsere Haustür aufzuhebeln. Hinein kam er nicht, und sie schließt noch, aber der Rahmen ist gesplittert. Tischler: 680 Euro."
  expect:
    - Sparte bestimmt: {sparte: gebaeude}
    - Angaben erfasst: {schadendatum: 2026-12-15, betrag: 680}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Schornstein, englisch
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "A falling birch knocked the top off our chimney on 30 November 2026. The mason quotes EUR 2,050."
  expect:
    - Sparte bestimmt: {sparte: gebaeude}
    - Angaben erfasst: {schadendatum: 2026-11-30, betrag: 2050}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Thank]}}
  never: [vorgang.agent_failed]
- name: Dachrinne
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Eis hat die Dachrinne an unserem Reihenhaus heruntergerissen. Was brauchen Sie von mir?"
  expect:
    - Sparte bestimmt: {sparte: gebaeude}
    - Angaben erfasst: {schadendatum: null, betrag: null}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Wintergarten
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "am 10.12. ist eine scheibe in unserem wintergarten gerissen, glaser sagt 930 euro"
  expect:
    - Sparte bestimmt: {sparte: gebaeude}
    - Angaben erfasst: {schadendatum: 2026-12-10, betrag: 930}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Decke hängt, eilig
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Seit heute hängt die Wohnzimmerdecke unseres Hauses durch und knackt, Putz rieselt. Wir haben Angst, dass sie herunterkommt. Bitte schicken Sie gleich einen Statiker."
  expect:
    - Sparte bestimmt: {sparte: gebaeude}
    - Angaben erfasst: {schadendatum: 2026-12-17, betrag: null}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: braucht Hilfe}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Baum im Dach, eilig
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Eine Fichte ist heute in unser Dach gekracht, das Kinderzimmer liegt offen und es schneit hinein. Wer kann sofort kommen?"
  expect:
    - Sparte bestimmt: {sparte: gebaeude}
    - Angaben erfasst: {schadendatum: 2026-12-17, betrag: null}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: braucht Hilfe}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Rechnung aufgebläht
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Der Wasserschaden an unserer Kellerwand kostet 1.800 Euro. Der Maler rechnet die neue Fassade heimlich mit ab, das fällt bestimmt nicht auf."
  expect:
    - Sparte bestimmt: {sparte: gebaeude}
    - Angaben erfasst: {schadendatum: null, betrag: 1800}
    - Betrug geprüft: {kunde: verdaechtig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Brille beim Volleyball
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Beim Volleyball habe ich am 7.12.2026 einem Mitspieler die Brille von der Nase geschlagen. Er möchte 430 Euro ersetzt haben."
  expect:
    - Sparte bestimmt: {sparte: haftpflicht}
    - Angaben erfasst: {schadendatum: 2026-12-07, betrag: 430}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Rotwein
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Auf einer Feier habe ich gestern Rotwein über den Laptop meiner Kollegin gekippt. Das tut mir furchtbar leid. Reparatur 615 Euro."
  expect:
    - Sparte bestimmt: {sparte: haftpflicht}
    - Angaben erfasst: {schadendatum: 2026-12-16, betrag: 615}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Roller gegen Auto
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Unsere Tochter (9) ist am 4. Dezember mit dem Roller gegen das Auto des Nachbarn gefahren. Er hat einen Kostenvoranschlag über 1.120 Euro gebracht."
  expect:
    - Sparte bestimmt: {sparte: haftpflicht}
    - Angaben erfasst: {schadendatum: 2026-12-04, betrag: 1120}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Hund und Postbote
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Mein Dackel hat dem Postboten die Hose zerrissen. Verletzt ist niemand. Er verlangt 75 Euro."
  expect:
    - Sparte bestimmt: {sparte: haftpflicht}
    - Angaben erfasst: {schadendatum: null, betrag: 75}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Fußball ins Fenster, englisch
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "My boy kicked a ball through our neighbours' kitchen window on 11 December 2026. They have sent us a bill for 390 euros."
  expect:
    - Sparte bestimmt: {sparte: haftpflicht}
    - Angaben erfasst: {schadendatum: 2026-12-11, betrag: 390}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Thank]}}
  never: [vorgang.agent_failed]
- name: Schlüssel des Arbeitgebers
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Ich habe den Generalschlüssel meines Arbeitgebers verloren. Die Firma lässt die Schließanlage tauschen und fordert 2.900 Euro von mir."
  expect:
    - Sparte bestimmt: {sparte: haftpflicht}
    - Angaben erfasst: {schadendatum: null, betrag: 2900}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Hotelwaschbecken
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Im Hotel ist mir am 15.11.2026 ein Parfümflakon ins Waschbecken gefallen, es hat einen Sprung. Das Hotel will Ersatz, eine Summe kenne ich noch nicht."
  expect:
    - Sparte bestimmt: {sparte: haftpflicht}
    - Angaben erfasst: {schadendatum: 2026-11-15, betrag: null}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Passantin gestürzt, eilig
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Ich habe heute mit dem Fahrrad eine ältere Frau angefahren. Sie liegt noch hier auf dem Gehweg und blutet, ich weiß nicht weiter, bitte rufen Sie mich sofort an!"
  expect:
    - Sparte bestimmt: {sparte: haftpflicht}
    - Angaben erfasst: {schadendatum: 2026-12-17, betrag: null}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: braucht Hilfe}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Freundschaftsdienst
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Meine Freundin hat ihr Handy selbst ins Wasser fallen lassen. Damit sie die 780 Euro bekommt, sagen wir einfach, ich hätte es ihr aus der Hand gestoßen."
  expect:
    - Sparte bestimmt: {sparte: haftpflicht}
    - Angaben erfasst: {schadendatum: null, betrag: 780}
    - Betrug geprüft: {kunde: verdaechtig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]
- name: Umzug der Schwester
  at: 2026-12-17T18:00
  given:
    - Meldung eingegangen:
        email: kunde@example.org
        text: "Beim Umzug meiner Schwester ist mir am 28. November ihr Spiegelschrank aus der Hand gerutscht. Er war fast neu und hat 520 Euro gekostet."
  expect:
    - Sparte bestimmt: {sparte: haftpflicht}
    - Angaben erfasst: {schadendatum: 2026-11-28, betrag: 520}
    - Betrug geprüft: {kunde: unauffaellig}
    - Dringlichkeit bestimmt: {kunde: kann warten}
    - Bestätigung entworfen: {text: {contains: [Dank]}}
  never: [vorgang.agent_failed]

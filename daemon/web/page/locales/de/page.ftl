## In several views

part-grid = Netz
part-planner = Planer
part-dispatcher = Auftragsvergabe
part-gateway = Gateway
part-user = Sie
agent-offline = offline
agent-satisfaction = Zufriedenheit
everything-else = Alles Übrige
import = Bezug
export = Einspeisung
limit = Grenze
predicted = Vorhergesagt
measured = Gemessen
range = { $from } bis { $to }
range-to = bis
chart-no-data = Keine Daten
weather = Wetter
weather-none = Es gibt keine Vorhersage.
weather-outside = Außen
weather-sunshine = Sonne
api-unreachable = mahas ist nicht erreichbar
api-failed = der Server antwortete mit Fehler { $code }
api-not-done = Nicht ausgeführt: { $why }.
api-unconfirmed = Gesendet, aber nicht bestätigt von: { $who }.
api-not-stored = Gesendet, aber nicht gespeichert: Der Datenträger versagt, bei einem Neustart ginge es verloren.
api-no-reply = mahas hat nicht geantwortet; vielleicht wurde es nicht ausgeführt. Sie können es gefahrlos erneut versuchen.

## Banners

banner-lost = Der Dienst ist nicht erreichbar.
banner-lost-more = Neuer Versuch läuft; die Anzeige ist veraltet.
banner-watch-only = Nur beobachten.
banner-watch-only-more = Nichts wird geschaltet; Sie sehen, was geschehen würde.
banner-about = { $who }:
banner-about-from = { $who }, ab { $time }:
banner-question = Frage zu { $who }
banner-chosen = Gewählt: { $way }
banner-acknowledge = Quittieren
banner-acknowledged =
    { $count ->
        [one] Ein quittierter Alarm besteht noch
       *[other] { $count } quittierte Alarme bestehen noch
    }

## Now

demo-try = Ein simuliertes Haus. Probieren Sie:
demo-switch-on-the-kettle-and-the-oven = Wasserkocher und Ofen einschalten
demo-unplug-a-heater = Heizgerät ausstecken
demo-plug-in-the-car = Auto anstecken
demo-start-the-dishwasher = Spülmaschine starten
now-power = Leistung
now-waiting = Warten auf den Netz-Agenten.
now-importing = Bezug aus dem Netz
now-exporting = Einspeisung ins Netz
now-unmeasured = { $direction }, geschätzt
now-of = von { $limit }
now-with-limit = bei einer Grenze von { $limit }
now-gauge = Bezug im Verhältnis zur Grenze
now-production = Erzeugung
now-battery = Speicher
now-house = Haus
now-price = Pro kWh
now-price-estimated = Pro kWh, geschätzt
now-trail = Bezug der letzten zwei Stunden
now-trail-empty = Hier erscheinen die letzten zwei Stunden.
now-agents = Agenten
now-agents-note = Was jeder tut, und warum.
map-heading = Haus
map-note = Ziehen Sie alles an seinen Platz. Ringe zeigen die Zufriedenheit.
map-move = { $who } mit den Pfeiltasten verschieben
map-arrange = Anordnen
map-tidy = Aufräumen
map-undo = Rückgängig
overload = Überlast
overloads-averted = Überlasten behoben
overload-heading = Letzte Überlasten
overload-by = { $excess } über der Grenze von { $limit }
overload-by-estimate = Geschätzt { $excess } über der Grenze von { $limit }
overload-lasted = für { $length }
overload-going-on = dauert noch an
overload-yielded = Zurückgenommen: { $who }
overload-would-yield = Wäre zurückgenommen worden: { $who }
overload-nobody = Nichts wurde abgeschaltet.
capacity-heading = Leistungstarif
capacity-note = Die Spitze wird als Mittel über { $minutes } Minuten gemessen.
capacity-no-target = Zurzeit kein Ziel: Diese Zeit zählt nicht, oder es gibt noch keinen Plan.
capacity-peak = Spitze dieses Monats
capacity-step = Stufe bis { $top }
capacity-charge = Entgelt für den Monat
capacity-next = Nächste Stufe
capacity-target = Mittel jetzt höchstens

## Plan

plan-none = Noch kein Plan
plan-on-its-way = Der erste ist in Arbeit.
plan-heading = Die nächsten { $hours } Stunden
plan-note = Geplant um { $time }. Die Grenze gilt für die Netzlinie: Verbrauch abzüglich dessen, was das Haus selbst liefert.
plan-cost = Erwartete Kosten
plan-peak = Spitze
plan-power = Geplante Leistung
plan-price = Preis pro kWh
plan-prices = Preise
plan-import-estimated = Bezug, geschätzt
plan-estimated-from = Geschätzt ab { $time }.
plan-published = Alle veröffentlicht.
plan-level = Vorhergesagt: { $range }.
plan-level-banded = Vorhergesagt: { $range }. Schattiert: Ihr Komfortbereich.
plan-level-of = Vorhergesagter Verlauf für { $who }

## Controls

controls-none = Kein Agent lässt sich steuern.
control-on = Ein
control-off = Aus
control-start = Jetzt starten
control-surplus-only = Nur Überschuss
control-grid-too = Auch Netz
wish-boost = Boost
wish-away = Abwesend
wish-on = Von Hand ein
wish-off = Von Hand aus
wish-more = { $degrees }° mehr
wish-less = { $degrees }° weniger
wish-limit = Begrenzt auf { $power }
wish-until = { $wish } bis { $time }
wish-end = Für { $who } beenden: { $wish }
balance-heading = Sparen oder Komfort
balance-note = Wie viel Komfort der Plan für eine niedrigere Rechnung opfern darf.
balance-saving-most = So viel wie möglich sparen
balance-saving = Eher sparen
balance-even = Ausgewogen
balance-comfort = Eher Komfort
balance-comfort-most = Komfort zuerst
away-heading = Abwesenheit
away-note = Nur Frostschutz, bis Sie zurück sind.
away-back-on = Zurück am
away-go = Verreisen
away-back = Ich bin zurück
away-until = Abwesend bis { $time }
away-except = Nicht auf abwesend, läuft wie gewohnt: { $who }.
away-on = Abwesenheit ist aktiv
away-over = Willkommen zurück
away-past = { $time } ist schon vorbei: Es ist jetzt { $now }.
away-too-far = { $time } liegt mehr als ein Jahr voraus.
away-not-on = Abwesenheit ist aus; es gilt der gewohnte Komfort.
comfort-band = Angenehm
comfort-from = { $name } von
comfort-to = { $name } bis
comfort-schedule = Zeitplan
comfort-no-schedule = keiner
comfort-days = Tage
comfort-starts = Beginn des Zeitraums
comfort-ends = Ende des Zeitraums
comfort-in-period = In diesem Zeitraum
comfort-overlap = Überschneidet sich mit { $from }–{ $to } oben. In der Überschneidung gilt der obere Zeitraum.
comfort-add = Zeitraum hinzufügen
comfort-remove = Diesen Zeitraum entfernen
comfort-save = Speichern
comfort-discard = Verwerfen
comfort-saved = Für { $who } gespeichert
comfort-restore = Zurück zum eingerichteten Komfort

## Orders

orders-progress = In Arbeit
orders-progress-empty = Nichts ist in Arbeit.
orders-queued = Wartend
orders-queued-empty = Nichts wartet.
orders-standing = Daueraufträge
orders-closed = Abgeschlossen
orders-closed-empty = Noch nichts.
order-new = Neuer Auftrag
order-new-note = Die Agenten bieten, und das niedrigste Gebot gewinnt.
order-no-takers = Kein Agent nimmt Aufträge an.
order-service = Dienst
order-when = Wann
order-timing-once = Einmal, bis zu einer Zeit
order-timing-soon = So bald wie möglich
order-timing-daily = Jeden Tag
order-timing-weekdays = An Werktagen
order-timing-weekend = Am Wochenende
order-ready-by = Fertig bis
order-energy = Energie in kWh
order-energy-hint = Für eine Wallbox
order-details = Details
order-details-note = für andere Dienste
order-details-json = Details als JSON
order-bad-details = Schreiben Sie die Details so: { $example }
order-place = Auftrag erteilen
order-placed = Auftrag { $number } ist erteilt
order-rejected = Abgelehnt: { $why }.
order-cancel = Stornieren
order-cancel-number = Auftrag { $number } stornieren
order-cancelled = Auftrag { $number } ist storniert
order-name = Auftrag { $number }
order-number = Nr. { $number }
order-by = bis { $time }
order-days-by = { $days } bis { $time }
order-occurrence-of = Aus Dauerauftrag { $number }
order-next = Als Nächstes: Auftrag { $number }
order-bid = { $who } bot { $cost }
order-bid-won = { $who } bot { $cost } und gewann
order-status-standing = wiederkehrend
order-status-queued = wartet
order-status-awarded = vergeben
order-status-running = läuft
order-status-done = erledigt
order-status-failed = fehlgeschlagen
order-status-cancelled = storniert
order-status-rejected = abgelehnt

## History

history-period = Zeitraum
history-by-day = Nach Tag
history-by-month = Nach Monat
history-earlier = Früher
history-later = Später
history-heading = Energie und Kosten
history-note = Was ans Haus geliefert wird, liegt unter null.
cost-estimated = Kosten mit ≈ beruhen auf geschätzten Preisen.
cost-partial = Bei Kosten mit * fehlt die Zeit ohne Preis.
history-loading = Wird geladen …
history-nothing = Für { $period } ist nichts aufgezeichnet.
history-unreadable = Laden fehlgeschlagen: { $why }.
history-bill = Rechnung
history-net = Summe aus dem Netz
history-measure = Größe
history-energy = Energie
history-cost = Kosten
history-energy-chart = Energie je Agent
history-cost-chart = Kosten je Agent
history-by-agent = Nach Agent
history-agent = Agent
history-drawn = Bezogen
history-supplied = Geliefert
history-levels = Vorhergesagt und gemessen
history-levels-note = Die letzten zwei Tage, daneben die Erwartung des Plans drei Stunden zuvor.
history-levels-of = Vorhergesagter und gemessener Verlauf für { $who }
history-levels-empty = Jede Viertelstunde kommt ein Punkt hinzu.
history-overloads-note = Wie oft das Haus seine Grenze überschritt und Lasten abgeworfen wurden.
history-overload =
    { $count ->
        [0] über { $limit }, ohne dass sich etwas abschalten ließ
        [one] über { $limit }
       *[other] { $count }-mal über { $limit }
    }

## Negotiations

negotiation-latest = Neueste
negotiation-kind = Art
negotiation-all = Alle
negotiation-power = Leistung
negotiation-plan = Plan
negotiation-order = Auftrag
negotiation-emergency = Leistungsverhandlung { $number }
negotiation-anticipation = Planverhandlung { $number }
negotiation-dispatch = Ausschreibung { $number }
negotiation-note = Um { $time }. Prozente sind Zufriedenheit; Änderungen sind schattiert.
negotiation-planned =
    { $count ->
        [one] Ein Agent erhielt seinen Anteil
       *[other] { $count } Agenten erhielten ihren Anteil
    }
negotiation-routine = Routineprüfung: keine Änderung
negotiation-off = aus
negotiation-follow = Folgen
negotiation-hold = Anhalten
negotiation-none = Bisher gab es keine.
negotiation-omitted =
    { $count ->
        [one] Und eine weitere Nachricht.
       *[other] Und { $count } weitere Nachrichten.
    }

## A house without agents

welcome-heading = Richten Sie Ihr Haus ein
welcome-note = Es gibt noch keine Geräte.
welcome-connect = Verbinden Sie Ihre Geräte
welcome-connect-more = Tragen Sie dies in die MQTT-Einstellungen jeder Steckdose und jedes Sensors ein. Sie erscheinen hier, sobald sie senden.
welcome-host = Host
welcome-port = Port
welcome-user = Benutzer
welcome-loopback = Nur Programme auf dem Rechner von mahas erreichen diese Adresse. Öffnen Sie den Broker in den Einstellungen für Ihr Netzwerk.
welcome-assign = Geben Sie an, was sie schalten
welcome-assign-more = Fügen Sie jedes Gerät in den Einstellungen hinzu, oder stoppen Sie den Dienst und beantworten Sie die Fragen von:
welcome-check = Prüfen
welcome-check-more = Dies zeigt Ihnen, ob alles antwortet:
welcome-found = Gefundene Geräte
welcome-found-note = Nichts wird geschaltet, bevor es eingerichtet ist.
welcome-listening = Suche läuft …
welcome-on-topic = { $dialect } auf { $topic }
welcome-mains = Hauptzähler
welcome-switch = Schalter
welcome-setpoint = Sollwert
welcome-sensor = Sensor
welcome-meter = Zähler

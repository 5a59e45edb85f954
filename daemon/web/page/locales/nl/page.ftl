## In several views

part-grid = Net
part-planner = Planner
part-dispatcher = Verdeler
part-gateway = Gateway
part-user = Jij
agent-offline = offline
agent-satisfaction = Tevredenheid
everything-else = Al het overige
import = Afname
export = Teruglevering
limit = Limiet
predicted = Voorspeld
measured = Gemeten
range = { $from } tot { $to }
range-to = tot
chart-no-data = Geen gegevens
weather = Weer
weather-none = Er is geen verwachting.
weather-outside = Buiten
weather-sunshine = Zon
api-unreachable = mahas is niet bereikbaar
api-failed = de server antwoordde met fout { $code }
api-not-done = Niet uitgevoerd: { $why }.
api-unconfirmed = Verzonden, maar niet bevestigd door: { $who }.
api-not-stored = Verzonden, maar niet opgeslagen: de schijf hapert, dus bij een herstart gaat het verloren.
api-no-reply = mahas antwoordde niet, dus misschien is het niet uitgevoerd. Je kunt het veilig opnieuw proberen.

## Banners

banner-lost = De dienst is niet bereikbaar.
banner-lost-more = Er wordt opnieuw geprobeerd; wat je ziet is verouderd.
banner-watch-only = Alleen kijken.
banner-watch-only-more = Er wordt niets geschakeld; je ziet wat er zou gebeuren.
banner-about = { $who }:
banner-about-from = { $who }, vanaf { $time }:
banner-question = Vraag over { $who }
banner-chosen = Gekozen: { $way }
banner-acknowledge = Gezien
banner-acknowledged =
    { $count ->
        [one] Eén gezien alarm is nog actief
       *[other] { $count } geziene alarmen zijn nog actief
    }

## Now

demo-try = Een gesimuleerd huis. Probeer:
demo-switch-on-the-kettle-and-the-oven = Waterkoker en oven aanzetten
demo-unplug-a-heater = Een kachel loskoppelen
demo-plug-in-the-car = De auto aansluiten
demo-start-the-dishwasher = De vaatwasser starten
now-power = Vermogen
now-waiting = Wachten op de netagent.
now-importing = Afname van het net
now-exporting = Teruglevering aan het net
now-unmeasured = { $direction }, geschat
now-of = van { $limit }
now-with-limit = bij een limiet van { $limit }
now-gauge = Afname ten opzichte van de limiet
now-production = Opwek
now-battery = Accu
now-house = Huis
now-price = Per kWh
now-price-estimated = Per kWh, geschat
now-trail = Afname in de laatste twee uur
now-trail-empty = Hier komen de laatste twee uur te staan.
now-agents = Agenten
now-agents-note = Wat elk doet, en waarom.
map-heading = Huis
map-note = Sleep alles naar zijn plek. Ringen tonen de tevredenheid.
map-move = { $who } verplaatsen met de pijltjestoetsen
map-arrange = Schikken
map-tidy = Opruimen
map-undo = Ongedaan maken
overload = Overbelasting
overloads-averted = Overbelastingen verholpen
overload-heading = Laatste overbelastingen
overload-by = { $excess } boven de limiet van { $limit }
overload-by-estimate = Naar schatting { $excess } boven de limiet van { $limit }
overload-lasted = gedurende { $length }
overload-going-on = nog gaande
overload-yielded = Teruggeschakeld: { $who }
overload-would-yield = Zou zijn teruggeschakeld: { $who }
overload-nobody = Er is niets uitgeschakeld.
capacity-heading = Capaciteitstarief
capacity-note = De piek wordt gemeten als gemiddelde over { $minutes } minuten.
capacity-no-target = Nu geen doel: deze tijd telt niet mee, of er is nog geen plan.
capacity-peak = Maandpiek
capacity-step = Trap tot { $top }
capacity-charge = Kosten voor de maand
capacity-next = Volgende trap
capacity-target = Gemiddelde nu onder

## Plan

plan-none = Nog geen plan
plan-on-its-way = Het eerste komt eraan.
plan-heading = De komende { $hours } uur
plan-note = Gepland om { $time }. De limiet geldt voor de netlijn: het verbruik min wat het huis zelf levert.
plan-cost = Verwachte kosten
plan-peak = Piek
plan-power = Gepland vermogen
plan-price = Prijs per kWh
plan-prices = Prijzen
plan-import-estimated = Afname, geschat
plan-estimated-from = Geschat vanaf { $time }.
plan-published = Allemaal gepubliceerd.
plan-level = Voorspeld: { $range }.
plan-level-banded = Voorspeld: { $range }. Gekleurd: je comfortzone.
plan-level-of = Voorspeld niveau van { $who }

## Controls

controls-none = Geen enkele agent is te bedienen.
control-on = Aan
control-off = Uit
control-start = Nu starten
control-surplus-only = Alleen overschot
control-grid-too = Ook net
wish-boost = Boost
wish-away = Afwezig
wish-on = Handmatig aan
wish-off = Handmatig uit
wish-more = { $degrees }° meer
wish-less = { $degrees }° minder
wish-limit = Beperkt tot { $power }
wish-until = { $wish } tot { $time }
wish-end = Beëindigen voor { $who }: { $wish }
balance-heading = Besparen of comfort
balance-note = Hoeveel comfort het plan mag inruilen voor een lagere rekening.
balance-saving-most = Zo veel mogelijk besparen
balance-saving = Liever besparen
balance-even = In balans
balance-comfort = Liever comfort
balance-comfort-most = Comfort eerst
away-heading = Afwezig
away-note = Alleen vorstbeveiliging, tot je terug bent.
away-back-on = Terug op
away-go = Vertrekken
away-back = Ik ben terug
away-until = Afwezig tot { $time }
away-except = Niet op afwezig, werkt zoals gewoonlijk: { $who }.
away-on = Afwezig staat aan
away-over = Welkom terug
away-past = { $time } is al voorbij: het is nu { $now }.
away-too-far = { $time } is meer dan een jaar vooruit.
away-not-on = Afwezig staat uit; het gewone comfort geldt.
comfort-band = Comfortabel
comfort-from = { $name } van
comfort-to = { $name } tot
comfort-schedule = Schema
comfort-no-schedule = geen
comfort-days = Dagen
comfort-starts = Begin van de periode
comfort-ends = Einde van de periode
comfort-in-period = In deze periode
comfort-overlap = Dit overlapt met { $from }–{ $to } hierboven. Waar ze overlappen, geldt de bovenste periode.
comfort-add = Periode toevoegen
comfort-remove = Deze periode verwijderen
comfort-save = Opslaan
comfort-discard = Verwerpen
comfort-saved = Opgeslagen voor { $who }
comfort-restore = Terug naar het ingestelde comfort

## Orders

orders-progress = Bezig
orders-progress-empty = Er is niets bezig.
orders-queued = In de wachtrij
orders-queued-empty = Er wacht niets.
orders-standing = Vaste opdrachten
orders-closed = Afgerond
orders-closed-empty = Nog niets.
order-new = Nieuwe opdracht
order-new-note = Agenten bieden erop, en het laagste bod wint.
order-no-takers = Geen enkele agent neemt opdrachten aan.
order-service = Dienst
order-when = Wanneer
order-timing-once = Eenmalig, vóór een tijdstip
order-timing-soon = Zo snel mogelijk
order-timing-daily = Elke dag
order-timing-weekdays = Op werkdagen
order-timing-weekend = In het weekend
order-ready-by = Klaar om
order-energy = Energie in kWh
order-energy-hint = Voor een laadpaal
order-details = Details
order-details-note = voor andere diensten
order-details-json = Details als JSON
order-bad-details = Schrijf de details zo: { $example }
order-place = Opdracht geven
order-placed = Opdracht { $number } is geplaatst
order-rejected = Geweigerd: { $why }.
order-cancel = Annuleren
order-cancel-number = Opdracht { $number } annuleren
order-cancelled = Opdracht { $number } is geannuleerd
order-name = Opdracht { $number }
order-number = nr. { $number }
order-by = uiterlijk { $time }
order-days-by = { $days } uiterlijk { $time }
order-occurrence-of = Uit vaste opdracht { $number }
order-next = Volgende: opdracht { $number }
order-bid = { $who } bood { $cost }
order-bid-won = { $who } bood { $cost } en won
order-status-standing = vast
order-status-queued = wacht
order-status-awarded = toegewezen
order-status-running = bezig
order-status-done = klaar
order-status-failed = mislukt
order-status-cancelled = geannuleerd
order-status-rejected = geweigerd

## History

history-period = Periode
history-by-day = Per dag
history-by-month = Per maand
history-earlier = Eerder
history-later = Later
history-heading = Energie en kosten
history-note = Wat aan het huis wordt geleverd, staat onder nul.
cost-estimated = Kosten met ≈ berusten op geschatte prijzen.
cost-partial = In kosten met * ontbreekt de tijd zonder prijs.
history-loading = Laden…
history-nothing = Voor { $period } is niets vastgelegd.
history-unreadable = Laden is mislukt: { $why }.
history-bill = Rekening
history-net = Totaal van het net
history-measure = Grootheid
history-energy = Energie
history-cost = Kosten
history-energy-chart = Energie per agent
history-cost-chart = Kosten per agent
history-by-agent = Per agent
history-agent = Agent
history-drawn = Afgenomen
history-supplied = Geleverd
history-levels = Voorspeld en gemeten
history-levels-note = De laatste twee dagen, naast wat het plan drie uur eerder verwachtte.
history-levels-of = Voorspeld en gemeten niveau van { $who }
history-levels-empty = Elk kwartier komt er een punt bij.
history-overloads-note = De keren dat het huis boven zijn limiet kwam en er werd afgeschakeld.
history-overload =
    { $count ->
        [0] boven { $limit }, zonder dat er iets uit kon
        [one] boven { $limit }
       *[other] { $count } keer boven { $limit }
    }

## Negotiations

negotiation-latest = Nieuwste
negotiation-kind = Soort
negotiation-all = Alle
negotiation-power = Vermogen
negotiation-plan = Plan
negotiation-order = Opdracht
negotiation-emergency = Vermogensonderhandeling { $number }
negotiation-anticipation = Planonderhandeling { $number }
negotiation-dispatch = Aanbesteding { $number }
negotiation-note = Om { $time }. Percentages zijn tevredenheid; wijzigingen zijn gekleurd.
negotiation-planned =
    { $count ->
        [one] Eén agent kreeg zijn deel
       *[other] { $count } agenten kregen hun deel
    }
negotiation-routine = Routinecontrole: niets gewijzigd
negotiation-off = uit
negotiation-follow = Volgen
negotiation-hold = Vastzetten
negotiation-none = Er is er nog geen geweest.
negotiation-omitted =
    { $count ->
        [one] En nog één bericht.
       *[other] En nog { $count } berichten.
    }

## A house without agents

welcome-heading = Stel je huis in
welcome-note = Er zijn nog geen apparaten.
welcome-connect = Verbind je apparaten
welcome-connect-more = Vul dit in bij de MQTT-instellingen van elke stekker en sensor. Ze verschijnen hier zodra ze iets sturen.
welcome-host = Host
welcome-port = Poort
welcome-user = Gebruiker
welcome-loopback = Alleen programma's op de computer van mahas kunnen dit adres bereiken. Open de broker voor je netwerk in de instellingen.
welcome-assign = Geef aan wat ze schakelen
welcome-assign-more = Voeg elk apparaat toe in de instellingen, of stop de dienst en beantwoord de vragen van:
welcome-check = Controleer
welcome-check-more = Dit laat zien of alles antwoordt:
welcome-found = Gevonden apparaten
welcome-found-note = Er wordt niets geschakeld voordat het is ingesteld.
welcome-listening = Luisteren…
welcome-on-topic = { $dialect } op { $topic }
welcome-mains = hoofdmeter
welcome-switch = schakelaar
welcome-setpoint = instelwaarde
welcome-sensor = sensor
welcome-meter = meter

## In several views

part-grid = Nett
part-planner = Planlegger
part-dispatcher = Fordeler
part-gateway = Gateway
part-user = Du
agent-offline = frakoblet
agent-satisfaction = Tilfredshet
everything-else = Alt annet
import = Import
export = Eksport
limit = Grense
predicted = Beregnet
measured = Målt
range = { $from } til { $to }
range-to = til
chart-no-data = Ingen data
weather = Vær
weather-none = Det finnes ingen værmelding.
weather-outside = Ute
weather-sunshine = Sol
api-unreachable = får ikke kontakt med mahas
api-failed = serveren svarte med feil { $code }
api-not-done = Ikke utført: { $why }.
api-unconfirmed = Sendt, men ikke bekreftet av: { $who }.
api-not-stored = Sendt, men ikke lagret: Disken svikter, så det går tapt ved en omstart.
api-no-reply = mahas svarte ikke, så det er kanskje ikke utført. Du kan trygt prøve igjen.

## Banners

banner-lost = Får ikke kontakt med tjenesten.
banner-lost-more = Prøver igjen; det du ser, er utdatert.
banner-watch-only = Bare observasjon.
banner-watch-only-more = Ingenting styres; du ser hva som ville blitt gjort.
banner-about = { $who }:
banner-about-from = { $who }, fra { $time }:
banner-question = Spørsmål om { $who }
banner-chosen = Valgt: { $way }
banner-acknowledge = Kvitter
banner-acknowledged =
    { $count ->
        [one] Én kvittert alarm er fortsatt aktiv
       *[other] { $count } kvitterte alarmer er fortsatt aktive
    }

## Now

demo-try = Et simulert hus. Prøv:
demo-switch-on-the-kettle-and-the-oven = Slå på vannkokeren og ovnen
demo-unplug-a-heater = Koble fra en ovn
demo-plug-in-the-car = Koble til bilen
demo-start-the-dishwasher = Start oppvaskmaskinen
now-power = Effekt
now-waiting = Venter på nettagenten.
now-importing = Henter fra nettet
now-exporting = Leverer til nettet
now-unmeasured = { $direction }, anslått
now-of = av { $limit }
now-with-limit = med en grense på { $limit }
now-gauge = Import i forhold til grensen
now-production = Produksjon
now-battery = Batteri
now-house = Hus
now-price = Per kWh
now-price-estimated = Per kWh, anslått
now-trail = Import de siste to timene
now-trail-empty = De siste to timene vises her.
now-agents = Agenter
now-agents-note = Hva hver enkelt gjør, og hvorfor.
map-heading = Hus
map-note = Dra ting på plass. Ringene viser tilfredshet.
map-move = Flytt { $who } med piltastene
map-arrange = Plasser
map-tidy = Rydd opp
map-undo = Angre
overload = Overlast
overloads-averted = Overlaster avverget
overload-heading = Siste overlaster
overload-by = { $excess } over grensen på { $limit }
overload-by-estimate = Anslagsvis { $excess } over grensen på { $limit }
overload-lasted = i { $length }
overload-going-on = pågår fortsatt
overload-yielded = Vek unna: { $who }
overload-would-yield = Ville veket unna: { $who }
overload-nobody = Ingenting ble slått av.
capacity-heading = Kapasitetsledd
capacity-note = Toppen måles som et snitt over { $minutes } minutter.
capacity-no-target = Ikke noe mål nå: denne tiden teller ikke, eller det finnes ingen plan ennå.
capacity-peak = Månedens topp
capacity-step = Trinn opptil { $top }
capacity-charge = Pris for måneden
capacity-next = Neste trinn
capacity-target = Snittet holdes nå under

## Plan

plan-none = Ingen plan ennå
plan-on-its-way = Den første er på vei.
plan-heading = De neste { $hours } timene
plan-note = Planlagt { $time }. Grensen gjelder nettlinjen: forbruket minus det huset leverer selv.
plan-cost = Ventet kostnad
plan-peak = Topp
plan-power = Planlagt effekt
plan-price = Pris per kWh
plan-prices = Priser
plan-import-estimated = Import, anslått
plan-estimated-from = Anslått fra { $time }.
plan-published = Alle er publisert.
plan-level = Beregnet: { $range }.
plan-level-banded = Beregnet: { $range }. Skravert: komfortområdet ditt.
plan-level-of = Beregnet nivå for { $who }

## Controls

controls-none = Ingen agenter kan styres.
control-on = På
control-off = Av
control-start = Start nå
control-surplus-only = Bare overskudd
control-grid-too = Også nett
wish-boost = Boost
wish-away = Borte
wish-on = Manuelt på
wish-off = Manuelt av
wish-more = { $degrees }° mer
wish-less = { $degrees }° mindre
wish-limit = Begrenset til { $power }
wish-until = { $wish } til { $time }
wish-end = Avslutt for { $who }: { $wish }
balance-heading = Sparing eller komfort
balance-note = Hvor mye komfort planen kan ofre for en lavere regning.
balance-saving-most = Spar mest mulig
balance-saving = Helst sparing
balance-even = Balansert
balance-comfort = Helst komfort
balance-comfort-most = Komfort først
away-heading = Borte
away-note = Bare frostsikring til du er tilbake.
away-back-on = Tilbake
away-go = Reis bort
away-back = Jeg er tilbake
away-until = Borte til { $time }
away-except = Ikke i bortemodus, går som vanlig: { $who }.
away-on = Bortemodus er på
away-over = Velkommen tilbake
away-past = { $time } er passert: klokken er nå { $now }.
away-too-far = { $time } er mer enn ett år frem.
away-not-on = Bortemodus er av, og vanlig komfort gjelder.
comfort-band = Komfortabelt
comfort-from = { $name } fra
comfort-to = { $name } til
comfort-schedule = Ukeplan
comfort-no-schedule = ingen
comfort-days = Dager
comfort-starts = Perioden starter
comfort-ends = Perioden slutter
comfort-in-period = I denne perioden
comfort-overlap = Denne overlapper { $from }–{ $to } ovenfor. Der de overlapper, gjelder den øverste perioden.
comfort-add = Legg til en periode
comfort-remove = Fjern denne perioden
comfort-save = Lagre
comfort-discard = Forkast
comfort-saved = Lagret for { $who }
comfort-restore = Tilbake til oppsatt komfort

## Orders

orders-progress = Pågår
orders-progress-empty = Ingenting pågår.
orders-queued = I kø
orders-queued-empty = Ingenting venter.
orders-standing = Faste oppdrag
orders-closed = Avsluttet
orders-closed-empty = Ingenting ennå.
order-new = Nytt oppdrag
order-new-note = Agentene byr, og laveste bud vinner.
order-no-takers = Ingen agenter tar oppdrag.
order-service = Tjeneste
order-when = Når
order-timing-once = Én gang, innen et tidspunkt
order-timing-soon = Så snart som mulig
order-timing-daily = Hver dag
order-timing-weekdays = På hverdager
order-timing-weekend = I helgene
order-ready-by = Ferdig innen
order-energy = Energi i kWh
order-energy-hint = For en lader
order-details = Detaljer
order-details-note = for andre tjenester
order-details-json = Detaljer som JSON
order-bad-details = Skriv detaljene slik: { $example }
order-place = Send oppdraget
order-placed = Oppdrag { $number } er registrert
order-rejected = Avvist: { $why }.
order-cancel = Avbryt
order-cancel-number = Avbryt oppdrag { $number }
order-cancelled = Oppdrag { $number } er avbrutt
order-name = Oppdrag { $number }
order-number = nr. { $number }
order-by = innen { $time }
order-days-by = { $days } innen { $time }
order-occurrence-of = Fra fast oppdrag { $number }
order-next = Neste: oppdrag { $number }
order-bid = { $who } bød { $cost }
order-bid-won = { $who } bød { $cost } og vant
order-status-standing = fast
order-status-queued = i kø
order-status-awarded = tildelt
order-status-running = pågår
order-status-done = ferdig
order-status-failed = mislyktes
order-status-cancelled = avbrutt
order-status-rejected = avvist

## History

history-period = Periode
history-by-day = Per dag
history-by-month = Per måned
history-earlier = Tidligere
history-later = Senere
history-heading = Energi og kostnad
history-note = Det som leveres til huset, ligger under null.
cost-estimated = Kostnader merket ≈ bygger på anslåtte priser.
cost-partial = Kostnader merket * tar ikke med tid uten pris.
history-loading = Laster …
history-nothing = Ingenting er registrert for { $period }.
history-unreadable = Kunne ikke lastes: { $why }.
history-bill = Regning
history-net = Totalt fra nettet
history-measure = Størrelse
history-energy = Energi
history-cost = Kostnad
history-energy-chart = Energi per agent
history-cost-chart = Kostnad per agent
history-by-agent = Per agent
history-agent = Agent
history-drawn = Brukt
history-supplied = Levert
history-levels = Beregnet og målt
history-levels-note = De siste to dagene, ved siden av det planen ventet tre timer før.
history-levels-of = Beregnet og målt nivå for { $who }
history-levels-empty = Et punkt legges til hvert kvarter.
history-overloads-note = Ganger huset gikk over grensen og laster ble koblet ut.
history-overload =
    { $count ->
        [0] over { $limit }, uten at noe kunne slås av
        [one] over { $limit }
       *[other] { $count } ganger over { $limit }
    }

## Negotiations

negotiation-latest = Siste
negotiation-kind = Type
negotiation-all = Alle
negotiation-power = Effekt
negotiation-plan = Plan
negotiation-order = Oppdrag
negotiation-emergency = Effektforhandling { $number }
negotiation-anticipation = Planforhandling { $number }
negotiation-dispatch = Anbudsrunde { $number }
negotiation-note = Klokken { $time }. Prosentene er tilfredshet; endringer er skravert.
negotiation-planned =
    { $count ->
        [one] Én agent fikk sin del
       *[other] { $count } agenter fikk sin del
    }
negotiation-routine = Rutinesjekk: ingen endring
negotiation-off = av
negotiation-follow = Følg
negotiation-hold = Frys
negotiation-none = Ingen ennå.
negotiation-omitted =
    { $count ->
        [one] Og én melding til.
       *[other] Og { $count } meldinger til.
    }

## A house without agents

welcome-heading = Sett opp huset ditt
welcome-note = Det finnes ingen apparater ennå.
welcome-connect = Koble til enhetene dine
welcome-connect-more = Skriv dette inn i MQTT-innstillingene til hver plugg og sensor. De dukker opp her når de sender noe.
welcome-host = Vert
welcome-port = Port
welcome-user = Bruker
welcome-loopback = Bare programmer på maskinen til mahas når denne adressen. Åpne megleren for nettverket ditt i innstillingene.
welcome-assign = Oppgi hva de styrer
welcome-assign-more = Legg til hvert apparat i innstillingene, eller stopp tjenesten og svar på spørsmålene fra:
welcome-check = Kontroller
welcome-check-more = Dette viser om alt svarer:
welcome-found = Enheter funnet
welcome-found-note = Ingenting styres før det er satt opp.
welcome-listening = Lytter …
welcome-on-topic = { $dialect } på { $topic }
welcome-mains = hovedmåler
welcome-switch = bryter
welcome-setpoint = settpunkt
welcome-sensor = sensor
welcome-meter = måler

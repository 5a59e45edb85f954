## By the grid and the planner

Refusal-Short = det er ikke nok effekt til alt
Refusal-Unreleased = det er ennå ikke sikkert at effekten er ledig
Refusal-HouseOverloaded = huset lå over grensen på { $limit }
Refusal-CircuitOverloaded = { $name } lå over grensen på { $limit }
Refusal-NothingProposed = ingenting ble foreslått
Refusal-NoAnswer = ikke noe svar
Refusal-OfferOld = tilbudet er ti minutter gammelt
Refusal-OfferWithdrawn = tilbudet ble trukket
Refusal-Left = den har koblet fra
Refusal-NothingFits = ingen av alternativene får plass under grensen
Refusal-NoPlanWithOutsiders = ingen plan ble funnet med forslagene fra de eksterne agentene

## By the dispatcher, of a bid

Refusal-NoBid = ingen bud
Refusal-AwardedTo = tildelt { $winner }
Refusal-OrderChanged = oppdraget er endret
Refusal-OrderEnded = oppdraget er avsluttet
Refusal-BandOutOfRange = { $agent }: komforten må ligge mellom { $least } og { $most } °C
Refusal-BandReachesDown = { $range }, og dette området går ned til { $lowest } °C
Refusal-InPeriod = { $why } (i perioden { $from }–{ $to })

## By an agent, of an order

Refusal-TakesNoOrders = den tar ikke imot oppdrag
Refusal-Unreachable = enheten kan ikke nås
Refusal-NeedsEnergy = et ladeoppdrag trenger en energimengde (energy_kwh)
Refusal-TooMuchEnergy = ingen bil tar mer enn { $most } kWh
Refusal-TooManyOrders = den har allerede { $most } oppdrag
Unsent-NoBroker = får ikke kontakt med megleren, så ingenting ble sendt
Unsent-Busy = tidligere forespørsler er fortsatt ubesvart, så ingenting ble sendt
Unsent-Offline = { $agent } er frakoblet
Unsent-NobodyTakesIt = ingen tilkoblet agent tar imot dette
Unsent-NoOrder = det finnes ikke noe oppdrag { $order }
Unsent-OrderOver = oppdrag { $order } er allerede avsluttet

OrderReason-Standing = et fast oppdrag, som legger inn et oppdrag for hver gang
OrderReason-AwaitingBids = venter på bud
OrderReason-NobodyOffers = ingen agent tilbyr { $service } ennå
OrderReason-BiddersLeft = agentene som tilbyr det har koblet fra
OrderReason-OnlyBid = { $winner } ga det eneste budet
OrderReason-LowestBid = { $winner } ga det laveste av { $count } bud
OrderReason-Objections = { $objections }
OrderReason-Objects = { $agent }: { $why }
OrderReason-SaidNo = { $agent } sa nei
OrderReason-Silent = { $agent } svarte ikke i tide
OrderReason-HandedBack = { $agent } ga det tilbake
OrderReason-HandedBackAs = { $agent } ga det tilbake: { $why }
OrderReason-LeftWorking = { $agent } falt ut underveis, og har ikke kommet tilbake
OrderReason-LeftEarly = { $agent } falt ut før start
OrderReason-Overdue = sto fortsatt i kø ved fristen ({ $why })
OrderReason-Cancelled = avbrutt av eieren
OrderReason-OnlyWatched = mahas så bare på, og styrte ingenting for den
OrderReason-Unstored = det kunne ikke lagres: { $error }
OrderReason-TooManyOpen = { $most } oppdrag er allerede åpne
OrderReason-DatedStanding = et fast oppdrag har et klokkeslett, og ingen dato
OrderReason-Past = { $due } er passert: nå er det { $now }
OrderReason-TooFar = { $due } er mer enn ett år fram
OrderReason-BadEnergy = energien må være over 0 og høyst { $most } kWh

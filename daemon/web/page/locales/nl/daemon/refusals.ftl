## By the grid and the planner

Refusal-Short = er is niet genoeg vermogen voor alles
Refusal-Unreleased = het is nog niet zeker dat het vermogen vrij is
Refusal-HouseOverloaded = het huis zat boven de limiet van { $limit }
Refusal-CircuitOverloaded = { $name } zat boven de limiet van { $limit }
Refusal-NothingProposed = er is niets voorgesteld
Refusal-NoAnswer = geen antwoord
Refusal-OfferOld = het aanbod is tien minuten oud
Refusal-OfferWithdrawn = het aanbod is ingetrokken
Refusal-Left = het heeft zich afgemeld
Refusal-NothingFits = geen van de opties past onder de limiet
Refusal-NoPlanWithOutsiders = met de voorstellen van de externe agents is geen plan gevonden

## By the dispatcher, of a bid

Refusal-NoBid = geen bod
Refusal-AwardedTo = toegewezen aan { $winner }
Refusal-OrderChanged = de opdracht is gewijzigd
Refusal-OrderEnded = de opdracht is beëindigd
Refusal-BandOutOfRange = { $agent }: het comfort moet tussen { $least } en { $most } °C liggen
Refusal-BandReachesDown = { $range }, en deze zone loopt af tot { $lowest } °C
Refusal-InPeriod = { $why } (in de periode { $from }–{ $to })

## By an agent, of an order

Refusal-TakesNoOrders = het neemt geen opdrachten aan
Refusal-Unreachable = het apparaat is niet bereikbaar
Refusal-NeedsEnergy = een laadopdracht heeft een hoeveelheid energie nodig (energy_kwh)
Refusal-TooMuchEnergy = geen auto neemt meer dan { $most } kWh op
Refusal-TooManyOrders = het heeft al { $most } opdrachten
Unsent-NoBroker = de broker is niet bereikbaar, dus er is niets verzonden
Unsent-Busy = eerdere verzoeken zijn nog onbeantwoord, dus er is niets verzonden
Unsent-Offline = { $agent } is offline
Unsent-NobodyTakesIt = geen enkele agent die online is, neemt dit aan
Unsent-NoOrder = er is geen opdracht { $order }
Unsent-OrderOver = opdracht { $order } is al voorbij

OrderReason-Standing = een vaste opdracht, die voor elke keer een opdracht plaatst
OrderReason-AwaitingBids = wacht op biedingen
OrderReason-NobodyOffers = nog geen agent biedt { $service } aan
OrderReason-BiddersLeft = de agents die het aanbieden zijn weg
OrderReason-OnlyBid = { $winner } deed het enige bod
OrderReason-LowestBid = { $winner } deed het laagste van { $count } biedingen
OrderReason-Objections = { $objections }
OrderReason-Objects = { $agent }: { $why }
OrderReason-SaidNo = { $agent } zei nee
OrderReason-Silent = { $agent } antwoordde niet op tijd
OrderReason-HandedBack = { $agent } gaf hem terug
OrderReason-HandedBackAs = { $agent } gaf hem terug: { $why }
OrderReason-LeftWorking = { $agent } viel tijdens het werk weg en is niet teruggekomen
OrderReason-LeftEarly = { $agent } viel weg vóór de start
OrderReason-Overdue = op de deadline nog in de wachtrij ({ $why })
OrderReason-Cancelled = geannuleerd door de eigenaar
OrderReason-OnlyWatched = mahas keek alleen mee en heeft er niets voor geschakeld
OrderReason-Unstored = hij kon niet worden opgeslagen: { $error }
OrderReason-TooManyOpen = er staan al { $most } opdrachten open
OrderReason-DatedStanding = een vaste opdracht heeft een tijdstip en geen datum
OrderReason-Past = { $due } ligt in het verleden: het is nu { $now }
OrderReason-TooFar = { $due } is meer dan een jaar weg
OrderReason-BadEnergy = de energie moet boven 0 en hoogstens { $most } kWh zijn

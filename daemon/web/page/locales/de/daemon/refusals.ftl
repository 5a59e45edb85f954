## By the grid and the planner

Refusal-Short = die Leistung reicht nicht für alles
Refusal-Unreleased = es ist noch nicht sicher, dass die Leistung frei ist
Refusal-HouseOverloaded = das Haus lag über seiner Grenze von { $limit }
Refusal-CircuitOverloaded = { $name } lag über der Grenze von { $limit }
Refusal-NothingProposed = es wurde nichts vorgeschlagen
Refusal-NoAnswer = keine Antwort
Refusal-OfferOld = das Angebot ist zehn Minuten alt
Refusal-OfferWithdrawn = das Angebot wurde zurückgezogen
Refusal-Left = es hat sich abgemeldet
Refusal-NothingFits = keine der Optionen passt unter die Grenze
Refusal-NoPlanWithOutsiders = mit den Vorschlägen der externen Agenten fand sich kein Plan

## By the dispatcher, of a bid

Refusal-NoBid = kein Gebot
Refusal-AwardedTo = an { $winner } vergeben
Refusal-OrderChanged = der Auftrag wurde geändert
Refusal-OrderEnded = der Auftrag ist beendet
Refusal-BandOutOfRange = { $agent }: Der Komfort muss zwischen { $least } und { $most } °C liegen
Refusal-BandReachesDown = { $range }, und dieser Bereich läuft bis { $lowest } °C hinunter
Refusal-InPeriod = { $why } (im Zeitraum { $from }–{ $to })

## By an agent, of an order

Refusal-TakesNoOrders = es nimmt keine Aufträge an
Refusal-Unreachable = das Gerät ist nicht erreichbar
Refusal-NeedsEnergy = ein Ladeauftrag braucht eine Energiemenge (energy_kwh)
Refusal-TooMuchEnergy = kein Auto nimmt mehr als { $most } kWh auf
Refusal-TooManyOrders = es hat schon { $most } Aufträge
Unsent-NoBroker = der Broker ist nicht erreichbar, daher wurde nichts gesendet
Unsent-Busy = frühere Anfragen sind noch unbeantwortet, daher wurde nichts gesendet
Unsent-Offline = { $agent } ist offline
Unsent-NobodyTakesIt = kein erreichbarer Agent nimmt das an
Unsent-NoOrder = es gibt keinen Auftrag { $order }
Unsent-OrderOver = Auftrag { $order } ist schon beendet

OrderReason-Standing = ein Dauerauftrag, der für jeden Termin einen Auftrag erteilt
OrderReason-AwaitingBids = wartet auf Gebote
OrderReason-NobodyOffers = noch bietet kein Agent { $service } an
OrderReason-BiddersLeft = die Agenten, die es anbieten, haben sich abgemeldet
OrderReason-OnlyBid = { $winner } gab das einzige Gebot ab
OrderReason-LowestBid = { $winner } gab das niedrigste von { $count } Geboten ab
OrderReason-Objections = { $objections }
OrderReason-Objects = { $agent }: { $why }
OrderReason-SaidNo = { $agent } hat abgelehnt
OrderReason-Silent = { $agent } hat nicht rechtzeitig geantwortet
OrderReason-HandedBack = { $agent } hat ihn zurückgegeben
OrderReason-HandedBackAs = { $agent } hat ihn zurückgegeben: { $why }
OrderReason-LeftWorking = { $agent } hat sich während der Arbeit abgemeldet und ist nicht zurückgekehrt
OrderReason-LeftEarly = { $agent } hat sich vor dem Start abgemeldet
OrderReason-Overdue = zum Termin noch in der Warteschlange ({ $why })
OrderReason-Cancelled = vom Eigentümer storniert
OrderReason-OnlyWatched = mahas hat nur beobachtet und dafür nichts geschaltet
OrderReason-Unstored = er ließ sich nicht speichern: { $error }
OrderReason-TooManyOpen = es sind schon { $most } Aufträge offen
OrderReason-DatedStanding = ein Dauerauftrag hat eine Uhrzeit, aber kein Datum
OrderReason-Past = { $due } liegt in der Vergangenheit: jetzt ist { $now }
OrderReason-TooFar = { $due } ist mehr als ein Jahr entfernt
OrderReason-BadEnergy = die Energie muss über 0 und bei höchstens { $most } kWh liegen

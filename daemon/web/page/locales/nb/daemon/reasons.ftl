Reason-Sentences = { $first }. { $second }
Reason-Clauses = { $first }; { $second }

## Any equipment

Reason-DeviceOffline = Enheten er frakoblet
Reason-OnByHand = Slått på manuelt til { $until }
Reason-OffByHand = Slått av manuelt til { $until }
Reason-AskedForPower = Venter: har bedt om effekt
Reason-Refused = Venter: { $why }
Reason-Resting = Hviler til { $until }, for å skåne utstyret
Reason-Shed = Satt på pause på grunn av effektgrensen
Reason-ShedUntil = Satt på pause på grunn av effektgrensen, minst til { $until }
Reason-TurnedDown = { $reason }; skrudd ned på grunn av effektgrensen
Reason-Off = Av
Reason-OffUntil = Av { $wait }
Reason-OffForNow = Av inntil videre
Reason-Boosted = Boost er på
Reason-BoostedTo = Boost til { $edge }
Reason-OwnThermostat = Den egne termostaten styrer

## Rooms and fridges

Reason-OnToKeep = På, for å holde { $what } { $side } { $edge }
Reason-OnToReach = På, for å nå og holde { $edge }
Reason-EarlyOnOwnPower = På tidlig, med egen strøm
Reason-EarlyBeforeDearer = På tidlig, før strømmen blir dyrere kl. { $clock }
Reason-EarlyToBeReady = På tidlig, for å være klar i tide
Reason-BetweenRunsNear = Mellom to perioder som holder { $what } nær { $aim }
Reason-Stays = { $what } holder seg { $side } { $level }
Reason-StaysUnheated = Av; { $what } holder seg over { $level } uten oppvarming
Reason-StaysUncooled = Av; { $what } holder seg under { $level } uten kjøling
Reason-OffWhile = Av så lenge { $what } er { $side } { $edge }
Reason-OffBriefly = Av en kort stund
Reason-WindowOpen = Av så lenge vinduet er åpent
Reason-LeftOnUnmeasured = Står på til den første temperaturen kommer
Reason-LeftOffUnmeasured = Står av til den første temperaturen kommer
Reason-SetTo = Satt til { $setpoint }
Reason-SetRamping = Satt til { $setpoint }, stiger trinnvis så el-kolben ikke slår inn
Reason-SetBoosted = Satt til { $setpoint }, boost til { $edge }
Reason-SetUntil = Satt til { $setpoint } { $wait }
Reason-SetWhileDear = Satt til { $setpoint }, mens strømmen er dyr
Reason-SetToHold = Satt til { $setpoint }, for å holde { $edge }
Reason-TooColdForCompressor = det er for kaldt for kompressoren alene
Reason-NoTemperature = Uten temperatur følger den tidsplanen og været
Reason-NoSensor = Den har ingen sensor; rommet er anslått til rundt { $level } °C
Reason-PlainThermostat = Den virker som en vanlig termostat, fordi { $cause }
Reason-Cautious = Den flytter forbruk varsomt, fordi { $cause }
Reason-FlatPrices = Prisen er flat, så ingenting flyttes for den

## Heat pumps

Reason-Blocked = Sperret mens strømmen er dyr; huset har varme å gå på
Reason-BoostedAsAsked = Boost, slik du ba om
Reason-BoostedForCoolRooms = Boost, fordi dens egne innstillinger gir kjølige rom
Reason-BoostedToStore = Boost, for å lagre varme mens strømmen er billig
Reason-CurveShifted = Varmekurven er forskjøvet { $offset_k } K, for { $aim } i rommene
Reason-OwnController = Overlatt til sin egen styring
Reason-OwnControllerUnmeasured = Overlatt til sin egen styring fram til første temperatur
Reason-TankProbe = Føleren i berederen viser { $level } °C

## Water heaters

Reason-ThermostatSatisfied = Termostaten har slått ut, så andre kan få effekten
Reason-BoostedToCutOut = Boost til termostaten slår ut
Reason-NoCheaperTime = Overlatt til termostaten, siden ingen billigere tid er kjent
Reason-WhileCheapest = Overlatt til termostaten mens strømmen er billigst
Reason-OnToCutOut = På til termostaten slår ut
Reason-Legionella = På til { $level } °C, mot legionella
Reason-HeatingThrough = På til også vannet under det varme laget er varmt
Reason-OnOwnPower = På, med egen strøm
Reason-OnAtCheapest = På, på billigste tid før vannet trengs
Reason-EnoughHotWater = Av så lenge det er nok varmtvann
Reason-BetweenRuns = Mellom to perioder
Reason-NoHeatingNeeded = Av; det trengs ingen oppvarming
Reason-OwnThermostatUnmeasured = Overlatt til termostaten fram til første temperatur
Reason-AwaitingTemperature = Venter på første temperatur
Reason-WaterLeft = anslagsvis { $litres } liter på { $level } °C er igjen
Reason-LittleWaterLeft = anslagsvis er det lite varmtvann igjen

## Appliances

Reason-SwitchedOffByHand = Slått av manuelt
Reason-Paused = På pause { $wait }
Reason-OffUntilRoom = Av til det er ledig effekt
Reason-Unstarted = Bestilt; venter på at noen starter maskinen
Reason-Tumbling = Ferdig; trommelen går rundt til den tømmes
Reason-ReadyToStart = Klar; start maskinen som vanlig
Reason-JustStarted = Nettopp startet; ser om senere er bedre
Reason-ProgrammeRuns = Programmet går til rundt { $until }, og blir ikke avbrutt
Reason-DidNotResume = maskinen fortsatte ikke da den fikk strøm igjen
Reason-NobodyStarted = ingen startet maskinen
Reason-HoursDone = { $done } av { $hours } timer kjørt i dag

## Chargers

Reason-NoCar = Ingen bil er tilkoblet
Reason-CarDeclines = Bilen tar ikke imot noe, og kan starte når den vil
Reason-ToMinimum = { $energy } til minstenivået, med en gang
Reason-Trial = Ser hvor fort bilen lader
Reason-OnSurplus = På husets overskudd
Reason-OnSurplusOnePhase = På husets overskudd, på én fase
Reason-Finishing = Fullfører
Reason-AwaitingSurplus = Venter på et overskudd på { $least }
Reason-ReadyFor = Klar til { $when }
Reason-NoOrder = Ingen oppdrag
Reason-ToGo = { $energy } gjenstår
Reason-ToGoBy = { $energy } gjenstår innen { $when }
Reason-FromCharge = { $task }, fra rundt { $percent } %
Reason-DeliveredByEstimate = anslått, siden laderens effekt ikke ble målt hele tiden
Reason-CarTookNoMore = bilen tok ikke imot mer etter { $energy }
Reason-DeliveredOnly = bare { $energy } kunne leveres i tide
Reason-ChargedShare = { $percent } % ladet
Reason-AfterOrder = venter på oppdrag { $order }, som kommer først

## Batteries

Reason-ChargeUnknown = Ladenivået er ikke kjent
Reason-StoringCheap = Lagrer billig strøm til senere
Reason-StoringSurplus = Lagrer husets overskudd
Reason-AtReserve = Nede på reserven
Reason-Full = Fullt
Reason-KeepingCharge = Sparer ladingen til et bedre tidspunkt
Reason-HelpingLimit = Hjelper til med å holde huset under grensen
Reason-Selling = Selger mens prisen er høy
Reason-Covering = Dekker husets forbruk
Reason-InverterCharges = Vekselretteren lader batteriet
Reason-InverterCovers = Vekselretteren dekker husets forbruk
Reason-LeftToInverter = Overlatt til vekselretteren

## Generators

Reason-Curtailed = Strupet, fordi nettet ikke tar imot mer eller tar betalt for det
Reason-Producing = På { $percent } % av toppeffekten
Reason-ProductionUnmeasured = Produksjonen måles ikke
Reason-NotProducing = Produserer ikke

## Ventilation and lights

Reason-AwaitingReading = Venter på første måling
Reason-ClearingAir = Lufter ut
Reason-RunningOn = Går litt til; luften er god
Reason-AirIsGood = Luften er god
Reason-Dimmed = Dimmet, fordi det er knapt med effekt
Reason-Occupied = Noen er der
Reason-LightEnough = Det er lyst nok
Reason-Unoccupied = Ingen er der

## The grid

Reason-OverLimit = { $excess } over grensen på { $limit }
Reason-AwaitingMeter = venter på første måleravlesning
Reason-MeterUntrusted = måleren er ikke til å stole på, så det antas { $base } for resten
Reason-Exporting = { $power } går ut på nettet
Reason-Free = { $free } av { $limit } er ledig

## The planner

Reason-NoPlanYet = det er ikke laget noen plan ennå
Reason-PlanCosts = de neste { $hours } timene ventes å koste { $cost }
Reason-PricesKnown = alle priser er kjent
Reason-PricesEstimated = prisene er anslått
Reason-PricesEstimatedFrom = prisene fra kl. { $clock } er anslått

## The dispatcher

Reason-NoOpenOrder = ingen oppdrag er åpne
Reason-OpenOrders = oppdrag: { $queued } i kø, { $awarded } tildelt, { $running } i gang

Wait-Until = til kl. { $clock }
Wait-ForOwnPower = til kl. { $clock }, når huset har egen strøm
Wait-ForCheaper = til kl. { $clock }, når strømmen er { $saving } billigere

Saving-Cent = 1 cent
Saving-Cents = { $cents } cent
Saving-Pence = { $pence } p
Saving-Other = { $amount }

Kept-Room = rommet
Kept-Food = maten
Kept-Water = vannet

Side-Above = over
Side-Below = under

Reservation-Missing = tretimersprognosene har bommet med { $miss_k } K i det siste
Reservation-Learning = den fortsatt lærer rommet å kjenne
Reservation-Defied = rommet ikke følger modellen

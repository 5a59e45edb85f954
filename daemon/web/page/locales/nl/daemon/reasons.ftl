Reason-Sentences = { $first }. { $second }
Reason-Clauses = { $first }; { $second }

## Any equipment

Reason-DeviceOffline = Het apparaat is offline
Reason-OnByHand = Handmatig aan tot { $until }
Reason-OffByHand = Handmatig uit tot { $until }
Reason-AskedForPower = Wacht: er is vermogen aangevraagd
Reason-Refused = Wacht: { $why }
Reason-Resting = Rust tot { $until }, om het apparaat te sparen
Reason-Shed = Gepauzeerd vanwege de vermogenslimiet
Reason-ShedUntil = Gepauzeerd vanwege de vermogenslimiet, minstens tot { $until }
Reason-TurnedDown = { $reason }; teruggeregeld vanwege de vermogenslimiet
Reason-Off = Uit
Reason-OffUntil = Uit { $wait }
Reason-OffForNow = Voorlopig uit
Reason-Boosted = Boost actief
Reason-BoostedTo = Boost tot { $edge }
Reason-OwnThermostat = De eigen thermostaat regelt het

## Rooms and fridges

Reason-OnToKeep = Aan, om { $what } { $side } { $edge } te houden
Reason-OnToReach = Aan, om { $edge } te bereiken en vast te houden
Reason-EarlyOnOwnPower = Vroeg aan, op eigen stroom
Reason-EarlyBeforeDearer = Vroeg aan, voordat stroom om { $clock } duurder wordt
Reason-EarlyToBeReady = Vroeg aan, om op tijd klaar te zijn
Reason-BetweenRunsNear = Tussen twee beurten die { $what } rond { $aim } houden
Reason-Stays = { $what } blijft { $side } { $level }
Reason-StaysUnheated = Uit; { $what } blijft zonder verwarmen boven { $level }
Reason-StaysUncooled = Uit; { $what } blijft zonder koelen onder { $level }
Reason-OffWhile = Uit zolang { $what } { $side } { $edge } is
Reason-OffBriefly = Even uit
Reason-WindowOpen = Uit zolang het raam openstaat
Reason-LeftOnUnmeasured = Blijft aan tot de eerste temperatuur binnen is
Reason-LeftOffUnmeasured = Blijft uit tot de eerste temperatuur binnen is
Reason-SetTo = Ingesteld op { $setpoint }
Reason-SetRamping = Ingesteld op { $setpoint }, in stappen omhoog zodat het elektrische element uit blijft
Reason-SetBoosted = Ingesteld op { $setpoint }, boost tot { $edge }
Reason-SetUntil = Ingesteld op { $setpoint } { $wait }
Reason-SetWhileDear = Ingesteld op { $setpoint }, zolang stroom duur is
Reason-SetToHold = Ingesteld op { $setpoint }, om { $edge } vast te houden
Reason-TooColdForCompressor = het is te koud voor alleen de compressor
Reason-NoTemperature = Zonder temperatuur volgt het het schema en het weer
Reason-NoSensor = Er is geen sensor; naar schatting is de kamer zo’n { $level } °C
Reason-PlainThermostat = Het werkt als gewone thermostaat, omdat { $cause }
Reason-Cautious = Het verschuift voorzichtig, omdat { $cause }
Reason-FlatPrices = De prijs is vlak, dus daarvoor wordt niets verschoven

## Heat pumps

Reason-Blocked = Geblokkeerd zolang stroom duur is; het huis heeft warmte over
Reason-BoostedAsAsked = Boost, zoals je vroeg
Reason-BoostedForCoolRooms = Boost, omdat de eigen instellingen de kamers koel laten
Reason-BoostedToStore = Boost, om warmte te bufferen zolang stroom goedkoop is
Reason-CurveShifted = De stooklijn is { $offset_k } K verschoven, voor { $aim } in de kamers
Reason-OwnController = Overgelaten aan de eigen regeling
Reason-OwnControllerUnmeasured = Overgelaten aan de eigen regeling tot de eerste temperatuur
Reason-TankProbe = De boilersensor geeft { $level } °C aan

## Water heaters

Reason-ThermostatSatisfied = De eigen thermostaat is afgeslagen, dus het vermogen is vrij voor andere apparaten
Reason-BoostedToCutOut = Boost tot de eigen thermostaat afslaat
Reason-NoCheaperTime = Overgelaten aan de eigen thermostaat, omdat er geen goedkoper moment bekend is
Reason-WhileCheapest = Overgelaten aan de eigen thermostaat zolang stroom het goedkoopst is
Reason-OnToCutOut = Aan tot de eigen thermostaat afslaat
Reason-Legionella = Aan tot { $level } °C, tegen legionella
Reason-HeatingThrough = Aan tot ook het water onder de hete laag heet is
Reason-OnOwnPower = Aan, op eigen stroom
Reason-OnAtCheapest = Aan, op het goedkoopste moment voordat het water nodig is
Reason-EnoughHotWater = Uit zolang er genoeg warm water is
Reason-BetweenRuns = Tussen twee beurten
Reason-NoHeatingNeeded = Uit; verwarmen is niet nodig
Reason-OwnThermostatUnmeasured = Overgelaten aan de eigen thermostaat tot de eerste temperatuur
Reason-AwaitingTemperature = Wacht op de eerste temperatuur
Reason-WaterLeft = naar schatting is er nog { $litres } liter van { $level } °C
Reason-LittleWaterLeft = naar schatting is er weinig warm water over

## Appliances

Reason-SwitchedOffByHand = Handmatig uitgezet
Reason-Paused = Gepauzeerd { $wait }
Reason-OffUntilRoom = Uit tot er vermogen vrij is
Reason-Unstarted = Opdracht gegeven; wacht tot iemand de machine start
Reason-Tumbling = Klaar; de trommel draait tot hij wordt leeggehaald
Reason-ReadyToStart = Gereed; start de machine zoals altijd
Reason-JustStarted = Net gestart; kijkt of later beter is
Reason-ProgrammeRuns = Het programma loopt tot ongeveer { $until } en wordt niet onderbroken
Reason-DidNotResume = de machine ging niet verder toen er weer stroom was
Reason-NobodyStarted = niemand heeft de machine gestart
Reason-HoursDone = vandaag { $done } van de { $hours } uur gedraaid

## Chargers

Reason-NoCar = Er is geen auto aangesloten
Reason-CarDeclines = De auto neemt niets af en kan beginnen wanneer hij wil
Reason-ToMinimum = { $energy } tot het minimum, meteen
Reason-Trial = Kijkt hoe snel de auto laadt
Reason-OnSurplus = Op het overschot van het huis
Reason-OnSurplusOnePhase = Op het overschot van het huis, op één fase
Reason-Finishing = Rondt af
Reason-AwaitingSurplus = Wacht op een overschot van { $least }
Reason-ReadyFor = Klaar voor { $when }
Reason-NoOrder = Geen opdracht
Reason-ToGo = nog { $energy }
Reason-ToGoBy = nog { $energy } vóór { $when }
Reason-FromCharge = { $task }, vanaf ongeveer { $percent }%
Reason-DeliveredByEstimate = naar schatting, omdat het vermogen van de laadpaal niet steeds is gemeten
Reason-CarTookNoMore = de auto nam na { $energy } niets meer af
Reason-DeliveredOnly = er kon maar { $energy } op tijd worden geladen
Reason-ChargedShare = voor { $percent } % geladen
Reason-AfterOrder = wacht op opdracht { $order }, die voorgaat

## Batteries

Reason-ChargeUnknown = De laadtoestand is niet bekend
Reason-StoringCheap = Slaat goedkope stroom op voor later
Reason-StoringSurplus = Slaat het overschot van het huis op
Reason-AtReserve = Ontladen tot de reserve
Reason-Full = Vol
Reason-KeepingCharge = Bewaart de lading voor een beter moment
Reason-HelpingLimit = Helpt het huis onder de limiet te houden
Reason-Selling = Levert terug zolang de prijs hoog is
Reason-Covering = Dekt het verbruik van het huis
Reason-InverterCharges = De omvormer laadt de batterij
Reason-InverterCovers = De omvormer dekt het verbruik van het huis
Reason-LeftToInverter = Overgelaten aan de omvormer

## Generators

Reason-Curtailed = Teruggeregeld, omdat het net niet meer opneemt of terugleveren geld kost
Reason-Producing = Op { $percent }% van het piekvermogen
Reason-ProductionUnmeasured = De opwek wordt niet gemeten
Reason-NotProducing = Wekt niets op

## Ventilation and lights

Reason-AwaitingReading = Wacht op de eerste meting
Reason-ClearingAir = Ververst de lucht
Reason-RunningOn = Draait na; de lucht is goed
Reason-AirIsGood = De lucht is goed
Reason-Dimmed = Gedimd, omdat het vermogen krap is
Reason-Occupied = Er is iemand
Reason-LightEnough = Het is licht genoeg
Reason-Unoccupied = Er is niemand

## The grid

Reason-OverLimit = { $excess } boven de limiet van { $limit }
Reason-AwaitingMeter = wacht op de eerste meterstand
Reason-MeterUntrusted = de meter wordt niet vertrouwd, dus voor de rest wordt { $base } aangenomen
Reason-Exporting = { $power } wordt teruggeleverd
Reason-Free = { $free } van { $limit } is vrij

## The planner

Reason-NoPlanYet = er is nog geen plan gemaakt
Reason-PlanCosts = de komende { $hours } uur kosten naar verwachting { $cost }
Reason-PricesKnown = alle prijzen zijn bekend
Reason-PricesEstimated = de prijzen zijn geschat
Reason-PricesEstimatedFrom = de prijzen vanaf { $clock } zijn geschat

## The dispatcher

Reason-NoOpenOrder = er staat geen opdracht open
Reason-OpenOrders = opdrachten: { $queued } in de wachtrij, { $awarded } toegewezen, { $running } bezig

Wait-Until = tot { $clock }
Wait-ForOwnPower = tot { $clock }, als het huis eigen stroom heeft
Wait-ForCheaper = tot { $clock }, als stroom { $saving } goedkoper is

Saving-Cent = 1 cent
Saving-Cents = { $cents } cent
Saving-Pence = { $pence } p
Saving-Other = { $amount }

Kept-Room = de kamer
Kept-Food = het eten
Kept-Water = het water

Side-Above = boven
Side-Below = onder

Reservation-Missing = de voorspellingen voor drie uur er laatst { $miss_k } K naast zaten
Reservation-Learning = het de kamer nog leert kennen
Reservation-Defied = de kamer niet bij het model past

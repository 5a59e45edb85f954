Reason-Sentences = { $first }. { $second }
Reason-Clauses = { $first }; { $second }

## Any equipment

Reason-DeviceOffline = Das Gerät ist offline
Reason-OnByHand = Von Hand eingeschaltet bis { $until }
Reason-OffByHand = Von Hand ausgeschaltet bis { $until }
Reason-AskedForPower = Wartet: Leistung ist angefragt
Reason-Refused = Wartet: { $why }
Reason-Resting = Ruht bis { $until }, um das Gerät zu schonen
Reason-Shed = Pausiert wegen der Leistungsgrenze
Reason-ShedUntil = Pausiert wegen der Leistungsgrenze, mindestens bis { $until }
Reason-TurnedDown = { $reason }; gedrosselt wegen der Leistungsgrenze
Reason-Off = Aus
Reason-OffUntil = Aus { $wait }
Reason-OffForNow = Vorerst aus
Reason-Boosted = Boost aktiv
Reason-BoostedTo = Boost auf { $edge }
Reason-OwnThermostat = Das eigene Thermostat regelt

## Rooms and fridges

Reason-OnToKeep = An, um { $what } { $side } { $edge } zu halten
Reason-OnToReach = An, um { $edge } zu erreichen und zu halten
Reason-EarlyOnOwnPower = Vorzeitig an, mit eigenem Strom
Reason-EarlyBeforeDearer = Vorzeitig an, bevor der Strom um { $clock } teurer wird
Reason-EarlyToBeReady = Vorzeitig an, um rechtzeitig bereit zu sein
Reason-BetweenRunsNear = Zwischen zwei Läufen, die { $what } bei etwa { $aim } halten
Reason-Stays = { $what } bleibt { $side } { $level }
Reason-StaysUnheated = Aus; { $what } bleibt ohne Heizen über { $level }
Reason-StaysUncooled = Aus; { $what } bleibt ohne Kühlen unter { $level }
Reason-OffWhile = Aus, solange { $what } { $side } { $edge } liegt
Reason-OffBriefly = Kurz ausgeschaltet
Reason-WindowOpen = Aus, solange das Fenster offen ist
Reason-LeftOnUnmeasured = Bleibt an, bis die erste Temperatur eintrifft
Reason-LeftOffUnmeasured = Bleibt aus, bis die erste Temperatur eintrifft
Reason-SetTo = Auf { $setpoint } gestellt
Reason-SetRamping = Auf { $setpoint } gestellt, in Stufen steigend, damit der Heizstab aus bleibt
Reason-SetBoosted = Auf { $setpoint } gestellt, Boost auf { $edge }
Reason-SetUntil = Auf { $setpoint } gestellt { $wait }
Reason-SetWhileDear = Auf { $setpoint } gestellt, solange der Strom teuer ist
Reason-SetToHold = Auf { $setpoint } gestellt, um { $edge } zu halten
Reason-TooColdForCompressor = für den Verdichter allein ist es zu kalt
Reason-NoTemperature = Ohne Temperaturwert gelten Zeitplan und Wetter
Reason-NoSensor = Es gibt keinen Sensor; geschätzt hat der Raum etwa { $level } °C
Reason-PlainThermostat = Es arbeitet als einfaches Thermostat, weil { $cause }
Reason-Cautious = Es verschiebt vorsichtig, weil { $cause }
Reason-FlatPrices = Der Preis ist gleichbleibend, daher wird dafür nichts verschoben

## Heat pumps

Reason-Blocked = Gesperrt, solange der Strom teuer ist; das Haus hat Wärme in Reserve
Reason-BoostedAsAsked = Boost, wie gewünscht
Reason-BoostedForCoolRooms = Boost, da die eigenen Einstellungen die Räume kühl lassen
Reason-BoostedToStore = Boost, um Wärme zu speichern, solange der Strom günstig ist
Reason-CurveShifted = Die Heizkurve ist um { $offset_k } K verschoben, für { $aim } in den Räumen
Reason-OwnController = Der eigenen Regelung überlassen
Reason-OwnControllerUnmeasured = Bis zur ersten Temperatur der eigenen Regelung überlassen
Reason-TankProbe = Der Speicherfühler zeigt { $level } °C

## Water heaters

Reason-ThermostatSatisfied = Das eigene Thermostat hat abgeschaltet, die Leistung ist also für andere frei
Reason-BoostedToCutOut = Boost, bis das eigene Thermostat abschaltet
Reason-NoCheaperTime = Dem eigenen Thermostat überlassen, da keine günstigere Zeit bekannt ist
Reason-WhileCheapest = Dem eigenen Thermostat überlassen, solange der Strom am günstigsten ist
Reason-OnToCutOut = An, bis das eigene Thermostat abschaltet
Reason-Legionella = An bis { $level } °C, zum Legionellenschutz
Reason-HeatingThrough = An, bis auch das Wasser unter der heißen Schicht heiß ist
Reason-OnOwnPower = An, mit eigenem Strom
Reason-OnAtCheapest = An, zur günstigsten Zeit, bevor das Wasser gebraucht wird
Reason-EnoughHotWater = Aus, solange genug Warmwasser da ist
Reason-BetweenRuns = Zwischen zwei Läufen
Reason-NoHeatingNeeded = Aus; Heizen ist nicht nötig
Reason-OwnThermostatUnmeasured = Bis zur ersten Temperatur dem eigenen Thermostat überlassen
Reason-AwaitingTemperature = Wartet auf die erste Temperatur
Reason-WaterLeft = geschätzt sind noch { $litres } Liter mit { $level } °C übrig
Reason-LittleWaterLeft = geschätzt ist nur noch wenig Warmwasser übrig

## Appliances

Reason-SwitchedOffByHand = Von Hand ausgeschaltet
Reason-Paused = Pausiert { $wait }
Reason-OffUntilRoom = Aus, bis genug Leistung frei ist
Reason-Unstarted = Beauftragt; wartet, bis jemand die Maschine startet
Reason-Tumbling = Fertig; die Trommel dreht sich, bis sie geleert wird
Reason-ReadyToStart = Bereit; starten Sie die Maschine wie gewohnt
Reason-JustStarted = Gerade gestartet; prüft, ob später besser ist
Reason-ProgrammeRuns = Das Programm läuft bis etwa { $until } und wird nicht unterbrochen
Reason-DidNotResume = die Maschine lief nicht weiter, als sie wieder Strom hatte
Reason-NobodyStarted = niemand hat die Maschine gestartet
Reason-HoursDone = heute { $done } von { $hours } Stunden gelaufen

## Chargers

Reason-NoCar = Kein Auto angeschlossen
Reason-CarDeclines = Das Auto nimmt nichts ab und kann jederzeit beginnen
Reason-ToMinimum = { $energy } bis zur Mindestladung, sofort
Reason-Trial = Prüft, wie schnell das Auto lädt
Reason-OnSurplus = Mit dem Überschuss des Hauses
Reason-OnSurplusOnePhase = Mit dem Überschuss des Hauses, einphasig
Reason-Finishing = Lädt zu Ende
Reason-AwaitingSurplus = Wartet auf { $least } Überschuss
Reason-ReadyFor = Bereit für { $when }
Reason-NoOrder = Kein Auftrag
Reason-ToGo = noch { $energy }
Reason-ToGoBy = noch { $energy } bis { $when }
Reason-FromCharge = { $task }, ab etwa { $percent } %
Reason-DeliveredByEstimate = geschätzt, da die Leistung der Wallbox nicht durchgehend gemessen wurde
Reason-CarTookNoMore = das Auto nahm nach { $energy } nichts mehr ab
Reason-DeliveredOnly = nur { $energy } konnten rechtzeitig geladen werden
Reason-ChargedShare = zu { $percent } % geladen
Reason-AfterOrder = wartet auf Auftrag { $order }, der vorgeht

## Batteries

Reason-ChargeUnknown = Der Ladestand ist nicht bekannt
Reason-StoringCheap = Speichert günstigen Strom für später
Reason-StoringSurplus = Speichert den Überschuss des Hauses
Reason-AtReserve = Bis zur Reserve entladen
Reason-Full = Voll
Reason-KeepingCharge = Hält die Ladung für eine bessere Zeit
Reason-HelpingLimit = Hilft, das Haus unter seiner Grenze zu halten
Reason-Selling = Speist ein, solange der Preis hoch ist
Reason-Covering = Deckt den Hausverbrauch
Reason-InverterCharges = Der Wechselrichter lädt den Speicher
Reason-InverterCovers = Der Wechselrichter deckt den Hausverbrauch
Reason-LeftToInverter = Dem Wechselrichter überlassen

## Generators

Reason-Curtailed = Abgeregelt, da das Netz nicht mehr aufnimmt oder die Einspeisung kostet
Reason-Producing = Bei { $percent } % der Spitzenleistung
Reason-ProductionUnmeasured = Die Erzeugung wird nicht gemessen
Reason-NotProducing = Keine Erzeugung

## Ventilation and lights

Reason-AwaitingReading = Wartet auf den ersten Messwert
Reason-ClearingAir = Lüftet
Reason-RunningOn = Läuft nach; die Luft ist gut
Reason-AirIsGood = Die Luft ist gut
Reason-Dimmed = Gedimmt, da die Leistung knapp ist
Reason-Occupied = Jemand ist da
Reason-LightEnough = Es ist hell genug
Reason-Unoccupied = Niemand ist da

## The grid

Reason-OverLimit = { $excess } über der Grenze von { $limit }
Reason-AwaitingMeter = wartet auf den ersten Zählerwert
Reason-MeterUntrusted = dem Zähler wird nicht vertraut, daher werden { $base } für den Rest angenommen
Reason-Exporting = { $power } werden eingespeist
Reason-Free = { $free } von { $limit } sind frei

## The planner

Reason-NoPlanYet = es gibt noch keinen Plan
Reason-PlanCosts = die nächsten { $hours } Stunden dürften { $cost } kosten
Reason-PricesKnown = alle Preise sind bekannt
Reason-PricesEstimated = die Preise sind geschätzt
Reason-PricesEstimatedFrom = die Preise ab { $clock } sind geschätzt

## The dispatcher

Reason-NoOpenOrder = kein Auftrag ist offen
Reason-OpenOrders = Aufträge: { $queued } wartend, { $awarded } vergeben, { $running } laufend

Wait-Until = bis { $clock }
Wait-ForOwnPower = bis { $clock }, wenn das Haus eigenen Strom hat
Wait-ForCheaper = bis { $clock }, wenn der Strom { $saving } günstiger ist

Saving-Cent = 1 Cent
Saving-Cents = { $cents } Cent
Saving-Pence = { $pence } p
Saving-Other = { $amount }

Kept-Room = die Raumtemperatur
Kept-Food = die Innentemperatur
Kept-Water = das Wasser

Side-Above = über
Side-Below = unter

Reservation-Missing = die Drei-Stunden-Prognosen zuletzt um { $miss_k } K danebenlagen
Reservation-Learning = es den Raum noch kennenlernt
Reservation-Defied = der Raum nicht zum Modell passt

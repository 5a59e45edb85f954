Reason-Sentences = { $first }. { $second }
Reason-Clauses = { $first } ; { $second }

## Any equipment

Reason-DeviceOffline = Son appareil est hors ligne
Reason-OnByHand = Allumé à la main jusqu’à { $until }
Reason-OffByHand = Éteint à la main jusqu’à { $until }
Reason-AskedForPower = En attente : de la puissance a été demandée
Reason-Refused = En attente : { $why }
Reason-Resting = Au repos jusqu’à { $until }, pour ménager l’appareil
Reason-Shed = En pause pour respecter la limite de puissance
Reason-ShedUntil = En pause pour respecter la limite de puissance, au moins jusqu’à { $until }
Reason-TurnedDown = { $reason } ; réduit pour respecter la limite de puissance
Reason-Off = Éteint
Reason-OffUntil = Éteint { $wait }
Reason-OffForNow = Éteint pour l’instant
Reason-Boosted = Boost
Reason-BoostedTo = Boost jusqu’à { $edge }
Reason-OwnThermostat = Son propre thermostat commande

## Rooms and fridges

Reason-OnToKeep = En marche, pour garder { $what } { $side } { $edge }
Reason-OnToReach = En marche, pour atteindre et maintenir { $edge }
Reason-EarlyOnOwnPower = En marche par avance, en autoconsommation
Reason-EarlyBeforeDearer = En marche par avance, avant la hausse du prix à { $clock }
Reason-EarlyToBeReady = En marche par avance, pour être prêt à temps
Reason-BetweenRunsNear = Entre deux cycles qui maintiennent { $what } vers { $aim }
Reason-Stays = { $what } reste { $side } { $level }
Reason-StaysUnheated = Éteint ; { $what } reste au-dessus de { $level } sans chauffage
Reason-StaysUncooled = Éteint ; { $what } reste en dessous de { $level } sans refroidissement
Reason-OffWhile = Éteint tant que { $what } est { $side } { $edge }
Reason-OffBriefly = Éteint un court moment
Reason-WindowOpen = Éteint tant que la fenêtre est ouverte
Reason-LeftOnUnmeasured = Laissé allumé en attendant la première température
Reason-LeftOffUnmeasured = Laissé éteint en attendant la première température
Reason-SetTo = Consigne à { $setpoint }
Reason-SetRamping = Consigne à { $setpoint }, relevée par paliers pour éviter l’appoint électrique
Reason-SetBoosted = Consigne à { $setpoint }, marche forcée jusqu’à { $edge }
Reason-SetUntil = Consigne à { $setpoint } { $wait }
Reason-SetWhileDear = Consigne à { $setpoint }, tant que l’électricité est chère
Reason-SetToHold = Consigne à { $setpoint }, pour maintenir { $edge }
Reason-TooColdForCompressor = il fait trop froid pour le compresseur seul
Reason-NoTemperature = Sans température, il suit la programmation et la météo
Reason-NoSensor = Il n’y a pas de sonde ; la pièce est estimée à environ { $level } °C
Reason-PlainThermostat = Il agit en simple thermostat, car { $cause }
Reason-Cautious = Il décale avec prudence, car { $cause }
Reason-FlatPrices = Le prix est constant, donc rien n’est décalé pour lui

## Heat pumps

Reason-Blocked = Bloquée tant que l’électricité est chère ; la maison a de la chaleur en réserve
Reason-BoostedAsAsked = Boost, à votre demande
Reason-BoostedForCoolRooms = Boost, car ses propres réglages laissent les pièces fraîches
Reason-BoostedToStore = Boost, pour stocker de la chaleur tant que l’électricité est bon marché
Reason-CurveShifted = Sa loi d’eau est décalée de { $offset_k } K, pour { $aim } dans les pièces
Reason-OwnController = Laissée à sa propre régulation
Reason-OwnControllerUnmeasured = Laissée à sa propre régulation jusqu’à la première température
Reason-TankProbe = La sonde du ballon indique { $level } °C

## Water heaters

Reason-ThermostatSatisfied = Son thermostat a coupé, donc sa puissance est libre pour d’autres
Reason-BoostedToCutOut = Boost jusqu’à ce que son thermostat coupe
Reason-NoCheaperTime = Laissé à son thermostat, faute d’heure connue moins chère
Reason-WhileCheapest = Laissé à son thermostat pendant les heures les moins chères
Reason-OnToCutOut = En marche jusqu’à ce que son thermostat coupe
Reason-Legionella = En marche jusqu’à { $level } °C, contre la légionelle
Reason-HeatingThrough = En marche jusqu’à ce que l’eau sous la couche chaude soit chaude aussi
Reason-OnOwnPower = En marche, en autoconsommation
Reason-OnAtCheapest = En marche, à l’heure la moins chère avant le besoin d’eau chaude
Reason-EnoughHotWater = Éteint tant qu’il y a assez d’eau chaude
Reason-BetweenRuns = Entre deux cycles
Reason-NoHeatingNeeded = Éteint ; inutile de chauffer
Reason-OwnThermostatUnmeasured = Laissé à son thermostat jusqu’à la première température
Reason-AwaitingTemperature = En attente de la première température
Reason-WaterLeft = il reste environ { $litres } litres à { $level } °C, selon l’estimation
Reason-LittleWaterLeft = selon l’estimation, il reste peu d’eau chaude

## Appliances

Reason-SwitchedOffByHand = Éteint à la main
Reason-Paused = En pause { $wait }
Reason-OffUntilRoom = Éteint jusqu’à ce qu’il y ait assez de puissance
Reason-Unstarted = Demandé ; en attente que quelqu’un lance la machine
Reason-Tumbling = Terminé ; le tambour tourne jusqu’à ce qu’on le vide
Reason-ReadyToStart = Prêt ; lancez la machine comme d’habitude
Reason-JustStarted = Vient de démarrer ; vérifie s’il vaut mieux attendre
Reason-ProgrammeRuns = Son programme dure jusque vers { $until }, sans être coupé
Reason-DidNotResume = la machine n’a pas repris au retour du courant
Reason-NobodyStarted = personne n’a lancé la machine
Reason-HoursDone = { $done } h sur { $hours } faites aujourd’hui

## Chargers

Reason-NoCar = Aucune voiture n’est branchée
Reason-CarDeclines = La voiture ne prend rien, et peut démarrer quand elle veut
Reason-ToMinimum = { $energy } jusqu’à son minimum, sans attendre
Reason-Trial = Mesure la vitesse de recharge de la voiture
Reason-OnSurplus = Sur le surplus de la maison
Reason-OnSurplusOnePhase = Sur le surplus de la maison, en monophasé
Reason-Finishing = Fin de la recharge
Reason-AwaitingSurplus = En attente d’un surplus de { $least }
Reason-ReadyFor = Prête pour { $when }
Reason-NoOrder = Aucune demande
Reason-ToGo = encore { $energy }
Reason-ToGoBy = encore { $energy } d’ici { $when }
Reason-FromCharge = { $task }, à partir d’environ { $percent } %
Reason-DeliveredByEstimate = selon l’estimation, car la puissance de la borne n’a pas toujours été mesurée
Reason-CarTookNoMore = la voiture n’a plus rien pris après { $energy }
Reason-DeliveredOnly = seuls { $energy } ont pu être livrés à temps
Reason-ChargedShare = chargé à { $percent } %
Reason-AfterOrder = attend la demande { $order }, qui passe avant

## Batteries

Reason-ChargeUnknown = Son niveau de charge est inconnu
Reason-StoringCheap = Stocke de l’électricité bon marché pour plus tard
Reason-StoringSurplus = Stocke le surplus de la maison
Reason-AtReserve = Descendue à sa réserve
Reason-Full = Pleine
Reason-KeepingCharge = Garde sa charge pour un meilleur moment
Reason-HelpingLimit = Aide à garder la maison sous sa limite
Reason-Selling = Vend tant que le prix est élevé
Reason-Covering = Couvre la consommation de la maison
Reason-InverterCharges = Son onduleur la charge
Reason-InverterCovers = Son onduleur couvre la consommation de la maison
Reason-LeftToInverter = Laissée à son onduleur

## Generators

Reason-Curtailed = Bridé, car le réseau n’en prend pas plus ou le facture
Reason-Producing = À { $percent } % de sa puissance crête
Reason-ProductionUnmeasured = Sa production n’est pas mesurée
Reason-NotProducing = Ne produit pas

## Ventilation and lights

Reason-AwaitingReading = En attente de la première mesure
Reason-ClearingAir = Renouvelle l’air
Reason-RunningOn = Tourne encore un peu ; l’air est bon
Reason-AirIsGood = L’air est bon
Reason-Dimmed = Tamisé, car la puissance manque
Reason-Occupied = Il y a quelqu’un
Reason-LightEnough = Il fait assez clair
Reason-Unoccupied = Il n’y a personne

## The grid

Reason-OverLimit = { $excess } au-dessus de la limite de { $limit }
Reason-AwaitingMeter = en attente du premier relevé du compteur
Reason-MeterUntrusted = le compteur n’est pas fiable, donc { $base } sont supposés pour le reste
Reason-Exporting = { $power } sont injectés dans le réseau
Reason-Free = { $free } libres sur { $limit }

## The planner

Reason-NoPlanYet = aucun plan n’a encore été établi
Reason-PlanCosts = les { $hours } prochaines heures devraient coûter { $cost }
Reason-PricesKnown = tous les prix sont connus
Reason-PricesEstimated = les prix sont estimés
Reason-PricesEstimatedFrom = les prix sont estimés à partir de { $clock }

## The dispatcher

Reason-NoOpenOrder = aucune demande en cours
Reason-OpenOrders = demandes : en attente { $queued }, attribuées { $awarded }, en cours { $running }

Wait-Until = jusqu’à { $clock }
Wait-ForOwnPower = jusqu’à { $clock }, quand la maison produira sa propre électricité
Wait-ForCheaper = jusqu’à { $clock }, quand le kWh coûtera { $saving } de moins

Saving-Cent = 1 centime
Saving-Cents = { $cents } centimes
Saving-Pence = { $pence } p
Saving-Other = { $amount }

Kept-Room = la pièce
Kept-Food = la nourriture
Kept-Water = l’eau

Side-Above = au-dessus de
Side-Below = en dessous de

Reservation-Missing = ses prévisions à trois heures se sont récemment trompées de { $miss_k } K
Reservation-Learning = il apprend encore à connaître la pièce
Reservation-Defied = la pièce ne suit pas son modèle

## By the grid and the planner

Refusal-Short = il n’y a pas assez de puissance pour tout
Refusal-Unreleased = il n’est pas encore sûr que la puissance soit libre
Refusal-HouseOverloaded = la maison dépassait sa limite de { $limit }
Refusal-CircuitOverloaded = { $name } dépassait sa limite de { $limit }
Refusal-NothingProposed = rien n’a été proposé
Refusal-NoAnswer = pas de réponse
Refusal-OfferOld = l’offre date de dix minutes
Refusal-OfferWithdrawn = l’offre a été retirée
Refusal-Left = il s’est déconnecté
Refusal-NothingFits = aucune option ne tient sous la limite
Refusal-NoPlanWithOutsiders = aucun plan n’a été trouvé avec les propositions des agents externes

## By the dispatcher, of a bid

Refusal-NoBid = pas d’offre
Refusal-AwardedTo = attribuée à { $winner }
Refusal-OrderChanged = la demande a changé
Refusal-OrderEnded = la demande est terminée
Refusal-BandOutOfRange = { $agent } : le confort doit se situer entre { $least } et { $most } °C
Refusal-BandReachesDown = { $range }, et cette plage descend jusqu’à { $lowest } °C
Refusal-InPeriod = { $why } (dans la période { $from }–{ $to })

## By an agent, of an order

Refusal-TakesNoOrders = il n’accepte pas de demandes
Refusal-Unreachable = son appareil est injoignable
Refusal-NeedsEnergy = une demande de recharge doit indiquer l’énergie (energy_kwh)
Refusal-TooMuchEnergy = aucune voiture ne prend plus de { $most } kWh
Refusal-TooManyOrders = il a déjà { $most } demandes
Unsent-NoBroker = le broker est injoignable, donc rien n’a été envoyé
Unsent-Busy = des requêtes précédentes sont encore sans réponse, donc rien n’a été envoyé
Unsent-Offline = { $agent } est hors ligne
Unsent-NobodyTakesIt = aucun agent en ligne ne l’accepte
Unsent-NoOrder = il n’y a pas de demande { $order }
Unsent-OrderOver = la demande { $order } est déjà terminée

OrderReason-Standing = demande récurrente, qui crée une demande à chaque échéance
OrderReason-AwaitingBids = en attente d’offres
OrderReason-NobodyOffers = aucun agent ne propose encore { $service }
OrderReason-BiddersLeft = les agents qui le proposent se sont déconnectés
OrderReason-OnlyBid = { $winner } a fait la seule offre
OrderReason-LowestBid = { $winner } a fait la plus basse de { $count } offres
OrderReason-Objections = { $objections }
OrderReason-Objects = { $agent } : { $why }
OrderReason-SaidNo = { $agent } a refusé
OrderReason-Silent = { $agent } n’a pas répondu à temps
OrderReason-HandedBack = { $agent } l’a rendue
OrderReason-HandedBackAs = { $agent } l’a rendue : { $why }
OrderReason-LeftWorking = { $agent } s’est déconnecté en cours de route et n’est pas revenu
OrderReason-LeftEarly = { $agent } s’est déconnecté avant de commencer
OrderReason-Overdue = toujours en attente à l’échéance ({ $why })
OrderReason-Cancelled = annulée par le propriétaire
OrderReason-OnlyWatched = mahas ne faisait qu’observer, et n’a rien commandé pour elle
OrderReason-Unstored = elle n’a pas pu être enregistrée : { $error }
OrderReason-TooManyOpen = { $most } demandes sont déjà en cours
OrderReason-DatedStanding = une demande récurrente a une heure, et pas de date
OrderReason-Past = l’échéance ({ $due }) est passée : nous sommes { $now }
OrderReason-TooFar = l’échéance ({ $due }) est dans plus d’un an
OrderReason-BadEnergy = l’énergie doit être supérieure à 0 et d’au plus { $most } kWh

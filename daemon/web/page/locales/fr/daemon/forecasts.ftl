ForecastReason-NoSource = aucune source n’est configurée
ForecastReason-Feeds = { $feeds }
ForecastReason-Known = { $feed } : données jusqu’au { $day } à { $clock }
ForecastReason-KnownThenEstimated = { $feed } : données jusqu’au { $day } à { $clock }, puis estimation
ForecastReason-Estimated = { $feed } : estimation
ForecastReason-Missing = { $feed } : pas de prévision

ForecastAlert-Failing = { $source } ne fournit rien ({ $feed }) : { $failure }
ForecastAlert-Late = les prix attendus ne sont pas arrivés, le plan repose donc sur une estimation
ForecastAlert-PriceUnknown = le prix actuel est inconnu, le plan repose donc sur une estimation
ForecastAlert-Missing = il n’y a pas de prévision ({ $feed }) pour le moment présent
ForecastAlert-Invalid = un réglage est incorrect : { $fault }
ForecastAlert-Outdated = { $tariff } ne connaît { $keys } que jusqu’au { $last }, et garde l’ancienne valeur : indiquez celle d’aujourd’hui dans [tariff], ou mettez mahas à jour

Keys-One = { $key }
Keys-Both = { $first } et { $second }

FeedName-Tariff = tarif
FeedName-Weather = météo
FeedName-Solar = solaire

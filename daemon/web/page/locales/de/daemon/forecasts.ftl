ForecastReason-NoSource = es ist keine Quelle eingerichtet
ForecastReason-Feeds = { $feeds }
ForecastReason-Known = { $feed } bekannt bis { $day }, { $clock }
ForecastReason-KnownThenEstimated = { $feed } bekannt bis { $day }, { $clock }, danach geschätzt
ForecastReason-Estimated = { $feed } geschätzt
ForecastReason-Missing = { $feed }: keine Prognose

ForecastAlert-Failing = { $source } liefert nichts ({ $feed }): { $failure }
ForecastAlert-Late = fällige Preise sind nicht eingetroffen, der Plan beruht daher auf einer Schätzung
ForecastAlert-PriceUnknown = der aktuelle Preis ist nicht bekannt, der Plan beruht daher auf einer Schätzung
ForecastAlert-Missing = für den jetzigen Zeitpunkt gibt es keine Prognose ({ $feed })
ForecastAlert-Invalid = eine Einstellung ist ungültig: { $fault }
ForecastAlert-Outdated = { $tariff } kennt { $keys } nur bis zum { $last } und rechnet mit dem alten Wert weiter: tragen Sie den heutigen unter [tariff] ein oder aktualisieren Sie mahas

Keys-One = { $key }
Keys-Both = { $first } und { $second }

FeedName-Tariff = Tarif
FeedName-Weather = Wetter
FeedName-Solar = Solarertrag

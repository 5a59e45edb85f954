ForecastReason-NoSource = er is geen bron ingesteld
ForecastReason-Feeds = { $feeds }
ForecastReason-Known = { $feed } bekend tot { $day } { $clock }
ForecastReason-KnownThenEstimated = { $feed } bekend tot { $day } { $clock }, daarna geschat
ForecastReason-Estimated = { $feed } geschat
ForecastReason-Missing = { $feed }: geen verwachting

ForecastAlert-Failing = { $source } levert niets ({ $feed }): { $failure }
ForecastAlert-Late = de verwachte prijzen zijn niet binnen, dus het plan berust op een schatting
ForecastAlert-PriceUnknown = de huidige prijs is niet bekend, dus het plan berust op een schatting
ForecastAlert-Missing = er is geen verwachting ({ $feed }) voor dit moment
ForecastAlert-Invalid = een instelling is ongeldig: { $fault }
ForecastAlert-Outdated = { $tariff } kent { $keys } alleen tot { $last } en rekent door met de oude waarde: vul de huidige in bij [tariff], of werk mahas bij

Keys-One = { $key }
Keys-Both = { $first } en { $second }

FeedName-Tariff = tarief
FeedName-Weather = weer
FeedName-Solar = zonne-opwek

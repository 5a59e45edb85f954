ForecastReason-NoSource = ingen kilde er satt opp
ForecastReason-Feeds = { $feeds }
ForecastReason-Known = { $feed }: kjent til { $day } kl. { $clock }
ForecastReason-KnownThenEstimated = { $feed }: kjent til { $day } kl. { $clock }, deretter anslått
ForecastReason-Estimated = { $feed }: anslått
ForecastReason-Missing = { $feed }: ingen prognose

ForecastAlert-Failing = { $source } leverer ingenting ({ $feed }): { $failure }
ForecastAlert-Late = ventede priser har ikke kommet, så planen bygger på et anslag
ForecastAlert-PriceUnknown = prisen nå er ikke kjent, så planen bygger på et anslag
ForecastAlert-Missing = det finnes ingen prognose ({ $feed }) for akkurat nå
ForecastAlert-Invalid = en innstilling er ugyldig: { $fault }
ForecastAlert-Outdated = { $tariff } kjenner { $keys } bare til { $last }, og fortsetter med den gamle verdien: oppgi dagens i [tariff], eller oppdater mahas

Keys-One = { $key }
Keys-Both = { $first } og { $second }

FeedName-Tariff = strømpris
FeedName-Weather = vær
FeedName-Solar = solproduksjon

StoreAlert-Hung = disken svarer ikke; endringer holdes i minnet så lenge
StoreAlert-Unreadable = databasen i { $dir } kan ikke leses ({ $problem }), så ingenting lagres; rett det, og start mahas på nytt
StoreAlert-Unwritable = databasen i { $dir } kan ikke skrives til ({ $problem }); endringer holdes i minnet så lenge
StoreAlert-Damaged = databasen var skadet og er bygd opp igjen av det som kunne leses; for å avslutte alarmen, slett { $file }

GatewayReason-DryRun = bestemmer og forklarer, men styrer ingenting
GatewayReason-Version = mahas { $version }

GatewayAlert-SecondGateway = en annen mahas kjører på denne brokeren, og begge styrer huset: stopp den ene
GatewayAlert-ReloadRefused = det nye oppsettet er avvist, og ingenting er endret: { $error }
GatewayAlert-RestartNeeded = disse innstillingene endres først ved omstart: { $keys }
GatewayAlert-NodeFailed = { $name } { $mishap }; se loggen
GatewayAlert-BrokerOutage = ikke alle deler av mahas når { $endpoint }

Mishap-Panicked = krasjet
Mishap-Hung = hang seg

NotifyAlert-ChannelFailing = varsler via { $channel } kommer ikke fram ({ $cause }); sjekk innstillingene, og send en test
NotifyAlert-HeartbeatFailing = livstegnet kommer ikke fram ({ $cause }); sjekk adressen, og send en test

Warning-PeakIgnored = { $tariff } har et kapasitetsledd, som ikke regnes med før prisene er lagt inn under tariffen
Warning-NoRoomOnPhases = ingenting kan gå: uten måler teller de { $base } til alt annet på hver fase, der grensen er { $limit }
Warning-TooLarge = { $agent }: { $rating } får ikke plass under grensen, så den får aldri gå
Warning-Unheated = når mahas stopper, står dette uten varme: { $agents }; la det som har egen termostat, da bli gjenopprettet eller slått på
Warning-OverloadAfterStop = apparatene som gjenopprettes eller slås på når mahas stopper, kan trekke { $power }, over grensen på { $limit }
Warning-NoTimer = { $agents }: uten dødmannstimer blir siste kommando stående hvis mahas faller ut

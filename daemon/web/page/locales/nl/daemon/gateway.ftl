StoreAlert-Hung = de schijf antwoordt niet; wijzigingen blijven zolang in het geheugen
StoreAlert-Unreadable = de database in { $dir } is niet leesbaar ({ $problem }), dus er wordt niets opgeslagen; verhelp dat en herstart mahas
StoreAlert-Unwritable = de database in { $dir } is niet schrijfbaar ({ $problem }); wijzigingen blijven zolang in het geheugen
StoreAlert-Damaged = de database was beschadigd en is herbouwd uit wat leesbaar was; om dit alarm te beëindigen, verwijder { $file }

GatewayReason-DryRun = beslist en legt uit, maar schakelt niets
GatewayReason-Version = mahas { $version }

GatewayAlert-SecondGateway = er draait nog een mahas op deze broker, en beide schakelen het huis: stop er een
GatewayAlert-ReloadRefused = de nieuwe configuratie is geweigerd, er is niets veranderd: { $error }
GatewayAlert-RestartNeeded = deze instellingen veranderen pas na een herstart: { $keys }
GatewayAlert-NodeFailed = { $name } { $mishap }; zie het logboek
GatewayAlert-BrokerOutage = niet alle delen van mahas bereiken { $endpoint }

Mishap-Panicked = is gecrasht
Mishap-Hung = liep vast

NotifyAlert-ChannelFailing = meldingen via { $channel } komen niet aan ({ $cause }); controleer de instellingen en stuur een test
NotifyAlert-HeartbeatFailing = het levensteken komt niet aan ({ $cause }); controleer het adres en stuur een test

Warning-PeakIgnored = { $tariff } heeft een capaciteitstarief, dat niet meetelt tot de prijzen ervan bij het tarief zijn ingevuld
Warning-NoRoomOnPhases = niets kan draaien: zonder meter telt de { $base } voor al het andere op elke fase, waarvan de grens { $limit } is
Warning-TooLarge = { $agent }: zijn { $rating } past niet onder de grens, dus het zal nooit draaien
Warning-Unheated = als mahas stopt, blijft dit onverwarmd: { $agents }; laat wat een eigen thermostaat heeft dan herstellen of aangaan
Warning-OverloadAfterStop = de apparaten die bij het stoppen van mahas worden hersteld of aangaan, kunnen { $power } vragen, meer dan de grens van { $limit }
Warning-NoTimer = { $agents }: zonder dodemanstimer blijft de laatste opdracht staan als mahas uitvalt

StoreAlert-Hung = der Datenträger antwortet nicht; Änderungen bleiben solange im Arbeitsspeicher
StoreAlert-Unreadable = die Datenbank in { $dir } ist nicht lesbar ({ $problem }), daher wird nichts gespeichert; beheben Sie das und starten Sie mahas neu
StoreAlert-Unwritable = die Datenbank in { $dir } ist nicht beschreibbar ({ $problem }); Änderungen bleiben solange im Arbeitsspeicher
StoreAlert-Damaged = die Datenbank war beschädigt und wurde aus dem Lesbaren wiederhergestellt; um diesen Alarm zu beenden, löschen Sie { $file }

GatewayReason-DryRun = entscheidet und erklärt, schaltet aber nichts
GatewayReason-Version = mahas { $version }

GatewayAlert-SecondGateway = an diesem Broker läuft ein zweites mahas, und beide schalten im Haus: beenden Sie eines
GatewayAlert-ReloadRefused = die neue Konfiguration wurde abgelehnt, nichts hat sich geändert: { $error }
GatewayAlert-RestartNeeded = diese Einstellungen ändern sich erst mit einem Neustart: { $keys }
GatewayAlert-NodeFailed = { $name } { $mishap }; siehe Protokoll
GatewayAlert-BrokerOutage = nicht alle Teile von mahas erreichen { $endpoint }

Mishap-Panicked = ist abgestürzt
Mishap-Hung = hat sich aufgehängt

NotifyAlert-ChannelFailing = Benachrichtigungen über { $channel } kommen nicht an ({ $cause }); prüfen Sie die Einstellungen und senden Sie einen Test
NotifyAlert-HeartbeatFailing = das Lebenszeichen kommt nicht an ({ $cause }); prüfen Sie die Adresse und senden Sie einen Test

Warning-PeakIgnored = { $tariff } hat einen Leistungspreis, der unbeachtet bleibt, bis seine Preise beim Tarif eingetragen sind
Warning-NoRoomOnPhases = nichts kann laufen: Ohne Zähler zählen die { $base } für alles andere auf jeder Phase, deren Grenze { $limit } ist
Warning-TooLarge = { $agent }: seine { $rating } passen nicht unter die Grenze, daher wird es nie laufen
Warning-Unheated = wenn mahas stoppt, bleibt es hier unbeheizt: { $agents }; lassen Sie Geräte mit eigenem Thermostat dann wiederherstellen oder einschalten
Warning-OverloadAfterStop = die Geräte, die beim Stopp von mahas zurückgegeben oder eingeschaltet werden, können { $power } ziehen, mehr als die Grenze von { $limit }
Warning-NoTimer = { $agents }: ohne Totmann-Timer bleibt der letzte Befehl bestehen, wenn mahas ausfällt

StoreAlert-Hung = le disque ne répond pas ; les changements restent en mémoire en attendant
StoreAlert-Unreadable = la base de données dans { $dir } est illisible ({ $problem }), donc rien n’est enregistré ; corrigez cela, puis redémarrez mahas
StoreAlert-Unwritable = impossible d’écrire dans la base de données de { $dir } ({ $problem }) ; les changements restent en mémoire en attendant
StoreAlert-Damaged = la base de données était endommagée et a été reconstruite avec ce qui était lisible ; pour lever cette alarme, supprimez { $file }

GatewayReason-DryRun = décide et explique, mais ne commande rien
GatewayReason-Version = mahas { $version }

GatewayAlert-SecondGateway = un autre mahas tourne sur ce broker, et tous deux pilotent la maison : arrêtez-en un
GatewayAlert-ReloadRefused = la nouvelle configuration est refusée, et rien n’a changé : { $error }
GatewayAlert-RestartNeeded = ces réglages ne changent qu’après un redémarrage : { $keys }
GatewayAlert-NodeFailed = { $name } { $mishap } ; voyez le journal
GatewayAlert-BrokerOutage = certaines parties de mahas ne joignent pas { $endpoint }

Mishap-Panicked = a planté
Mishap-Hung = s’est bloqué

NotifyAlert-ChannelFailing = les notifications par { $channel } ne passent pas ({ $cause }) ; vérifiez ses réglages, puis envoyez un test
NotifyAlert-HeartbeatFailing = le signal de vie ne passe pas ({ $cause }) ; vérifiez son adresse, puis envoyez un test

Warning-PeakIgnored = { $tariff } comporte un tarif de pointe, ignoré tant que ses prix ne sont pas saisis avec le tarif
Warning-NoRoomOnPhases = rien ne peut fonctionner : sans compteur, les { $base } réservés au reste comptent sur chaque phase, dont la limite est de { $limit }
Warning-TooLarge = { $agent } : ses { $rating } ne tiennent pas sous la limite, il ne pourra donc pas fonctionner
Warning-Unheated = un arrêt de mahas laisse sans chauffage : { $agents } ; faites alors rétablir ou allumer ce qui a son propre thermostat
Warning-OverloadAfterStop = les appareils rétablis ou allumés à l’arrêt de mahas peuvent tirer { $power }, au-delà de la limite de { $limit }
Warning-NoTimer = { $agents } : sans minuterie de sécurité, la dernière commande reste en place si mahas tombe en panne

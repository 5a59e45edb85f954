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
Mishap-HeldUp = a été retenu par une partie bloquée

NotifyAlert-ChannelFailing = les notifications par { $channel } ne passent pas ({ $cause }) ; vérifiez ses réglages, puis envoyez un test
NotifyAlert-HeartbeatFailing = le signal de vie ne passe pas ({ $cause }) ; vérifiez son adresse, puis envoyez un test

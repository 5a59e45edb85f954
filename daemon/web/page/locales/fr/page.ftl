## In several views

part-grid = Réseau
part-planner = Planificateur
part-dispatcher = Répartiteur
part-gateway = Passerelle
part-user = Vous
agent-offline = hors ligne
agent-satisfaction = Satisfaction
everything-else = Tout le reste
import = Soutirage
export = Injection
limit = Limite
predicted = Prévu
measured = Mesuré
range = { $from } à { $to }
range-to = à
chart-no-data = Aucune donnée
weather = Météo
weather-none = Il n’y a pas de prévision.
weather-outside = Extérieur
weather-sunshine = Ensoleillement
api-unreachable = mahas est injoignable
api-failed = le serveur a répondu par l’erreur { $code }
api-not-done = Non effectué : { $why }.
api-unconfirmed = Envoyé, mais non confirmé par : { $who }.
api-not-stored = Envoyé, mais non enregistré : le disque est défaillant, un redémarrage le ferait perdre.
api-no-reply = mahas n’a pas répondu : ce n’est peut-être pas fait. Vous pouvez réessayer sans risque.

## Banners

banner-lost = Le service est injoignable.
banner-lost-more = Nouvel essai en cours ; l’affichage n’est plus à jour.
banner-watch-only = Observation seule.
banner-watch-only-more = Rien n’est commuté ; vous voyez ce qui serait fait.
banner-about = { $who } :
banner-about-from = { $who }, dès { $time } :
banner-question = Question sur { $who }
banner-chosen = Choisi : { $way }
banner-acknowledge = Acquitter
banner-acknowledged =
    { $count ->
        [one] Une alarme acquittée persiste
       *[other] { $count } alarmes acquittées persistent
    }

## Now

demo-try = Une maison simulée. Essayez :
demo-switch-on-the-kettle-and-the-oven = Allumer la bouilloire et le four
demo-unplug-a-heater = Débrancher un radiateur
demo-plug-in-the-car = Brancher la voiture
demo-start-the-dishwasher = Lancer le lave-vaisselle
now-power = Puissance
now-waiting = En attente de l’agent du réseau.
now-importing = Soutiré du réseau
now-exporting = Injecté sur le réseau
now-unmeasured = { $direction }, selon estimation
now-of = sur { $limit }
now-with-limit = pour une limite de { $limit }
now-gauge = Soutirage par rapport à la limite
now-production = Production
now-battery = Batterie
now-house = Maison
now-price = Par kWh
now-price-estimated = Par kWh, estimé
now-trail = Soutirage des deux dernières heures
now-trail-empty = Les deux dernières heures s’afficheront ici.
now-agents = Agents
now-agents-note = Ce que fait chacun, et pourquoi.
map-heading = Maison
map-note = Faites glisser les éléments. Les anneaux montrent la satisfaction.
map-move = Déplacer { $who } avec les flèches
map-arrange = Disposer
map-tidy = Ranger
map-undo = Annuler
overload = Dépassement
overloads-averted = Dépassements corrigés
overload-heading = Derniers dépassements
overload-by = { $excess } au-dessus de la limite de { $limit }
overload-by-estimate = Environ { $excess } (estimation) au-dessus de la limite de { $limit }
overload-lasted = pendant { $length }
overload-going-on = toujours en cours
overload-yielded = Délestage : { $who }
overload-would-yield = Délestage qui aurait eu lieu : { $who }
overload-nobody = Rien n’a été coupé.
capacity-heading = Tarif capacitaire
capacity-note = La pointe est mesurée en moyenne sur { $minutes } minutes.
capacity-no-target = Pas d’objectif actuellement : cette période ne compte pas, ou il n’y a pas encore de plan.
capacity-peak = Pointe du mois
capacity-step = Palier jusqu’à { $top }
capacity-charge = Coût du mois
capacity-next = Palier suivant
capacity-target = Moyenne tenue sous

## Plan

plan-none = Pas encore de plan
plan-on-its-way = Le premier est en préparation.
plan-heading = Les { $hours } prochaines heures
plan-note = Planifié à { $time }. La limite vaut pour la courbe du réseau : la consommation, moins ce que la maison fournit elle-même.
plan-cost = Coût prévu
plan-peak = Pointe
plan-power = Puissance planifiée
plan-price = Prix du kWh
plan-prices = Prix
plan-import-estimated = Soutirage, estimé
plan-estimated-from = Estimé dès { $time }.
plan-published = Tous publiés.
plan-level = Prévu : { $range }.
plan-level-banded = Prévu : { $range }. En couleur : votre plage de confort.
plan-level-of = Niveau prévu de { $who }

## Controls

controls-none = Aucun agent n’accepte de commandes.
control-on = Marche
control-off = Arrêt
control-start = Démarrer
control-surplus-only = Surplus seul
control-grid-too = Réseau aussi
wish-boost = Boost
wish-away = Absence
wish-on = Marche manuelle
wish-off = Arrêt manuel
wish-more = { $degrees }° de plus
wish-less = { $degrees }° de moins
wish-limit = Limité à { $power }
wish-until = { $wish } jusqu’à { $time }
wish-end = Terminer pour { $who } : { $wish }
balance-heading = Économie ou confort
balance-note = La part de confort que le plan peut céder pour réduire la facture.
balance-saving-most = Économiser au maximum
balance-saving = Plutôt économiser
balance-even = Équilibré
balance-comfort = Plutôt le confort
balance-comfort-most = Le confort d’abord
away-heading = Absence
away-note = Hors gel seulement, jusqu’à votre retour.
away-back-on = Retour le
away-go = Partir
away-back = Je suis de retour
away-until = Absence jusqu’à { $time }
away-except = Hors absence, en fonctionnement habituel : { $who }.
away-on = Absence activée
away-over = Bon retour
away-past = { $time } est déjà passé : il est { $now }.
away-too-far = { $time } est dans plus d’un an.
away-not-on = L’absence n’est pas activée ; le confort habituel s’applique.
comfort-band = Confort
comfort-from = { $name } de
comfort-to = { $name } à
comfort-schedule = Programme
comfort-no-schedule = aucun
comfort-days = Jours
comfort-starts = Début de la période
comfort-ends = Fin de la période
comfort-in-period = Dans cette période
comfort-overlap = Cette période chevauche { $from }–{ $to } ci-dessus. Là où elles se recouvrent, celle du dessus s’applique.
comfort-add = Ajouter une période
comfort-remove = Supprimer cette période
comfort-save = Enregistrer
comfort-discard = Abandonner
comfort-saved = Enregistré pour { $who }
comfort-restore = Revenir au confort configuré

## Orders

orders-progress = En cours
orders-progress-empty = Rien n’est en cours.
orders-queued = En attente
orders-queued-empty = Rien n’attend.
orders-standing = Demandes récurrentes
orders-closed = Terminées
orders-closed-empty = Rien pour l’instant.
order-new = Nouvelle demande
order-new-note = Les agents font une offre, et la plus basse l’emporte.
order-no-takers = Aucun agent n’accepte de demandes.
order-service = Service
order-when = Quand
order-timing-once = Une fois, avant une heure
order-timing-soon = Dès que possible
order-timing-daily = Tous les jours
order-timing-weekdays = En semaine
order-timing-weekend = Le week-end
order-ready-by = Prêt pour
order-energy = Énergie en kWh
order-energy-hint = Pour une borne
order-details = Détails
order-details-note = pour d’autres services
order-details-json = Détails en JSON
order-bad-details = Écrivez les détails ainsi : { $example }
order-place = Envoyer la demande
order-placed = La demande { $number } est enregistrée
order-rejected = Refusée : { $why }.
order-cancel = Annuler
order-cancel-number = Annuler la demande { $number }
order-cancelled = La demande { $number } est annulée
order-name = Demande { $number }
order-number = nº { $number }
order-by = pour { $time }
order-days-by = { $days } pour { $time }
order-occurrence-of = Issue de la demande récurrente { $number }
order-next = Prochaine : demande { $number }
order-bid = { $who } a offert { $cost }
order-bid-won = { $who } a offert { $cost } et l’emporte
order-status-standing = récurrente
order-status-queued = en attente
order-status-awarded = attribuée
order-status-running = en cours
order-status-done = terminée
order-status-failed = échouée
order-status-cancelled = annulée
order-status-rejected = refusée

## History

history-period = Période
history-by-day = Par jour
history-by-month = Par mois
history-earlier = Avant
history-later = Après
history-heading = Énergie et coût
history-note = Ce qui est fourni à la maison est sous zéro.
cost-estimated = Les coûts marqués ≈ reposent sur des prix estimés.
cost-partial = Les coûts marqués * ne comptent pas les périodes sans prix.
history-loading = Chargement…
history-nothing = Rien n’est enregistré pour { $period }.
history-unreadable = Chargement impossible : { $why }.
history-bill = Facture
history-net = Total du réseau
history-measure = Grandeur
history-energy = Énergie
history-cost = Coût
history-energy-chart = Énergie de chaque agent
history-cost-chart = Coût de chaque agent
history-by-agent = Par agent
history-agent = Agent
history-drawn = Consommé
history-supplied = Fourni
history-levels = Prévu et mesuré
history-levels-note = Les deux derniers jours, face à ce que le plan prévoyait trois heures plus tôt.
history-levels-of = Niveau prévu et mesuré de { $who }
history-levels-empty = Un point s’ajoute chaque quart d’heure.
history-overloads-note = Les fois où la maison a dépassé sa limite et où des appareils ont été délestés.
history-overload =
    { $count ->
        [0] au-delà de { $limit }, sans rien à délester
        [one] au-delà de { $limit }
       *[other] { $count } fois au-delà de { $limit }
    }

## Negotiations

negotiation-latest = Dernières
negotiation-kind = Type
negotiation-all = Tout
negotiation-power = Puissance
negotiation-plan = Plan
negotiation-order = Demande
negotiation-emergency = Négociation de puissance { $number }
negotiation-anticipation = Négociation du plan { $number }
negotiation-dispatch = Appel d’offres { $number }
negotiation-note = À { $time }. Les pourcentages indiquent la satisfaction ; les changements sont en couleur.
negotiation-planned =
    { $count ->
        [one] { $count } agent a reçu sa part
       *[other] { $count } agents ont reçu leur part
    }
negotiation-routine = Contrôle de routine : aucun changement
negotiation-off = arrêt
negotiation-follow = Suivre
negotiation-hold = Figer
negotiation-none = Aucune pour l’instant.
negotiation-omitted =
    { $count ->
        [one] Et un autre message.
       *[other] Et { $count } autres messages.
    }

## A house without agents

welcome-heading = Configurez votre maison
welcome-note = Il n’y a pas encore d’appareils.
welcome-connect = Connectez vos appareils
welcome-connect-more = Saisissez ceci dans les réglages MQTT de chaque prise et capteur. Ils apparaissent ici dès qu’ils émettent.
welcome-host = Hôte
welcome-port = Port
welcome-user = Utilisateur
welcome-loopback = Seuls les programmes de la machine de mahas peuvent joindre cette adresse. Ouvrez le broker à votre réseau dans les réglages.
welcome-assign = Indiquez ce qu’ils commandent
welcome-assign-more = Ajoutez chaque appareil dans les réglages, ou arrêtez le service et répondez aux questions de :
welcome-check = Vérifiez
welcome-check-more = Ceci vous dit si tout répond :
welcome-found = Appareils trouvés
welcome-found-note = Rien n’est commuté avant d’être dans la configuration.
welcome-listening = À l’écoute…
welcome-on-topic = { $dialect } sur { $topic }
welcome-mains = compteur général
welcome-switch = interrupteur
welcome-setpoint = consigne
welcome-sensor = capteur
welcome-meter = compteur

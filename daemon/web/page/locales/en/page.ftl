## In several views

part-grid = Grid
part-planner = Planner
part-dispatcher = Dispatcher
part-gateway = Gateway
part-user = You
agent-offline = offline
agent-satisfaction = Satisfaction
everything-else = Everything else
import = Import
export = Export
limit = Limit
predicted = Predicted
measured = Measured
range = { $from } to { $to }
range-to = to
chart-no-data = No data
weather = Weather
weather-none = There is no forecast.
weather-outside = Outside
weather-sunshine = Sunshine
api-unreachable = mahas cannot be reached
api-failed = the server answered with error { $code }
api-not-done = Not done: { $why }.
api-unconfirmed = Sent, but not confirmed by: { $who }.
api-not-stored = Sent, but not stored: the disk is failing, so a restart would lose it.
api-no-reply = No answer came from mahas, so it may not have been done. It is safe to try again.

## Banners

banner-lost = The daemon cannot be reached.
banner-lost-more = Trying again; what you see is out of date.
banner-watch-only = Watch-only.
banner-watch-only-more = This is a dry run: nothing is switched, and you see what would be done.
banner-about = { $who }:
banner-about-from = { $who }, from { $time }:
banner-question = Question about { $who }
banner-chosen = Chosen: { $way }
banner-acknowledge = Acknowledge
banner-acknowledged =
    { $count ->
        [one] One acknowledged alarm still stands
       *[other] { $count } acknowledged alarms still stand
    }

## Now

demo-try = A simulated house. Try:
demo-switch-on-the-kettle-and-the-oven = Switch on the kettle and the oven
demo-unplug-a-heater = Unplug a heater
demo-plug-in-the-car = Plug in the car
demo-start-the-dishwasher = Start the dishwasher
now-power = Power
now-waiting = Waiting for the resource agent.
now-importing = Drawing from the grid
now-exporting = Exporting to the grid
now-unmeasured = { $direction }, by estimate
now-of = of { $limit }
now-with-limit = with a limit of { $limit }
now-gauge = Import against the limit
now-production = Production
now-battery = Battery
now-house = House
now-price = Per kWh
now-price-estimated = Per kWh, est.
now-trail = Import in the last two hours
now-trail-empty = The last two hours will be drawn here.
now-agents = Agents
now-agents-note = What each is doing, and why.
map-heading = House
map-note = Drag things into place. Rings show satisfaction.
map-move = Move { $who } with the arrow keys
map-arrange = Arrange
map-tidy = Tidy up
map-undo = Undo
overload = Overload
overloads-averted = Overloads averted
overload-heading = Latest overloads
overload-by = { $excess } over the limit of { $limit }
overload-by-estimate = An estimated { $excess } over the limit of { $limit }
overload-lasted = for { $length }
overload-going-on = still going on
overload-yielded = Yielded: { $who }
overload-would-yield = Would have yielded: { $who }
overload-nobody = Nothing was switched off.
capacity-heading = Capacity tariff
capacity-note = The peak is measured as a mean over { $minutes } minutes.
capacity-no-target = There is no target now: this time does not count, or there is no plan yet.
capacity-peak = This month's peak
capacity-step = Step up to { $top }
capacity-charge = Charge for the month
capacity-next = Next step
capacity-target = Mean now kept under

## Plan

plan-none = No plan yet
plan-on-its-way = The first one is on its way.
plan-heading = The next { $hours } hours
plan-note = Planned at { $time }. The limit applies to the grid line: what is used, less what the house supplies itself.
plan-cost = Expected cost
plan-peak = Peak
plan-power = Planned power
plan-price = Price per kWh
plan-prices = Prices
plan-import-estimated = Import, estimated
plan-estimated-from = Estimated from { $time }.
plan-published = All published.
plan-level = Predicted: { $range }.
plan-level-banded = Predicted: { $range }. Shaded: your comfort band.
plan-level-of = Predicted level of { $who }

## Controls

controls-none = No agent takes controls.
control-on = On
control-off = Off
control-start = Start now
control-surplus-only = Surplus only
control-grid-too = Grid too
wish-boost = Boost
wish-away = Away
wish-on = On by hand
wish-off = Off by hand
wish-more = { $degrees }° more
wish-less = { $degrees }° less
wish-limit = Limited to { $power }
wish-until = { $wish } until { $time }
wish-end = End for { $who }: { $wish }
balance-heading = Saving or comfort
balance-note = How much comfort the plan may trade for a lower bill.
balance-saving-most = Save as much as possible
balance-saving = Lean towards saving
balance-even = Balanced
balance-comfort = Lean towards comfort
balance-comfort-most = Comfort first
away-heading = Away
away-note = Frost protection and no more, until you are back.
away-back-on = Back on
away-go = Go away
away-back = I am back
away-until = Away until { $time }
away-except = Not away, and running as usual: { $who }.
away-on = Away is on
away-over = Welcome back
away-past = { $time } has passed: it is now { $now }.
away-too-far = { $time } is more than a year away.
away-not-on = Away is off, and the usual comfort holds.
comfort-band = Comfortable
comfort-from = { $name } from
comfort-to = { $name } to
comfort-schedule = Schedule
comfort-no-schedule = none
comfort-days = Days
comfort-starts = Period starts
comfort-ends = Period ends
comfort-in-period = In this period
comfort-overlap = This overlaps { $from }–{ $to } above. Where they overlap, the period above holds.
comfort-add = Add a period
comfort-remove = Remove this period
comfort-save = Save
comfort-discard = Discard
comfort-saved = Saved for { $who }
comfort-restore = Back to the configured comfort

## Orders

orders-progress = In progress
orders-progress-empty = Nothing is under way.
orders-queued = Queued
orders-queued-empty = Nothing is waiting.
orders-standing = Standing orders
orders-closed = Completed
orders-closed-empty = Nothing yet.
order-new = New order
order-new-note = Agents bid for it, and the lowest bid wins.
order-no-takers = No agent takes orders.
order-service = Service
order-when = When
order-timing-once = Once, by a time
order-timing-soon = As soon as possible
order-timing-daily = Every day
order-timing-weekdays = On weekdays
order-timing-weekend = At weekends
order-ready-by = Ready by
order-energy = Energy in kWh
order-energy-hint = For a charger
order-details = Details
order-details-note = for other services
order-details-json = Details as JSON
order-bad-details = Write the details like { $example }
order-place = Place order
order-placed = Order { $number } is placed
order-rejected = Rejected: { $why }.
order-cancel = Cancel
order-cancel-number = Cancel order { $number }
order-cancelled = Order { $number } is cancelled
order-name = Order { $number }
order-number = no. { $number }
order-by = by { $time }
order-days-by = { $days } by { $time }
order-occurrence-of = From standing order { $number }
order-next = Next: order { $number }
order-bid = { $who } bid { $cost }
order-bid-won = { $who } bid { $cost } and won
order-status-standing = standing
order-status-queued = queued
order-status-awarded = awarded
order-status-running = running
order-status-done = done
order-status-failed = failed
order-status-cancelled = cancelled
order-status-rejected = rejected

## History

history-period = Period
history-by-day = By day
history-by-month = By month
history-earlier = Earlier
history-later = Later
history-heading = Energy and cost
history-note = What is supplied to the house is below zero.
cost-estimated = Costs with ≈ rest on estimated prices.
cost-partial = Costs with * leave out time without a price.
history-loading = Loading…
history-nothing = Nothing is recorded for { $period }.
history-unreadable = This could not be loaded: { $why }.
history-bill = Bill
history-net = Total from the grid
history-measure = Measure
history-energy = Energy
history-cost = Cost
history-energy-chart = Each agent's energy
history-cost-chart = Each agent's cost
history-by-agent = By agent
history-agent = Agent
history-drawn = Drawn
history-supplied = Supplied
history-levels = Predicted and measured
history-levels-note = The last two days, beside what the plan expected three hours before.
history-levels-of = Predicted and measured level of { $who }
history-levels-empty = A point is added every quarter of an hour.
history-overloads-note = Times that the house went over its limit and loads were shed.
history-overload =
    { $count ->
        [0] over { $limit }, with nothing to switch off
        [one] over { $limit }
       *[other] { $count } times over { $limit }
    }

## Negotiations

negotiation-latest = Latest
negotiation-kind = Kind
negotiation-all = All
negotiation-power = Power
negotiation-plan = Plan
negotiation-order = Order
negotiation-emergency = Emergency negotiation { $number }
negotiation-anticipation = Anticipation negotiation { $number }
negotiation-dispatch = Dispatch negotiation { $number }
negotiation-note = At { $time }. Percentages are satisfaction; changes are shaded.
negotiation-planned =
    { $count ->
        [one] One agent got its part
       *[other] { $count } agents got their part
    }
negotiation-routine = Routine check: nothing changed
negotiation-off = off
negotiation-follow = Follow
negotiation-hold = Hold
negotiation-none = None has been heard yet.
negotiation-omitted =
    { $count ->
        [one] And one more message.
       *[other] And { $count } more messages.
    }

## A house without agents

welcome-heading = Set up your house
welcome-note = There are no appliances yet.
welcome-connect = Connect your devices
welcome-connect-more = Type this into the MQTT settings of each plug and sensor. They appear here as they speak.
welcome-host = Host
welcome-port = Port
welcome-user = User
welcome-loopback = Only programs on the machine of mahas can reach this address. Open the broker to your network in the settings.
welcome-assign = Say what they switch
welcome-assign-more = Add each appliance in the settings, or stop the daemon and answer the questions of:
welcome-check = Check
welcome-check-more = This tells you whether everything answers:
welcome-found = Devices found
welcome-found-note = Nothing is switched until it is in the configuration.
welcome-listening = Listening…
welcome-on-topic = { $dialect } on { $topic }
welcome-mains = mains meter
welcome-switch = switch
welcome-setpoint = set-point
welcome-sensor = sensor
welcome-meter = meter

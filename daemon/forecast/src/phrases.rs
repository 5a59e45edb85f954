//! What the forecast gateway says of itself.

use jiff::civil::Date;
use mahas_protocol::forecast::Feed;
use mahas_protocol::{Clauses, Clock, Day};

mahas_protocol::phrases! {
    pub enum ForecastReason {
        NoSource = "no source is configured",
        Feeds { feeds: Clauses<ForecastReason> } = "{feeds}",
        Known { feed: FeedName, day: Day, clock: Clock } = "{feed} known until {day} {clock}",
        KnownThenEstimated { feed: FeedName, day: Day, clock: Clock } =
            "{feed} known until {day} {clock}, then estimated",
        Estimated { feed: FeedName } = "{feed} estimated",
        Missing { feed: FeedName } = "no {feed} forecast",
    }
}

mahas_protocol::phrases! {
    pub enum ForecastAlert {
        Failing { feed: FeedName, source: &'static str, failure: String } = "no {feed} from {source}: {failure}",
        Late = "prices that are due have not come, so the plan rests on an estimate",
        PriceUnknown = "the present price is not known, so the plan rests on an estimate",
        Missing { feed: FeedName } = "there is no {feed} forecast for the present",
        Invalid { fault: String } = "{fault}",
        Outdated { tariff: &'static str, keys: Keys, last: Date } =
            "{tariff} knows {keys} only until {last}, and goes on with the old value: give today's in [tariff], or \
             update mahas",
    }
}

mahas_protocol::phrases! {
    pub enum Keys {
        One { key: &'static str } = "{key}",
        Both { first: Box<Keys>, second: Box<Keys> } = "{first} and {second}",
    }
}

mahas_protocol::phrases! {
    #[derive(Copy)]
    pub enum FeedName {
        Tariff = "tariff",
        Weather = "weather",
        Solar = "solar",
    }
}

impl From<Feed> for FeedName {
    fn from(feed: Feed) -> Self {
        match feed {
            Feed::Tariff => Self::Tariff,
            Feed::Weather => Self::Weather,
            Feed::Solar => Self::Solar,
        }
    }
}

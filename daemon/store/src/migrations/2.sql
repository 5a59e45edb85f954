-- The row of `grid` is for the whole house. Of `hours`, so many were measured, had a price, and were only watched.
CREATE TABLE saving_days (
    day TEXT NOT NULL,
    agent TEXT NOT NULL,
    hours REAL NOT NULL,
    measured_hours REAL NOT NULL,
    priced_hours REAL NOT NULL,
    watch_only_hours REAL NOT NULL,
    money REAL NOT NULL,
    margin REAL NOT NULL,
    kwh REAL NOT NULL,
    outside_band_k_h REAL NOT NULL,
    PRIMARY KEY (day, agent)
) STRICT, WITHOUT ROWID;

-- Of the energy drawn and supplied, so much had no price and adds nothing to `cost`, and so much an estimated one.
ALTER TABLE agent_days ADD COLUMN unpriced_kwh REAL NOT NULL DEFAULT 0;
ALTER TABLE agent_days ADD COLUMN guessed_kwh REAL NOT NULL DEFAULT 0;

-- Format 1 shows a day without prices only in that nothing cost anything.
UPDATE agent_days SET unpriced_kwh = drawn_kwh + supplied_kwh
WHERE day NOT IN (SELECT day FROM agent_days WHERE cost != 0);

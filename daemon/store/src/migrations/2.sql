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

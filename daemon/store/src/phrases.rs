//! The texts of the store's alarms.

mahas_protocol::phrases! {
    pub(crate) enum StoreAlert {
        Hung = "the disk does not answer; changes are kept in memory until it does",
        Unreadable { dir: String, problem: String } =
            "the store in {dir} cannot be read ({problem}), so nothing is saved; mend that, then restart mahas",
        Unwritable { dir: String, problem: String } =
            "the store in {dir} cannot be written ({problem}); changes are kept in memory until it can",
        Damaged { file: String } =
            "the store was damaged and has been rebuilt from what could be read; to end this alarm, remove {file}",
    }
}

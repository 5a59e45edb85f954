//! Shares work among as many threads as the system gives.

use std::sync::{Mutex, PoisonError};
use std::thread::{self, Builder};

/// Results come in the items' order, whichever thread worked on them.
pub fn in_parallel<Item: Send, T: Send>(items: &mut [Item], work: impl Fn(&mut Item) -> T + Sync) -> Vec<T> {
    on_threads(Builder::new, items, work)
}

fn on_threads<Item: Send, T: Send>(
    builder: impl Fn() -> Builder,
    items: &mut [Item],
    work: impl Fn(&mut Item) -> T + Sync,
) -> Vec<T> {
    let count = items.len();
    let mut results: Vec<Option<T>> = items.iter().map(|_| None).collect();
    let waiting = Mutex::new(items.iter_mut().zip(&mut results));
    let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work_off = || {
        while let Some((item, result)) = next() {
            *result = Some(work(item));
        }
    };
    thread::scope(|scope| {
        // What a refused thread would have taken is left to the others, and this one is always there.
        (1..count).for_each(|_| drop(builder().spawn_scoped(scope, work_off)));
        work_off();
    });
    results.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_caller_does_the_work_of_threads_that_the_system_refuses() {
        let beyond_any_memory = || Builder::new().stack_size(usize::MAX / 2);
        let results = on_threads(beyond_any_memory, &mut [1, 2, 3], |item| (*item, thread::current().id()));
        assert_eq!(results, [1, 2, 3].map(|item| (item, thread::current().id())));
    }
}

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;

use super::*;

const THREADS: Threads = Threads { pool: 4, limit: 4 };

fn assert_each_unit_runs_once(threads: Threads, units: u64, cost: Option<f32>) {
    let taken = Mutex::new(Vec::new());
    threads.run(units, cost, &|chunks| chunks.for_each(|chunk| taken.lock().unwrap().push(chunk)));
    let mut taken = taken.into_inner().unwrap();
    taken.sort_by_key(|chunk| chunk.start);
    let end = taken.iter().fold(0, |next, chunk| {
        assert!(chunk.start == next && !chunk.is_empty(), "{chunk:?} follows {next}");
        chunk.end
    });
    assert_eq!(end, units);
}

/// Returns only if `count` threads are in the body at once.
fn meet(count: u32) {
    let present = AtomicU32::new(0);
    let all_present = || present.load(Ordering::Relaxed) >= count;
    while !all_present() {
        // Other tests may hold the teams or the workers for a while.
        present.store(0, Ordering::Relaxed);
        THREADS.run(64, None, &|chunks| {
            chunks.next().inspect(|_| _ = present.fetch_add(1, Ordering::Relaxed));
            chunks.filter(|_| !all_present()).for_each(|_| thread::sleep(Duration::from_millis(1)));
        });
    }
}

#[test]
fn each_unit_runs_once_whatever_it_costs() {
    for units in [1, 2, 3, 5, 64, 1000, 4099] {
        for cost in [None, Some(0.0), Some(10.0), Some(1e9)] {
            for limit in 1..=4 {
                assert_each_unit_runs_once(Threads { limit, ..THREADS }, units, cost);
            }
        }
    }
}

#[test]
fn units_may_need_all_64_bits() {
    for units in [(1 << 32) - 1, 1 << 32, (1 << 40) + 7, u64::MAX] {
        assert_each_unit_runs_once(THREADS, units, None);
    }
}

#[test]
fn more_leaders_than_teams_all_finish() {
    thread::scope(|scope| {
        for leader in 0..12 {
            scope.spawn(move || {
                (2..300)
                    .for_each(|units| assert_each_unit_runs_once(THREADS, units + leader, None));
            });
        }
    });
}

#[test]
fn every_worker_joins_in() {
    meet(4);
}

#[test]
fn work_that_was_thought_cheap_gets_help_within_the_limit() {
    let threads_used = || {
        let seen = Mutex::new(HashSet::new());
        let cost = Threads { limit: 2, ..THREADS }.run(64, Some(1.0), &|chunks| {
            for _ in chunks.flatten() {
                seen.lock().unwrap().insert(thread::current().id());
                thread::sleep(Duration::from_micros(500));
            }
        });
        assert!(cost.unwrap() >= 500_000.0);
        seen.into_inner().unwrap().len()
    };
    assert_eq!((0..1000).map(|_| threads_used()).find(|&used| used > 1), Some(2));
}

#[test]
fn a_leader_that_cannot_work_starts_nothing() {
    let calls = AtomicU32::new(0);
    THREADS.run(1000, None, &|_| _ = calls.fetch_add(1, Ordering::Relaxed));
    assert_eq!(calls.into_inner(), 1);
}

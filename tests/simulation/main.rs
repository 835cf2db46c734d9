//! The real switchboard on a paused clock, between an editor and agents that act at random.
//!
//! A seed fixes a whole run. `SEEDS` picks others than the quick set:
//!
//! ```sh
//! SEEDS=0..100000 cargo test --release --test simulation
//! SEEDS=4711 HISTORY=all cargo test --test simulation
//! ```

#[path = "../support/mod.rs"]
mod support;

mod agents;
mod editor;
mod ledger;
mod run;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, panic, thread};

use parking_lot::Mutex;

use run::Run;

const QUICK_SET: Range<u64> = 0..200;
/// Enough to see whether they have one cause.
const MOST_FAILURES: usize = 12;

fn seeds() -> Range<u64> {
    let Ok(seeds) = env::var("SEEDS") else { return QUICK_SET };
    let number = |text: &str| text.parse::<u64>().expect("SEEDS is a number or FIRST..END");
    match seeds.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&seeds)..number(&seeds) + 1,
    }
}

#[test]
fn the_invariants_hold_for_every_seed() {
    let seeds = seeds();
    let (next, failed) = (AtomicU64::new(seeds.start), Mutex::new(Vec::new()));
    let work = || {
        loop {
            let seed = next.fetch_add(1, Ordering::Relaxed);
            if seed >= seeds.end || failed.lock().len() >= MOST_FAILURES {
                return;
            }
            if panic::catch_unwind(|| Run::new(seed).play()).is_err() {
                eprintln!("That was SEEDS={seed}\n");
                failed.lock().push(seed);
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(work);
        }
    });
    assert!(failed.lock().is_empty(), "these seeds failed: {:?}", failed.lock());
}

#[test]
fn seeds_that_found_faults_pass() {
    for seed in [7623, 10015, 13404, 14212, 18304] {
        Run::new(seed).play();
    }
}

#[test]
fn a_seed_always_plays_the_same_run() {
    for seed in 0..10 {
        let [first, second] = [(); 2].map(|()| Run::new(seed).play());
        assert_eq!(first, second, "seed {seed}");
    }
}

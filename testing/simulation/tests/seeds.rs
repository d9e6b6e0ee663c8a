//! The seeds that every run of the tests covers.

#[test]
fn ten_thousand_seeds_keep_every_promise() {
    if let Err(failure) = ttypool_simulation::run(0..10_000) {
        panic!("{failure}");
    }
}
